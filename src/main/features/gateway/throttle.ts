import { setTimeout as sleep } from 'node:timers/promises';

export const MOST_MESSAGE_BYTES = 8 * 1024 * 1024;
export const TOO_LARGE = `sent a message of more than ${MOST_MESSAGE_BYTES} bytes`;

const SLICE_BYTES = 4096;
const BUSY_LIMIT_MS = 5;
const PAUSE_PER_BUSY_MS = 4;
const LONGEST_PAUSE_MS = 1_000;

/**
 * Passes on a server's output in slices, and pauses after a busy stretch. A server that floods gets about a fifth
 * of this process's time, and backpressure holds the rest.
 */
export async function* throttled(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Buffer> {
  let busyMs = 0;
  for await (const chunk of chunks) {
    for (let start = 0; start < chunk.length; start += SLICE_BYTES) {
      const began = performance.now();
      yield Buffer.from(chunk.buffer, chunk.byteOffset + start, Math.min(SLICE_BYTES, chunk.length - start));
      busyMs += performance.now() - began;
      if (busyMs < BUSY_LIMIT_MS) continue;
      await sleep(Math.min(busyMs * PAUSE_PER_BUSY_MS, LONGEST_PAUSE_MS));
      busyMs = 0;
    }
  }
}
