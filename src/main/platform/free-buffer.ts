/** A smaller buffer may be a part of Node's pool. */
const SMALLEST_FREED = 16 * 1024;

/**
 * Frees a chunk that nothing will read again, if it has its memory to itself. Left to the garbage collector, every
 * 30 MB of chunks causes a full collection, which costs more than passing them on.
 */
export function freeBuffer({ buffer, byteLength }: Uint8Array): void {
  if (buffer instanceof ArrayBuffer && byteLength === buffer.byteLength && byteLength >= SMALLEST_FREED)
    buffer.transfer(0);
}
