// Copies of large files, in parts, so that every instance of a team can read them in flat memory.
import { createReadStream } from 'node:fs';
import { basename } from 'node:path';
import { type Address, createConnector, type Query } from './server.ts';

const PART_BYTES = 1024 * 1024;

export type LargeFiles = ReturnType<typeof openLargeFiles>;

/** They have a connection of their own, so that no payment waits behind one. */
export function openLargeFiles(address: Address) {
  const connector = createConnector(address, []);
  const query: Query = async (statement) => (await connector.open()).query(statement);

  async function partOf(name: string, part: number): Promise<Buffer | undefined> {
    const text = 'SELECT content FROM large_files WHERE name = $1 AND part = $2';
    return (await query<[Buffer]>({ text, values: [name, part] }))[0]?.[0];
  }

  async function* partsFrom(name: string, first: Buffer): AsyncGenerator<Buffer> {
    for (let part = 1, next: Buffer | undefined = first; next; next = await partOf(name, part++)) yield next;
  }

  return {
    /** It is stored under the file's own name. */
    async add(path: string, at: number): Promise<void> {
      let part = 0;
      for await (const content of createReadStream(path, { highWaterMark: PART_BYTES })) {
        const values: unknown[] = [basename(path), part++, at, content];
        await query({ text: 'INSERT INTO large_files VALUES ($1, $2, $3, $4)', values });
      }
    },
    async read(name: string): Promise<AsyncIterable<Buffer> | undefined> {
      const first = await partOf(name, 0);
      return first && partsFrom(name, first);
    },
    removeBefore: (at: number, except: string[]) =>
      query({
        text: 'DELETE FROM large_files WHERE stored_at < $1 AND name != ALL ($2)',
        values: [at, except],
      }),
    close: () => connector.close(),
  };
}
