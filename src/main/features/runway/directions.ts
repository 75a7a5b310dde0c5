// The operator's answers to a warning. They change the plan, and refuse no purchase.
import { invalid } from '../../../shared/errors.ts';
import type { Seal, SessionState } from '../../core/ledger/inputs.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { invariant } from '../../core/ledger/refusal.ts';
import { forecastOf } from './budget-and-runway.ts';
import { isPending, type Progress } from './progress.ts';
import { recordTaskEntry } from './tasks.ts';

export function routeLocal(
  ledger: Ledger,
  state: SessionState,
  named: readonly string[] | undefined,
  seal?: Seal,
) {
  const task_ids = stillPending(state, named)
    .filter(({ local }) => local !== 'directed')
    .map(({ id }) => id);
  return recordTaskEntry(ledger, state, { kind: 'TASKS_ROUTED_LOCAL', data: { task_ids } }, seal);
}

export function dropTasks(ledger: Ledger, state: SessionState, named: readonly string[]) {
  const task_ids = stillPending(state, named).map(({ id }) => id);
  return recordTaskEntry(ledger, state, { kind: 'TASKS_DROPPED', data: { task_ids } });
}

/** The agent works on while the operator decides, so a task that has been done meanwhile is passed over. */
function stillPending(state: SessionState, named: readonly string[] | undefined): Progress[] {
  const { session } = state;
  const { observed, runway } = forecastOf(state);
  const { tasks } = observed;
  invariant(runway.reason !== 'FORECAST_UNAVAILABLE', `the Runway of session "${session.id}" cannot be read`);
  if (!tasks) {
    throw invalid(`Session "${session.id}" has no task list. A list is given when a session starts.`);
  }
  const unknown = named?.find((name) => !tasks.some(({ id }) => id === name));
  if (unknown !== undefined) {
    throw invalid(
      `There is no task "${unknown}". The tasks are listed by: governor runway show ${session.id}`,
    );
  }
  return tasks.filter((task) => isPending(task) && (named?.includes(task.id) ?? true));
}
