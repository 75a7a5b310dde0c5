import { z } from 'zod';
import { amountText } from '../../../shared/amount.ts';
import { forecastSchema } from '../../../shared/runway.ts';
import type { SessionState } from '../../core/ledger/inputs.ts';
import type { Lists } from '../../core/ledger/store.ts';
import { forecastOf } from './budget-and-runway.ts';
import { routeOf } from './forecast.ts';
import { fullForecast } from './full-forecast.ts';
import { type Progress, taskSchema } from './progress.ts';
import { listedTasks } from './tasks.ts';

const taskView = taskSchema.extend({
  status: z.enum(['PENDING', 'HELD', 'PAID', 'PAID_ELSEWHERE', 'DONE_LOCALLY', 'DROPPED']),
  route: z.enum(['paid', 'paid_or_local', 'local']).describe('"local": the operator wants summarize_local'),
  spent: amountText,
});

export const runwayView = z.object({
  forecast: forecastSchema,
  task_list: z.array(taskView).describe('In order of priority; empty without a list'),
});

/** Damaged facts give FORECAST_UNAVAILABLE and no tasks, so that a report can still be written. */
export async function viewRunway(lists: Lists, state: SessionState): Promise<z.input<typeof runwayView>> {
  const { observed, runway } = forecastOf(state);
  const given = observed.tasks && (await listedTasks(lists, state.session.id));
  const task_list = (observed.tasks ?? []).map((task, index) => ({
    id: task.id,
    type: task.type,
    text: given?.[index]?.text ?? '',
    allow_local: task.local !== undefined,
    status: statusOf(task),
    route: routeOf(task),
    spent: task.spent ?? '0',
  }));
  return { forecast: fullForecast(observed, runway), task_list };
}

function statusOf(task: Progress): z.input<typeof taskView>['status'] {
  const { spent, paidElsewhere, excerpted, holds, dropped } = task;
  if (spent !== undefined) return 'PAID';
  if (paidElsewhere) return 'PAID_ELSEWHERE';
  if (excerpted) return 'DONE_LOCALLY';
  if (dropped) return 'DROPPED';
  return holds ? 'HELD' : 'PENDING';
}
