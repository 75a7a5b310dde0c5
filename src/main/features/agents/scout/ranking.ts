import type { Candidate } from './search.ts';

const MOST_CANDIDATES = 12;
const LEAST_FIT = 60;

/** Takes one candidate from each query in turn, so that no query crowds out the others. */
export function interleave(lists: Candidate[][]): { taken: Candidate[]; hasMore: boolean } {
  const longest = Math.max(0, ...lists.map((list) => list.length));
  const inTurn = Array.from({ length: longest }, (_unused, index) =>
    lists.flatMap((list) => list[index] ?? []),
  );
  const distinct = [...Map.groupBy(inTurn.flat(), ({ id }) => id).values()].flatMap(([first]) => first ?? []);
  return { taken: distinct.slice(0, MOST_CANDIDATES), hasMore: distinct.length > MOST_CANDIDATES };
}

/** `ceiling` is the most that one purchase could cost now. Without a fit there is no score. */
export function scored(candidate: Candidate, ceiling: bigint): Candidate {
  const { amount, compatible, task_fit, payers_30d } = candidate;
  const within_budget = BigInt(amount) <= ceiling;
  if (task_fit === null) return { ...candidate, within_budget };
  if (!compatible || !within_budget) return { ...candidate, within_budget, score: 0 };
  const forPrice = Number((20n * (ceiling - BigInt(amount))) / ceiling);
  const tenths = 7 * task_fit + 10 * (forPrice + Math.min(10, payers_30d ?? 0));
  return { ...candidate, within_budget, score: tenths / 10 };
}

export function isEligible({ compatible, within_budget, task_fit }: Candidate): boolean {
  return compatible && within_budget && (task_fit ?? 0) >= LEAST_FIT;
}

export function bestFirst(one: Candidate, other: Candidate): number {
  const byEligibility = Number(isEligible(other)) - Number(isEligible(one));
  return byEligibility || (other.score ?? 0) - (one.score ?? 0) || (one.id < other.id ? -1 : 1);
}
