// The budget and Runway, as a column beside a wide screen and as two lines under a narrow one.
import chalk from 'chalk';
import { formatUsdc } from '../../../shared/amount.ts';
import type { Budget } from '../../../shared/reply.ts';
import type { Runway } from '../../../shared/runway.ts';
import { safe } from '../../../shared/control-characters.ts';
import type { Session } from '../session.ts';
import { green, grey, orange, plain, red, wrapped } from './text.ts';

const NOT_OPEN = 'The first prompt opens a session, with its budget.';
const RUNWAY_COLOURS = { UNKNOWN: grey, HEALTHY: green, TIGHT: orange, SHORTFALL: red };

/** What is left, then what is held, then what is spent. */
function bar({ session_cap, available, held }: Budget, cells: number): string {
  const cellsOf = (amount: bigint) => Number((amount * BigInt(cells)) / BigInt(session_cap));
  const left = cellsOf(BigInt(available));
  const unspent = cellsOf(BigInt(available) + BigInt(held));
  return orange('█'.repeat(left) + '▒'.repeat(unspent - left)) + grey('░'.repeat(cells - unspent));
}

export function describeRunway({ reason, shortfall, runwayTasks, tasksRemaining }: Runway): string {
  if (reason === 'PLAN_COMPLETE') return 'No task is left.';
  if (shortfall && shortfall !== '0')
    return `${formatUsdc(shortfall)} USDC short, with ${tasksRemaining} to do.`;
  if (runwayTasks === null) return 'Too few purchases to forecast.';
  return `Pays for ${runwayTasks} more${tasksRemaining === null ? '' : `, with ${tasksRemaining} to do`}.`;
}

const stateOf = ({ state }: Runway) => `Runway ${RUNWAY_COLOURS[state](state)}`;

export function budgetColumn(session: Session, width: number): string[] {
  const view = session.view();
  if (!view) return [orange.bold('BUDGET'), '', ...wrapped(grey(NOT_OPEN), width)];
  const { budget, runway } = view;
  const row = (label: string, value: string) => grey(label) + value.padStart(width - label.length);
  return [
    orange.bold('BUDGET'),
    '',
    `${chalk.bold(formatUsdc(budget.spendable))} USDC left`,
    bar(budget, width),
    '',
    row('Spent', formatUsdc(budget.settled)),
    row('Held', formatUsdc(budget.held)),
    row('Session cap', formatUsdc(budget.session_cap)),
    row('Per call', formatUsdc(budget.per_call_cap)),
    row('Purchases', String(view.purchases)),
    row('Refusals', String(view.refusals)),
    '',
    stateOf(runway),
    ...wrapped(grey(describeRunway(runway)), width),
    '',
    ...wrapped(grey(`Agent ${safe(view.agent_id)}`), width),
    ...wrapped(grey('Model tokens are billed apart.'), width),
  ];
}

export function budgetStrip(session: Session): string {
  const view = session.view();
  if (!view) return grey(NOT_OPEN);
  const { budget, runway } = view;
  const [left, spent, held] = [budget.spendable, budget.settled, budget.held].map((amount) =>
    formatUsdc(amount),
  );
  return `${bar(budget, 10)} ${chalk.bold(left)} USDC left ${grey(`· ${spent} spent · ${held} held ·`)} ${stateOf(runway)}`;
}

/** What keeps the session from buying, if anything does. */
export function warningLines(session: Session, width: number): string[] {
  const status = session.view()?.status ?? 'OPEN';
  const warning = session.syncError() ?? (status === 'OPEN' ? null : `The session has ended (${status}).`);
  return warning === null ? [] : wrapped(red(plain(warning)), width);
}
