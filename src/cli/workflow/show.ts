import type { z } from 'zod';
import type { priceView, RunView } from '../../main/features/automation/workflows/views.ts';
import { formatUsdc } from '../../shared/amount.ts';
import { outlineOf, tableOf } from '../terminal.ts';

const MOST_OUTPUT_LINES = 60;
const COUNTS = ['done', 'fallback', 'skipped', 'failed', 'pending'] as const;

const usdcOrUnknown = (amount: string | null) => (amount === null ? '?' : formatUsdc(amount));

export function priceLines({
  steps,
  total,
  is_complete,
  session_cap,
  network,
  warnings,
}: z.infer<typeof priceView>) {
  const rows = steps.map(({ id, tool, calls, unit_amount, amount }) => [
    id,
    tool,
    String(calls ?? '?'),
    usdcOrUnknown(unit_amount),
    usdcOrUnknown(amount),
  ]);
  return [
    ...tableOf([['Step', 'Tool', 'Calls', 'Each', 'At most'], ...rows]),
    '',
    `At most ${formatUsdc(total)} USDC on ${network}${is_complete ? '' : ', and what the steps with "?" cost'}. ` +
      `The budget is ${formatUsdc(session_cap)}. Nothing was paid.`,
    ...warnings.map((warning) => `Note: ${warning}`),
  ];
}

export function progressLine({ status, message, steps, budget }: RunView): string {
  if (status === 'waiting') return `  Waiting. ${message}`;
  const step = steps.findLast(({ total }) => total !== null);
  if (!step) return '  Waiting for its turn.';
  const ended = step.done + step.fallback + step.skipped + step.failed;
  return `  ${step.id}: ${ended} of ${step.total} (${formatUsdc(budget.settled)} USDC spent)`;
}

function outputLines(name: string, value: unknown): string[] {
  const lines = typeof value === 'string' ? value.split('\n') : outlineOf(value, new Set());
  return [name, ...lines.map((line) => `  ${line}`), ''];
}

export function runLines({ run_id, status, steps, outputs, budget }: RunView): string[] {
  const rows = steps.map((step) => [
    step.id,
    String(step.total ?? '-'),
    ...COUNTS.map((count) => String(step[count])),
  ]);
  const shown = Object.entries(outputs ?? {}).flatMap(([name, value]) => outputLines(name, value));
  return [
    ...tableOf([['Step', 'Items', 'Done', 'Fallback', 'Skipped', 'Failed', 'Pending'], ...rows]),
    '',
    ...shown.slice(0, MOST_OUTPUT_LINES),
    ...(shown.length > MOST_OUTPUT_LINES ? ['(--json or --out gives the rest)', ''] : []),
    `Run ${run_id}: ${status}. USDC: ${formatUsdc(budget.settled)} settled, ${formatUsdc(budget.held)} held, ${formatUsdc(budget.spendable)} left.`,
  ];
}
