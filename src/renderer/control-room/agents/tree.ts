import { useQueries } from '@tanstack/react-query';
import { MAX_PAGE } from '../../../shared/fields.ts';
import { operationQuery } from '../../client/operations.ts';
import type { Agent } from './grant-fields.tsx';

export type TreeRow = Agent & { depth: number; descendants: number };

export const hasEnded = ({ revoked_at, expires_at }: Agent, nowMs: number) =>
  revoked_at !== null || (expires_at !== null && Date.parse(expires_at) <= nowMs);

/** Each root with its newest descendants, a parent before its children and the active before the ended. */
export function useTrees(roots: Agent[], nowMs: number): TreeRow[][] {
  const queries = useQueries({
    queries: roots.map(({ name, has_children }) => ({
      ...operationQuery('list_agents', { root: name, limit: MAX_PAGE }),
      enabled: has_children,
      meta: { throttleMs: 500 },
    })),
  });
  return roots.map((root, index) => {
    const members = (queries[index]?.data?.agents ?? [])
      .toReversed()
      .sort((one, other) => Number(hasEnded(one, nowMs)) - Number(hasEnded(other, nowMs)));
    const names = new Set(members.map(({ name }) => name));
    // A parent that is too old to be listed leaves its children under the root.
    const children = Map.groupBy(members, ({ parent }) => (parent && names.has(parent) ? parent : root.name));
    function rowsFrom(agent: Agent, depth: number): TreeRow[] {
      const below = (children.get(agent.name) ?? []).flatMap((child) => rowsFrom(child, depth + 1));
      return [{ ...agent, depth, descendants: below.length }, ...below];
    }
    return rowsFrom(root, 0);
  });
}
