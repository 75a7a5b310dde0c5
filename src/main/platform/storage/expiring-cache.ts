import { LRUCache } from 'lru-cache';

/**
 * A cache that uses memory only for recent entries. A plain `max` would be allocated at once, and a plain `ttl`
 * frees nothing.
 */
export const expiringCache = <Value extends string | boolean>(most: number, keptMs: number) =>
  new LRUCache<string, Value>({ maxSize: most, sizeCalculation: () => 1, ttl: keptMs, ttlAutopurge: true });
