// Advisory locks on a connection of their own. They end with it, so an instance that dies holds none.
import type { Lock } from '../feature-storage.ts';
import { type Address, createConnector } from './server.ts';

/** The heartbeat lets a disconnected holder find out before the server gives its locks to another. */
const HEARTBEAT_MS = 5_000;
const SERVER_GIVES_UP = 'idle_session_timeout=30s';

export function createLocks(address: Address) {
  const connector = createConnector(address, [SERVER_GIVES_UP]);
  /** PostgreSQL would grant a lock twice to one connection, so held locks are tracked here too. */
  const held = new Set<string>();

  async function take(name: string): Promise<Lock | null> {
    const { query, drop, ended } = await connector.open();
    const call = (action: string) =>
      query<[boolean, number]>({
        text: `SELECT ${action}(hashtextextended($1, 0)), pg_backend_pid()`,
        values: [`governor ${name}`],
      });
    const [[isOurs, holder] = []] = await call('pg_try_advisory_lock');
    if (!isOurs || ended.aborted) return null;

    // A pooler whose mode is changed can move this connection away from the session that has the lock.
    const beat = () =>
      query<[number]>('SELECT pg_backend_pid()').then(([row]) => row?.[0] === holder || drop(), drop);
    const heartbeat = setInterval(() => void beat(), HEARTBEAT_MS).unref();
    let isReleased = false;
    return {
      lost: AbortSignal.any([ended]),
      release() {
        if (isReleased) return;
        isReleased = true;
        clearInterval(heartbeat);
        call('pg_advisory_unlock').catch(drop);
        held.delete(name);
      },
    };
  }

  return {
    async tryLock(name: string): Promise<Lock | null> {
      if (held.has(name)) return null;
      held.add(name);
      let lock: Lock | null = null;
      try {
        return (lock = await take(name));
      } finally {
        if (!lock) held.delete(name);
      }
    },
    close: () => connector.close(),
  };
}
