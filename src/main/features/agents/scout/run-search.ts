// One search: plan the queries, ask the registry and rank its listings. Sellers are never contacted.
import { formatUsdc, smallest } from '../../../../shared/amount.ts';
import { GovernorError } from '../../../../shared/errors.ts';
import { timeLimit, unlessAborted } from '../../../platform/timing/waiting.ts';
import { addUsage, type Usage, viewUsage } from '../../spending/model-usage.ts';
import type { Consult } from '../gemini/model.ts';
import { candidateFrom, type Source, textOfListing } from './listings.ts';
import { assess, planQueries, type Question, sendable, type Wanted } from './questions.ts';
import { bestFirst, interleave, isEligible, scored } from './ranking.ts';
import { openRegistry } from './registry.ts';
import type { Candidate, Search } from './search.ts';

const LONGEST_QUESTION_SECONDS = 20;
const LONGEST_SEARCH_SECONDS = 60;

export interface SearchRequest {
  wanted: Wanted;
  /** Null for a plain search, which sends the query as it is and ranks nothing. */
  consult: Consult | null;
  limits: { run_timeout_seconds: number; model_timeout_seconds: number };
  source: () => Promise<Source>;
  budget: () => Promise<NonNullable<Search['budget_at_ranking']>>;
  cancel: AbortSignal;
  onUsage?: (usage: Usage) => void;
}

/** Changes `search` as it goes, calling `onChange` each time, and leaves it in a final status. */
export async function runSearch(request: SearchRequest, search: Search, onChange: () => void): Promise<void> {
  const { wanted, consult, limits, cancel } = request;
  const searchSeconds = Math.min(LONGEST_SEARCH_SECONDS, limits.run_timeout_seconds);
  const deadline = timeLimit(searchSeconds * 1000);
  const signal = AbortSignal.any([cancel, deadline.signal]);

  function update(changes: Partial<Search>): void {
    Object.assign(search, changes);
    onChange();
  }

  function onUsage(usage: Usage): void {
    search.usage = viewUsage(addUsage(search.usage, usage));
    request.onUsage?.(usage);
  }

  /** Records an expected failure. Any other error is a bug, and is rethrown. */
  function note(stage: string, error: unknown): void {
    signal.throwIfAborted();
    if (!(error instanceof GovernorError)) throw error;
    search.errors.push(`${stage}${error.message}`);
  }

  const ask: Question | null =
    consult &&
    (async (instruction, facts, answer) => {
      const seconds = Math.min(LONGEST_QUESTION_SECONDS, limits.model_timeout_seconds);
      const questionDeadline = timeLimit(seconds * 1000);
      const limit = AbortSignal.any([signal, questionDeadline.signal]);
      const onWait = (ms: number) => [deadline, questionDeadline].forEach((one) => one.extend(ms));
      const onRetry = (summary: string) => update({ summary });
      try {
        return await unlessAborted(limit, () =>
          consult({ instruction, facts, answer, signal: limit, onUsage, onWait, onRetry }),
        );
      } catch (error) {
        throw limit.aborted
          ? new GovernorError('MODEL_TIMEOUT', `The model did not answer within ${seconds} s.`)
          : error;
      }
    });

  async function gather(texts: string[]): Promise<Candidate[]> {
    const source = await unlessAborted(signal, request.source);
    const registry = openRegistry(source.url, source.chains, textOfListing);
    const queries = texts.map((text): Search['queries'][number] => ({ text, status: 'RUNNING', found: 0 }));
    update({ status: 'SEARCHING', queries, summary: 'Asking the registry.' });

    const lists = queries.map(async (query) => {
      try {
        const { listings, partial } = await unlessAborted(signal, () => registry.search(query.text));
        const found = listings.flatMap((listing) => candidateFrom(listing, source) ?? []);
        Object.assign(query, { status: 'DONE', found: found.length });
        update({
          left_out: search.left_out + listings.length - found.length,
          partial_results: search.partial_results || partial,
        });
        return found;
      } catch (error) {
        query.status = 'FAILED';
        note(`${JSON.stringify(query.text)}: `, error);
        update({ partial_results: true });
        return [];
      }
    });
    const { taken, hasMore } = interleave(await Promise.all(lists).finally(registry.close));
    search.partial_results ||= hasMore;
    return taken;
  }

  async function scoreAgainstBudget(candidates: Candidate[]): Promise<Candidate[]> {
    const budget = await request.budget();
    search.budget_at_ranking = budget;
    const ceiling = smallest(BigInt(budget.per_call_cap), BigInt(budget.available));
    return candidates.map((candidate) => scored(candidate, ceiling));
  }

  async function rank(question: Question): Promise<void> {
    update({ status: 'RANKING', summary: 'Judging the listings.' });
    try {
      const candidates = (await scoreAgainstBudget(await assess(question, wanted, search.candidates))).sort(
        bestFirst,
      );
      Object.assign(search, {
        candidates,
        ranked: true,
        selected_id: candidates.find(isEligible)?.id ?? null,
      });
    } catch (error) {
      note('The listings could not be ranked. ', error);
    }
  }

  async function explore(): Promise<Search['status']> {
    try {
      const texts = sendable(ask ? await planQueries(ask, wanted) : [wanted.query], wanted.task);
      search.candidates = await scoreAgainstBudget(await gather(texts));
    } catch (error) {
      note('', error);
    }
    if (!search.queries.some(({ status }) => status === 'DONE')) return 'FAILED';
    if (search.candidates.length === 0) return 'NO_MATCH';
    if (!ask) return 'COMPLETED';
    await rank(ask);
    return search.selected_id === null ? 'NO_MATCH' : 'COMPLETED';
  }

  const status = await explore().catch((error: unknown) => {
    if (!signal.aborted) throw error;
    if (cancel.aborted) return 'CANCELLED';
    search.errors.push(`It took its ${searchSeconds} s.`);
    return 'FAILED';
  });
  update({ status, summary: summaryOf({ ...search, status }) });
}

function summaryOf({ status, candidates, ranked, selected_id, errors, partial_results }: Search): string {
  if (status === 'CANCELLED') return 'The search was cancelled.';
  if (status === 'FAILED') return `The search failed. ${errors[0]}`;
  const best = candidates.find(({ id }) => id === selected_id);
  const verdict = best
    ? `Recommended: ${best.resource}, at ${formatUsdc(best.amount)} USDC.`
    : ranked
      ? 'None fits both the task and the budget.'
      : 'They are unranked: no model has judged their fit.';
  return [
    `Listings found: ${candidates.length}.`,
    ...(candidates.length > 0
      ? [verdict, 'A listing can be bought only once the operator has permitted or approved it.']
      : []),
    ...(partial_results ? ['These results are partial.'] : []),
  ].join(' ');
}
