// Runway follows the journal. It keeps facts only: a forecast is worked out when it is asked for.
import { z } from 'zod';
import type { Runway } from '../../../shared/runway.ts';
import type { Change } from '../../core/ledger/changes.ts';
import { isHeld } from '../../core/ledger/predicates.ts';
import type { EntryOf, Projection } from '../../core/ledger/projection.ts';
import type { Purchase } from '../../core/ledger/records.ts';
import { invariant } from '../../core/ledger/refusal.ts';
import { digestOf } from '../../platform/digest.ts';
import { forecast, type Observed, samplesOf, unknownRunway } from './forecast.ts';
import { isDone, type Progress, taskSchema } from './progress.ts';
import { type StoredTally, storedTally, tallyFrom, withCost } from './tally.ts';

export interface RunwayState {
  /** The state that was last journalled. */
  announced: string;
  /** Of the task list as it was given. Null without one. */
  digest: string | null;
  tasks: readonly Progress[] | null;
  /** What each service has cost. It is kept only without a list. */
  prices: readonly [serviceId: string, tally: StoredTally][];
}

const text = z.string();

export const runwayEntries = {
  TASK_LIST_SET: z.object({ tasks: z.array(taskSchema) }),
  TASK_DONE_LOCALLY: z.object({ task_id: text }),
  TASK_PAID_ELSEWHERE: z.object({ task_id: text, attempt_id: text }),
  TASKS_ROUTED_LOCAL: z.object({ task_ids: z.array(text) }),
  TASKS_DROPPED: z.object({ task_ids: z.array(text) }),
  /** Its states and figures are those of the release that wrote it, so neither is checked. */
  RUNWAY_STATE_CHANGED: z.object({ previous: text, state: text, trigger: text, runway: z.unknown() }),
};
type RunwayEntry = EntryOf<typeof runwayEntries>;

/** Every session has a state, so null means that its row is lost or damaged. */
export const runwayProjection: Projection<RunwayState | null, RunwayEntry> = {
  name: 'runway',
  scope: 'session',
  isAdvisory: true,
  entries: runwayEntries,
  follows: [
    'SESSION_CREATED',
    'RESERVED',
    'AUTHORIZING',
    'SETTLED',
    'BOOKED_AS_SPENT',
    'RELEASED',
    'PURCHASE_REBUILT',
  ],
  initial: null,

  reduce(state, change, { purchase }) {
    if (change.kind === 'SESSION_CREATED')
      return { announced: 'UNKNOWN', digest: null, tasks: null, prices: [] };
    if (!state) return state;
    return purchase ? afterPurchaseStep(state, change, purchase) : afterOwnEntry(state, change);
  },

  loosens: (state, { kind, data }) =>
    kind === 'TASKS_ROUTED_LOCAL' &&
    (state?.tasks?.some(({ id, local }) => !local && data.task_ids.includes(id)) ?? true),

  reaction: {
    kind: 'RUNWAY_STATE_CHANGED',
    dataFor(state, { trigger, spendable }) {
      // Without a list the state is always UNKNOWN.
      if (!state?.tasks) return null;
      const { runway } = forecastFrom(state, spendable());
      return runway.state === state.announced
        ? null
        : { previous: state.announced, state: runway.state, trigger, runway };
    },
  },
};

function afterOwnEntry(state: RunwayState, change: RunwayEntry | Change): RunwayState {
  const { kind, data } = change;
  if (kind === 'RUNWAY_STATE_CHANGED') return { ...state, announced: data.state };
  if (kind === 'TASK_DONE_LOCALLY')
    return amend(state, [data.task_id], (task) => !task.excerpted && { excerpted: true });
  if (kind === 'TASK_PAID_ELSEWHERE')
    return amend(state, [data.task_id], (task) => !isDone(task) && { paidElsewhere: true });
  if (kind === 'TASKS_ROUTED_LOCAL')
    return amend(state, data.task_ids, (task) => task.local !== 'directed' && { local: 'directed' });
  if (kind === 'TASKS_DROPPED')
    return amend(state, data.task_ids, (task) => !task.dropped && { dropped: true });
  if (kind !== 'TASK_LIST_SET') return state;

  const digest = digestOf(JSON.stringify(data.tasks));
  if (digest === state.digest) return state;
  invariant(state.digest === null, 'a task list was replaced');
  const tasks = data.tasks.map(({ id, type, allow_local }): Progress =>
    allow_local ? { id, type, local: 'allowed' } : { id, type },
  );
  return { ...state, digest, tasks };
}

function afterPurchaseStep(
  state: RunwayState,
  { kind, data }: RunwayEntry | Change,
  purchase: Purchase,
): RunwayState {
  const { task_id, service_id, status, amount } = purchase;
  if (!state.tasks) return status === 'SETTLED' ? withPrice(state, service_id, amount) : state;
  // A purchase that waited for approval has held its funds since it was reserved.
  if (task_id === null || (kind === 'AUTHORIZING' && !('fingerprint' in data))) return state;
  return amend(state, [task_id], ({ holds = 0, spent = '0' }) => ({
    holds: holds + (isHeld(status) ? 1 : -1),
    ...(status === 'SETTLED' && { spent: `${BigInt(spent) + amount}` }),
  }));
}

function withPrice(state: RunwayState, serviceId: string, price: bigint): RunwayState {
  const prices = new Map(state.prices);
  const before = prices.get(serviceId);
  prices.set(serviceId, storedTally(withCost(before && tallyFrom(before), price)));
  return { ...state, prices: [...prices] };
}

/** `change` gives false for a task that is to stay as it is. */
function amend(
  state: RunwayState,
  taskIds: readonly string[],
  change: (task: Progress) => Partial<Progress> | false,
): RunwayState {
  const tasks = state.tasks?.map((task) => {
    const fields = taskIds.includes(task.id) && change(task);
    return fields ? { ...task, ...fields } : task;
  });
  return tasks?.some((task, index) => task !== state.tasks?.[index]) ? { ...state, tasks } : state;
}

/** Whatever is wrong with the state ends here, as FORECAST_UNAVAILABLE with nothing observed. */
export function forecastFrom(
  state: RunwayState | null,
  remaining: bigint,
): { observed: Observed; runway: Runway } {
  try {
    invariant(state !== null, 'a session has no Runway');
    const { tasks, prices } = state;
    const samples = tasks ? samplesOf(tasks) : new Map(prices.map(([id, tally]) => [id, tallyFrom(tally)]));
    const observed = { remaining, samples, tasks };
    return { observed, runway: forecast(observed) };
  } catch {
    return {
      observed: { remaining, samples: new Map(), tasks: null },
      runway: unknownRunway('FORECAST_UNAVAILABLE', remaining),
    };
  }
}
