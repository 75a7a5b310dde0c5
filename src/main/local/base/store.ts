import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { type Format, openDatabase } from '../../platform/storage/database.ts';

const FORMAT: Format = {
  name: 'local Base chain',
  applicationId: 0x47564542,
  migrations: [
    `CREATE TABLE origin (id TEXT NOT NULL, tip INTEGER NOT NULL) STRICT;
     CREATE TABLE blocks (
       height INTEGER PRIMARY KEY,
       time INTEGER NOT NULL,
       signed TEXT, -- a raw transaction
       admin TEXT -- or a call by the chain's administrator, as JSON
     ) STRICT;
     CREATE TABLE funded (address TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;`,
  ],
};

/** High enough that code which looks days back never passes block 0. */
const FIRST_HEIGHT = 1_000_000;

/** A block with at most one transaction. The empty blocks between two of these follow from the time. */
export interface StoredBlock {
  height: number;
  /** Seconds since 1970. */
  time: number;
  signed: string | null;
  admin: string | null;
}

export type BaseStore = ReturnType<typeof openBaseStore>;

/** What was sent to the chain, in order. Its state is made again from this at each start. */
export function openBaseStore(directory: string, time: number) {
  const database = openDatabase(join(directory, 'base.sqlite3'), FORMAT);
  const selectOrigin = database.prepare<[], { id: string; tip: number }>('SELECT id, tip FROM origin');
  const updateTip = database.prepare('UPDATE origin SET tip = ?');
  const insertBlock = database.prepare<StoredBlock>(
    'INSERT INTO blocks VALUES (@height, @time, @signed, @admin)',
  );
  const selectAtOrBefore = database.prepare<[number], StoredBlock>(
    'SELECT * FROM blocks WHERE height <= ? ORDER BY height DESC LIMIT 1',
  );
  const selectAfter = database.prepare<[number, number], StoredBlock>(
    'SELECT * FROM blocks WHERE height > ? ORDER BY height LIMIT ?',
  );
  const insertFunded = database.prepare('INSERT OR IGNORE INTO funded VALUES (?)');

  const createGenesis = database.transaction(() => {
    const origin = { id: randomBytes(32).toString('hex'), tip: FIRST_HEIGHT };
    database.prepare('INSERT INTO origin VALUES (@id, @tip)').run(origin);
    insertBlock.run({ height: FIRST_HEIGHT, time, signed: null, admin: null });
    return origin;
  });
  const { id, tip } = selectOrigin.get() ?? createGenesis();

  return {
    id,
    /** The highest empty block that anyone was told of before this start. */
    tip,
    setTip: (height: number) => void updateTip.run(height),
    append: (block: StoredBlock) => void insertBlock.run(block),
    atOrBefore: (height: number) => selectAtOrBefore.get(height),
    after: (height: number, limit: number) => selectAfter.all(height, limit),
    /** True the first time only. */
    markFunded: (address: string) => insertFunded.run(address.toLowerCase()).changes === 1,
    /** Takes the signed transactions out of the blocks above `height`, and gives them. */
    dropSigned: database.transaction((height: number) => {
      const dropped = selectAfter.all(height, -1).flatMap(({ signed }) => signed ?? []);
      database.prepare('UPDATE blocks SET signed = NULL WHERE height > ?').run(height);
      return dropped;
    }),
    atomically: (work: () => void) => database.transaction(work)(),
    close: () => void database.close(),
  };
}
