import { z } from 'zod';
import { amountText } from '../../../shared/amount.ts';
import { forecastSchema } from '../../../shared/runway.ts';
import type { BooksView } from '../../core/ledger/rules/books.ts';
import { type Session, taskSchema } from '../../core/ledger/records.ts';
import { type Observed, routeOf } from '../../core/ledger/rules/runway/forecast.ts';
import type { Progress } from '../../core/ledger/rules/runway/progress.ts';
import { observeIfSound, runwayFacts, runwayFrom } from '../../core/ledger/rules/runway/watch.ts';
import { fullForecast } from './full-forecast.ts';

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
export function viewRunway(
  books: BooksView,
  session: Session,
): z.input<typeof runwayView> & { observed: Observed } {
  const facts = runwayFacts(books, session);
  const observed = observeIfSound(facts) ?? {
    remaining: facts.remaining,
    samples: new Map(),
    tasks: facts.progress === null ? null : [],
  };

  const given = observed.tasks?.length ? books.get('task_lists', session.id)?.tasks : undefined;
  const task_list = (observed.tasks ?? []).map((task, index) => ({
    id: task.id,
    type: task.type,
    text: given?.[index]?.text ?? '',
    allow_local: task.local !== undefined,
    status: statusOf(task),
    route: routeOf(task),
    spent: task.spent ?? '0',
  }));
  return { forecast: fullForecast(observed, runwayFrom(facts)), task_list, observed };
}

function statusOf({
  spent,
  paidElsewhere,
  excerpted,
  holds,
  dropped,
}: Progress): z.input<typeof taskView>['status'] {
  if (spent !== undefined) return 'PAID';
  if (paidElsewhere) return 'PAID_ELSEWHERE';
  if (excerpted) return 'DONE_LOCALLY';
  if (dropped) return 'DROPPED';
  return holds ? 'HELD' : 'PENDING';
}
