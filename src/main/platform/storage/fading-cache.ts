import { LRUCache } from 'lru-cache';

/** Takes room only for what was set lately: a plain `max` is allocated at once, and a plain `ttl` frees nothing. */
export const fadingCache = <Value extends string | boolean>(most: number, keptMs: number) =>
  new LRUCache<string, Value>({ maxSize: most, sizeCalculation: () => 1, ttl: keptMs, ttlAutopurge: true });
