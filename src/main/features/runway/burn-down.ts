// The chart's series: what remained after each of the latest steps, and where it is heading.
import { z } from 'zod';
import { amount, amountText } from '../../../shared/amount.ts';
import { timeText } from '../../../shared/fields.ts';
import type { Forecast } from '../../../shared/runway.ts';
import type { Entry } from '../../core/ledger/journal.ts';
import type { LedgerSnapshot } from '../../core/ledger/ledger.ts';
import { isLive } from '../../core/ledger/predicates.ts';
import type { Purchase } from '../../core/ledger/records.ts';
import type { Estimate } from './estimate.ts';

const MOST_STEPS = 200;
const STEPS_AHEAD_WITHOUT_LIST = 20;

const stepView = z.object({
  time: z.iso.datetime(),
  cause: z.enum(['start', 'paid', 'held', 'unpaid', 'local', 'cap']),
  task_id: z.string().nullable(),
  remaining: amountText,
});

const signedAmount = z.string().describe('What would remain, in atomic USDC; below zero in a shortfall');

export const burnDownView = z.object({
  steps: z.array(stepView).describe(`The latest ${MOST_STEPS} at most, oldest first`),
  truncated: z.boolean().describe('There were earlier steps'),
  projection: z
    .array(z.object({ task_id: z.string().nullable(), p50: signedAmount, p90: signedAmount }))
    .describe(
      `After each task that is still to pay, or each of the next ${STEPS_AHEAD_WITHOUT_LIST} purchases without a list`,
    ),
  projection_basis: z.enum(['forecast', 'estimate']).nullable(),
});
type BurnDown = z.input<typeof burnDownView>;

interface Step extends Pick<z.input<typeof stepView>, 'cause' | 'task_id'> {
  seq: number;
  at: number;
  cost: bigint;
}

const capSet = z.object({ session_cap: amount });
const doneLocally = z.object({ task_id: z.string() });

/** Walks back from what remains now, so that only the steps that are shown are read. */
export async function pastSteps(
  { sessionState, lists }: LedgerSnapshot,
  session_id: string,
): Promise<Pick<BurnDown, 'steps' | 'truncated'>> {
  const latest = { before: undefined, limit: MOST_STEPS + 1 };
  const start = await lists.entries({ session_id }, { after: 0, limit: 1 });
  const capsSet = await lists.entries({ session_id, kind: 'SESSION_CAP_SET' }, latest);
  const excerpts = await lists.entries({ session_id, kind: 'TASK_DONE_LOCALLY' }, latest);
  const newestFirst = [
    ...(await lists.purchases({ session_id }, latest)).map(purchaseStep),
    ...start.map((entry) => freeStep(entry, 'start')),
    ...capsSet.map((entry) => freeStep(entry, 'cap')),
    ...excerpts.map((entry) => freeStep(entry, 'local', doneLocally.parse(JSON.parse(entry.data)).task_id)),
  ].sort((left, right) => right.seq - left.seq);

  const caps = [...capsSet, ...start].map(({ seq, data }) => ({ seq, ...capSet.parse(JSON.parse(data)) }));
  const { budget, totals } = await sessionState(session_id);
  const usedNow = totals.settled + totals.held;
  let used = usedNow;
  const steps = newestFirst.slice(0, MOST_STEPS).map(({ seq, at, cause, task_id, cost }, index) => {
    // Only the session's own cap has a history here, and the chart must end at what is really left.
    const cap =
      index > 0 && budget.limited_by === 'session_cap' ? caps.find((one) => one.seq <= seq) : undefined;
    const remaining =
      cap && cap.session_cap >= used ? cap.session_cap - used : BigInt(budget.spendable) + usedNow - used;
    used -= cost;
    return { time: timeText(at), cause, task_id, remaining: remaining.toString() };
  });
  return { steps: steps.reverse(), truncated: newestFirst.length > MOST_STEPS };
}

function purchaseStep(purchase: Purchase): Step {
  const { seq, created_at: at, task_id, status } = purchase;
  if (!isLive(purchase)) return { seq, at, task_id, cause: 'unpaid', cost: 0n };
  return { seq, at, task_id, cause: status === 'SETTLED' ? 'paid' : 'held', cost: purchase.amount };
}

function freeStep({ seq, at }: Entry, cause: Step['cause'], task_id: string | null = null): Step {
  return { seq, at, cause, task_id, cost: 0n };
}

export function stepsAhead(
  forecast: Forecast,
  estimate: Estimate | null,
  tasks: readonly { id: string; type: string; status: string; route: string }[],
): Pick<BurnDown, 'projection' | 'projection_basis'> {
  const basis = forecast.burnRate ? forecast : estimate;
  if (!basis) return { projection: [], projection_basis: null };

  const ahead =
    forecast.tasksRemaining === null
      ? Array.from({ length: STEPS_AHEAD_WITHOUT_LIST }, () => ({ task_id: null, rate: basis.burnRate }))
      : tasks
          .filter(({ status, route }) => status === 'PENDING' && route !== 'local')
          .map(({ id, type }) => ({ task_id: id, rate: basis.byTaskType[type] }));
  let [p50, p90] = [BigInt(forecast.remaining), BigInt(forecast.remaining)];
  const projection = ahead.map(({ task_id, rate }) => {
    p50 -= BigInt(rate?.p50 ?? 0);
    p90 -= BigInt(rate?.p90 ?? 0);
    return { task_id, p50: p50.toString(), p90: p90.toString() };
  });
  return { projection, projection_basis: basis === forecast ? 'forecast' : 'estimate' };
}
