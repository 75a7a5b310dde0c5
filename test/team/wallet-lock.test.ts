// The same cases, with each process an instance on PostgreSQL.
import '../wallet-lock.test.ts';
