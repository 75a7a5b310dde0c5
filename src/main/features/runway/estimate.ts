// A stand-in for the forecast until there are enough samples. It is shown beside the UNKNOWN state, and never changes it.
import { z } from 'zod';
import { amountText } from '../../../shared/amount.ts';
import type { Service } from '../../../shared/commerce.ts';
import { percentilesSchema, runwaySchema } from '../../../shared/runway.ts';
import type { SessionState } from '../../core/ledger/inputs.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { forecastOf } from './budget-and-runway.ts';
import { MINIMUM_SAMPLES, project, type Rate, rateOf, rateText, widest } from './forecast.ts';
import { isToPay } from './progress.ts';
import type { Tallies } from './tally.ts';

const MOST_EARLIER_SESSIONS = 20;

const source = z.enum(['this_session', 'earlier_sessions', 'advertised_price', 'advertised_range']);
type Guess = Rate & { source: z.infer<typeof source> };

export const estimateView = z.object({
  label: z.literal('ESTIMATE'),
  note: z.string(),
  byTaskType: z.record(z.string(), percentilesSchema.extend({ source })),
  ...runwaySchema.pick({ burnRate: true, projected: true, runwayTasks: true }).shape,
  shortfall: amountText.nullable(),
});
export type Estimate = z.input<typeof estimateView>;

/** Null if some pending type has nothing at all to go by. */
export async function estimateFor(
  ledger: Ledger,
  state: SessionState,
  services: readonly Service[],
): Promise<Estimate | null> {
  // The agent's own sessions only: what others paid is not its business.
  const { agent_id, network, seq } = state.session;
  const sessions = await ledger.lists.sessions(
    { agent_id, network },
    { before: seq, limit: MOST_EARLIER_SESSIONS },
  );
  const states = await ledger.sessionStates(sessions.map(({ id }) => id));
  const earlier = states.map((one) => forecastOf(one).observed.samples);
  const advertised = advertisedTo(state, services);
  const { observed } = forecastOf(state);

  const toPay = observed.tasks?.filter(isToPay) ?? null;
  const guesses = new Map<string, Guess>();
  for (const type of new Set(toPay?.map((task) => task.type) ?? advertised.keys())) {
    const guess = guessFor(type, observed.samples, earlier, advertised);
    if (!guess) return null;
    guesses.set(type, guess);
  }
  if (guesses.size === 0) return null;

  const { state: _state, reason, ...figures } = project(observed.remaining, guesses, toPay);
  const byTaskType = [...guesses].map(
    ([type, guess]) => [type, { ...rateText(guess), source: guess.source }] as const,
  );
  return {
    label: 'ESTIMATE',
    note: `Not a forecast: that takes ${MINIMUM_SAMPLES} paid samples of each type in this session.`,
    byTaskType: Object.fromEntries(byTaskType),
    ...figures,
  };
}

/** The listed price of each service that this session could be allowed to pay. */
function advertisedTo(
  { budget, services: granted }: SessionState,
  services: readonly Service[],
): Map<string, Rate> {
  const cap = BigInt(budget.per_call_cap);
  const payable = services.filter(({ id, maxAmount }) => maxAmount <= cap && (granted?.includes(id) ?? true));
  return new Map(payable.map(({ id, maxAmount }) => [id, { p50: maxAmount, p90: maxAmount }]));
}

/** Takes the best source that has anything. Where it has several rates, the widest range covers them all. */
function guessFor(
  type: string,
  own: Tallies,
  earlier: readonly Tallies[],
  advertised: ReadonlyMap<string, Rate>,
): Guess | undefined {
  const paidIn = (sessions: readonly Tallies[]) =>
    sessions.flatMap((samples) => samples.get(type) ?? []).map(rateOf);
  const sources: [Guess['source'], Rate[]][] = [
    ['this_session', paidIn([own])],
    ['earlier_sessions', paidIn(earlier)],
    ['advertised_price', [advertised.get(type) ?? []].flat()],
    ['advertised_range', [...advertised.values()]],
  ];
  const best = sources.find(([, rates]) => rates.length > 0);
  return best && { ...widest(best[1]), source: best[0] };
}
