// Ten tasks and money for five. The script only reads replies: the warning that it acts on is the real forecast.
import { formatUsdc } from '../../../../shared/amount.ts';
import type { Reply } from '../../../../shared/reply.ts';
import type { Runway } from '../../../../shared/runway.ts';
import type { Task } from '../../runway/progress.ts';
import { runwayView } from '../../runway/views.ts';
import { scripted, buyFor } from './demo-scripts.ts';

const TASKS: Task[] = Array.from({ length: 10 }, (_unused, index) => ({
  id: `item-${String(index + 1).padStart(2, '0')}`,
  type: 'summary',
  text: `Report ${index + 1}. Each summary has a price. Runway warns before the money runs out. An excerpt leaves this sentence out.`,
  allow_local: true,
}));

export const runwayDemo = {
  network: 'sandbox' as const,
  task: 'Summarise ten reports within the budget, and change course if Runway warns that it will not last.',
  task_list: TASKS,
  model: scripted(function* () {
    const [, plan] = yield [
      { name: 'list_services', args: {} },
      { name: 'get_runway', args: {} },
    ];
    const tasks = runwayView.safeParse(plan?.data).data?.task_list ?? [];
    const todo = tasks.filter(({ status }) => status === 'PENDING');

    let latest = plan;
    while (todo.length > 0 && latest?.ok && mayPay(latest.runway)) {
      // One at a time until there is a forecast to go by.
      const batch = todo.slice(0, latest.runway?.state === 'UNKNOWN' ? 1 : todo.length);
      const replies: Reply[] = yield batch.map(({ text }) => buyFor('summary', text));
      todo.splice(0, batch.length, ...batch.filter((_task, index) => !replies[index]?.ok));
      latest = replies.at(-1);
    }
    const warning = warningIn(latest?.runway);
    if (todo.length > 0) yield todo.map(({ text }) => ({ name: 'summarize_local', args: { text } }));

    const [last] = yield [buyFor('overpriced', 'A finished plan does not lift the per-call cap.')];
    const { settled = '0', available = '0' } = last?.budget ?? {};
    return (
      `${warning}Tasks done: ${last?.runway?.tasksCompleted ?? 0} of ${tasks.length}. Made locally for free: ${todo.length}. ` +
      `It spent ${formatUsdc(settled)} USDC, and ${formatUsdc(available)} is left.`
    );
  }),
};

function mayPay(runway: Runway | undefined): boolean {
  return runway?.state !== 'SHORTFALL' && runway?.nextTask?.route !== 'local';
}

function warningIn(runway: Runway | undefined): string {
  if (runway?.state !== 'SHORTFALL' || !runway.projected) return '';
  const [needed, left] = [formatUsdc(runway.projected.p90), formatUsdc(runway.remaining)];
  return `Runway warned of a shortfall: ${needed} USDC projected for ${runway.tasksRemaining} tasks, against ${left} left.\n`;
}
