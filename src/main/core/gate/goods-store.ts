// Small goods are in the journal. Large ones are files, which the journal names with their size and digest.
import { createHash, randomUUID } from 'node:crypto';
import { open, readdir, rm, stat } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { Readable } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import { z } from 'zod';
import type { Goods, GoodsFile } from '../../../shared/commerce.ts';
import { GovernorError, messageOf } from '../../../shared/errors.ts';
import type { Log } from '../../platform/log/log.ts';
import { filesUnder } from '../../platform/storage/data-directory.ts';
import type { LargeFiles } from '../../platform/storage/postgres/large-files.ts';
import { createSpool } from '../../platform/storage/spool.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Purchase } from '../ledger/records.ts';
import { decodeGoods, GOODS_FILE_NAME } from '../ledger/stored-goods.ts';
import { loadContent, nullIfExpired } from './stored-order.ts';

const GOODS_FOLDER = 'goods';
const UPLOAD_KEPT_MS = 3_600_000;
const COUNTED_EVERY_BYTES = 4 * 1024 * 1024;
/** A reply that is already arriving may have been paid for, so it may go this many times past the share. */
const MOST_SHARES = 2;
const UPLOAD = '.tmp';
const READ_BYTES = 256 * 1024;

/** The files of goods that a data directory has, by their names in it. */
export const goodsFilesIn = (dataDir: string) =>
  filesUnder(dataDir, `${GOODS_FOLDER}/*`).filter((name) => !name.endsWith(UPLOAD));

const entrySchema = z.object({ prefix_bytes: z.int().optional() });

export async function loadGoods(ledger: Ledger, { goods_seq, goods_type }: Purchase): Promise<Goods | null> {
  if (goods_seq === null || goods_type === null) return null;
  const content = await loadContent(ledger, goods_seq);
  const [entry] = await ledger.lists.entries({}, { after: goods_seq - 1, limit: 1 });
  return decodeGoods(goods_type, content, entrySchema.parse(JSON.parse(entry?.data ?? '{}')).prefix_bytes);
}

export type GoodsStore = ReturnType<typeof createGoodsStore>;

/** A team also has each file in `shared`, so that any instance can replay it. */
export function createGoodsStore(
  { dataDir, ledger, now, log }: { dataDir: string; ledger: Ledger; now: () => number; log: Log },
  shared?: LargeFiles,
) {
  const folder = join(dataDir, GOODS_FOLDER);

  async function* verified(chunks: AsyncIterable<Buffer>, { sha256 }: GoodsFile): AsyncGenerator<Buffer> {
    const hash = createHash('sha256');
    // The last chunk waits for the check, so that a changed file is never received whole.
    let previous: Buffer | undefined;
    for await (const chunk of chunks) {
      if (previous) yield previous;
      hash.update((previous = chunk));
    }
    if (hash.digest('hex') !== sha256) throw unavailable('The file of these goods has been changed.');
    if (previous) yield previous;
  }

  /** Its file counts against the agent's share as it grows, whether or not a purchase comes to name it. */
  function countedSpool(agentId: string, mostInMemory: number, suffix = '') {
    const spool = createSpool(mostInMemory, () => join(folder, randomUUID() + suffix));
    let uncounted = 0;
    async function count(): Promise<void> {
      ledger.noteStored(agentId, uncounted);
      uncounted = 0;
      const [use] = await ledger.diskShares([agentId]);
      if (use && use.fullest >= MOST_SHARES)
        spool.abandon(new Error(`${use.root} is far past its share of disk.`));
    }
    return {
      ...spool,
      write(chunk: Buffer) {
        const outcome = spool.write(chunk);
        uncounted += chunk.length;
        if (outcome === 'written' && uncounted >= COUNTED_EVERY_BYTES && !spool.hasFailed())
          count().catch(() => {});
        return outcome;
      },
      async end(isDurable?: boolean) {
        const spooled = await spool.end(isDurable);
        if (spooled.file && !spooled.file.error) ledger.noteStored(agentId, uncounted);
        return spooled;
      },
    };
  }

  async function filesOfHolds(): Promise<string[]> {
    const names = [];
    for (const hold of await ledger.lists.holds())
      names.push((await loadGoods(ledger, hold).catch(nullIfExpired))?.file?.name);
    return names.filter((name) => name !== undefined);
  }

  return {
    /** Collects goods as they arrive. A full disk loses only the stored copy. */
    spool(agentId: string, mostInMemory: number) {
      const spool = countedSpool(agentId, mostInMemory);
      return {
        ...spool,
        async end(isDurable: boolean): Promise<Pick<Goods, 'body' | 'file'>> {
          const { bytes: body, file } = await spool.end(isDurable);
          if (!file) return { body };
          const { path, size, sha256, error } = file;
          const failure = error ?? (await shared?.add(path, now()).catch((cause: unknown) => cause));
          if (failure) log(`Large goods could not be stored: ${messageOf(failure)}`, 'ERROR');
          return { body, file: { name: basename(path), size, sha256 } };
        },
      };
    },

    /** Where a request's body waits, since it is sent twice. */
    uploadSpool: (agentId: string, mostInMemory: number) => countedSpool(agentId, mostInMemory, UPLOAD),

    /** Throws GOODS_UNAVAILABLE. The chunks must be read, which closes the file. */
    async read({ body, file }: Goods): Promise<AsyncIterable<Uint8Array>> {
      if (!file) return Readable.from([body]);
      const handle = await open(join(folder, file.name)).catch(() => null);
      const chunks =
        handle?.createReadStream({ highWaterMark: READ_BYTES }) ?? (await shared?.read(file.name));
      if (chunks) return verified(chunks, file);
      throw unavailable('The file of these goods is gone: it was too old to keep, or could not be stored.');
    },

    /** Removes old goods and inputs, and the uploads that a crash left. */
    async sweep(signal?: AbortSignal): Promise<void> {
      while (!signal?.aborted && (await ledger.removeOldContent())) await setImmediate();
      const before = (await ledger.retention()).before ?? 0;
      const needed = await filesOfHolds();
      await shared?.removeBefore(before, needed);
      for (const name of await readdir(folder).catch(() => [])) {
        // The operator may have put files of their own here.
        if (!GOODS_FILE_NAME.test(basename(name, UPLOAD)) || needed.includes(name)) continue;
        const keptFrom = name.endsWith(UPLOAD) ? now() - UPLOAD_KEPT_MS : before;
        const found = await stat(join(folder, name)).catch(() => null);
        if (found?.isFile() && found.mtimeMs < keptFrom) await rm(join(folder, name), { force: true });
      }
    },
  };
}

const unavailable = (cause: string) =>
  new GovernorError('GOODS_UNAVAILABLE', `${cause} To buy them again, use a new idempotency key.`);
