// Agents' own guards share one Prolog process for as long as they are quick. An agent with a slow one is moved to
// another process, where only agents like it can be kept waiting.
import { LRUCache } from 'lru-cache';
import { hasCode } from '../../../shared/errors.ts';
import type { Pool } from '../logic/types.ts';

const QUICK_MS = 25;
const SLOW_POOLS = 3;
const MOVED = { max: 10_000, ttl: 10 * 60_000 };

export function createGuardPools() {
  const moved = new LRUCache<string, Pool>(MOVED);
  let moves = 0;

  /** A guard that is not quick is asked again with the usual time, so its verdict does not depend on its pool. */
  return async function inPoolOf<Result>(
    rootId: string,
    ask: (where: { pool: Pool; deadlineMs?: number }) => Promise<Result>,
  ): Promise<Result> {
    const known = moved.get(rootId);
    if (known) return ask({ pool: known });
    try {
      return await ask({ pool: 'agent-guards', deadlineMs: QUICK_MS });
    } catch (error) {
      if (!hasCode(error, 'PROLOG_TIMEOUT')) throw error;
      const pool: Pool = `slow-guards-${moves++ % SLOW_POOLS}`;
      moved.set(rootId, pool);
      return ask({ pool });
    }
  };
}
