import { join } from 'node:path';
import { LRUCache } from 'lru-cache';
import { type Format, openDatabase } from '../../platform/storage/database.ts';
import { groupCommits } from '../../platform/storage/group-commit.ts';

const FORMAT: Format = {
  name: 'local chain',
  applicationId: 0x47564348,
  migrations: [
    `CREATE TABLE origin (
       seed BLOB NOT NULL,
       height INTEGER NOT NULL,
       began_ms INTEGER NOT NULL -- when the block at that height began
     ) STRICT;
     CREATE TABLE accounts (
       address TEXT NOT NULL,
       height INTEGER NOT NULL, -- this version holds from here until the next one
       lamports INTEGER NOT NULL,
       owner BLOB NOT NULL,
       data BLOB NOT NULL,
       PRIMARY KEY (address, height)
     ) STRICT, WITHOUT ROWID;
     CREATE TABLE transactions (
       position INTEGER PRIMARY KEY,
       signature TEXT NOT NULL UNIQUE,
       message_hash BLOB NOT NULL UNIQUE,
       height INTEGER NOT NULL,
       block_time INTEGER NOT NULL,
       error TEXT NOT NULL,
       memo TEXT,
       meta TEXT NOT NULL,
       bytes BLOB NOT NULL
     ) STRICT;
     CREATE TABLE mentions (
       address TEXT NOT NULL,
       position INTEGER NOT NULL,
       PRIMARY KEY (address, position)
     ) STRICT, WITHOUT ROWID;
     CREATE TABLE funded (address TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;`,
  ],
};

/** An account with no lamports does not exist. */
export interface Account {
  lamports: bigint;
  owner: Uint8Array;
  data: Uint8Array;
}

export interface Tip {
  height: number;
  beganMs: number;
}

export interface TransactionSummary {
  position: number;
  signature: string;
  height: number;
  blockTime: number;
  /** JSON: `null` for a transaction that succeeded. */
  error: string;
  memo: string | null;
}

export interface StoredTransaction extends TransactionSummary {
  /** JSON. */
  meta: string;
  bytes: Uint8Array;
}

interface Page {
  address: string;
  height: number;
  before: number;
  after: number;
  limit: number;
}

const CACHED_ACCOUNTS = 1000;
const SUMMARY_COLUMNS = 'position, signature, height, block_time AS blockTime, error, memo';

export type ChainStore = ReturnType<typeof openChainStore>;

/** All of a chain's state. A commit runs without yielding, so nothing can be seen that is not on disk. */
export function openChainStore(directory: string) {
  const database = openDatabase(join(directory, 'chain.sqlite3'), FORMAT);
  // Undoing one transaction of a shared commit needs a copy of its pages, which would otherwise be a new file each time.
  database.pragma('temp_store = MEMORY');

  const selectSeed = database.prepare<[], Uint8Array>('SELECT seed FROM origin').pluck();
  const insertOrigin = database.prepare('INSERT INTO origin VALUES (?, @height, @beganMs)');
  const selectTip = database.prepare<[], Tip>('SELECT height, began_ms AS beganMs FROM origin');
  const updateTip = database.prepare<Tip>('UPDATE origin SET height = @height, began_ms = @beganMs');

  const selectAccount = database
    .prepare<[string, number], Account & { height: bigint }>(
      'SELECT height, lamports, owner, data FROM accounts WHERE address = ? AND height <= ? ORDER BY height DESC LIMIT 1',
    )
    .safeIntegers();
  const selectVersions = database
    .prepare<[string], number>('SELECT height FROM accounts WHERE address = ?')
    .pluck();
  const upsertAccount = database.prepare('REPLACE INTO accounts VALUES (?, ?, @lamports, @owner, @data)');
  const deleteVersions = database.prepare(
    `DELETE FROM accounts WHERE address = @address
     AND height < (SELECT max(height) FROM accounts WHERE address = @address AND height <= @height)`,
  );
  const insertFunded = database.prepare('INSERT OR IGNORE INTO funded VALUES (?)');

  const insertTransaction = database.prepare(
    `INSERT INTO transactions
     VALUES (NULL, @signature, ?, @height, @blockTime, @error, @memo, @meta, @bytes)`,
  );
  const insertMention = database.prepare('INSERT INTO mentions VALUES (?, ?)');
  const selectLandingHeight = database
    .prepare<[Uint8Array], number>('SELECT height FROM transactions WHERE message_hash = ?')
    .pluck();
  const selectTransaction = database.prepare<[string], StoredTransaction>(
    `SELECT ${SUMMARY_COLUMNS}, meta, bytes FROM transactions WHERE signature = ?`,
  );
  const selectMentions = database.prepare<Page, TransactionSummary>(
    `SELECT ${SUMMARY_COLUMNS} FROM mentions JOIN transactions USING (position)
     WHERE address = @address AND position < @before AND position > @after AND height <= @height
     ORDER BY mentions.position DESC LIMIT @limit`,
  );

  // Reading accounts is most of the cost of running a transaction. Null stands for one never written.
  const newest = new LRUCache<string, { version: (Account & { height: bigint }) | null }>({
    max: CACHED_ACCOUNTS,
    memoMethod: (address) => ({ version: selectAccount.get(address, Number.MAX_SAFE_INTEGER) ?? null }),
  });
  let tip: Tip | undefined;

  function clearCaches(): void {
    newest.clear();
    tip = undefined;
  }
  const commits = groupCommits(database, clearCaches);

  return {
    /** Runs `work` in a commit that others may share, and answers once it is on disk. */
    commit: commits.commit,
    /** Runs `work` in a commit of its own. */
    atomically<Result>(work: () => Result): Result {
      try {
        return database.transaction(work)();
      } finally {
        clearCaches();
      }
    },

    seed: () => selectSeed.get(),
    originate: (seed: Uint8Array, first: Tip) => void insertOrigin.run(seed, first),
    tip(): Tip {
      tip ??= selectTip.get();
      if (!tip) throw new Error('The local chain has no first block.');
      return tip;
    },
    setTip(next: Tip): void {
      tip = undefined;
      updateTip.run(next);
    },

    account(address: string, height: number): Account | undefined {
      const { version } = newest.memo(address);
      if (!version) return undefined;
      return version.height <= height ? version : selectAccount.get(address, height);
    },
    versionHeights: (address: string) => selectVersions.all(address),
    /** True if this is the account's first change at a new height. */
    setAccount(address: string, height: number, account: Account): boolean {
      const { version } = newest.memo(address);
      upsertAccount.run(address, height, account);
      if (version && version.height > height) return false;
      newest.set(address, { version: { ...account, height: BigInt(height) } });
      return !version || version.height < height;
    },
    /** Keeps only the versions that a read at `height` or later can see. */
    forgetVersions: (address: string, height: number) => void deleteVersions.run({ address, height }),
    /** True the first time only. */
    markFunded: (address: string) => insertFunded.run(address).changes === 1,

    append(
      landed: Omit<StoredTransaction, 'position'>,
      messageHash: Uint8Array,
      addresses: readonly string[],
    ): void {
      const position = insertTransaction.run(messageHash, landed).lastInsertRowid;
      for (const address of addresses) insertMention.run(address, position);
    },
    landingHeight: (messageHash: Uint8Array) => selectLandingHeight.get(messageHash),
    transaction: (signature: string) => selectTransaction.get(signature),
    /** Newest first. */
    mentions: (page: Page) => selectMentions.all(page),

    close(): void {
      commits.flush();
      database.close();
    },
  };
}
