import { formatUsdc } from '../../shared/amount.ts';
import type { Budget } from '../../shared/reply.ts';
import type { Session } from './session.ts';

/** Splits text into lines, and expands tabs. It does not escape control characters. */
export const rowsOf = (text: string) => text.replaceAll('\t', '    ').split(/\r?\n/);

export const spendingOf = ({ settled, held, available }: Budget) =>
  `${formatUsdc(settled)} USDC spent, ${formatUsdc(held)} held, ${formatUsdc(available)} left`;

export function exitSummary(session: Session): string[] {
  const view = session.view();
  if (!view) return [];
  const syncError = session.syncError();
  return [
    `Session ${session.id} is ${view.status}: ${spendingOf(view.budget)}.`,
    ...(syncError
      ? [`That may be out of date, and the app may lack the end of the conversation. ${syncError}`]
      : []),
    ...(view.status === 'OPEN' && session.isResumable
      ? [`To go on with it: governor codex --resume ${session.id}`]
      : []),
  ];
}
