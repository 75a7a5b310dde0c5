import { formatUsdc } from '../../../shared/amount.ts';
import { count } from '../../../shared/words.ts';
import { type Column, Table } from '../../ui/table.tsx';
import { Folded } from '../../ui/scroller.tsx';
import type { RunwayChart } from './words.ts';

type BurnDown = RunwayChart['burn_down'];

const MOST_MARKED_STEPS = 40;

const CAUSES: Record<BurnDown['steps'][number]['cause'], string> = {
  start: 'Start',
  paid: 'Paid',
  held: 'Held',
  unpaid: 'Not paid',
  local: 'Done for free',
  cap: 'Cap changed',
};

const signedUsdc = (atomic: string) =>
  atomic.startsWith('-') ? `−${formatUsdc(atomic.slice(1))}` : formatUsdc(atomic);

interface Row {
  index: number;
  step: string;
  p50: string;
  p90: string;
}

const COLUMNS: Column<Row>[] = [
  { title: 'Step', kind: 'wide', cell: ({ step }) => step },
  {
    title: 'USDC left',
    kind: 'number',
    cell: ({ p50, p90 }) => (p50 === p90 ? signedUsdc(p50) : `${signedUsdc(p50)} to ${signedUsdc(p90)}`),
  },
];

function rowsOf({ steps, projection }: BurnDown): { past: Row[]; ahead: Row[] } {
  // Without a list nothing is planned, so the line ends where the money would.
  const firstUnpaid = projection.findIndex(({ task_id, p50 }) => task_id === null && BigInt(p50) < 0n);
  return {
    past: steps.map(({ cause, task_id, remaining }, index) => ({
      index,
      step: task_id ? `${CAUSES[cause]}: ${task_id}` : CAUSES[cause],
      p50: remaining,
      p90: remaining,
    })),
    ahead: projection
      .slice(0, firstUnpaid < 0 ? undefined : firstUnpaid)
      .map(({ task_id, p50, p90 }, index) => ({
        index: steps.length + index,
        step: `Expected: ${task_id ?? 'purchase'}`,
        p50,
        p90,
      })),
  };
}

/** What remained after each step, and the p50 to p90 band ahead. Floats only place the marks: every figure is exact. */
export function BurnDownChart({ burnDown }: { burnDown: BurnDown }) {
  const { past, ahead } = rowsOf(burnDown);
  const [rows, now] = [[...past, ...ahead], past.at(-1)];
  const last = rows.at(-1);
  if (!now || !last || rows.length < 2) return null;

  const highest = past
    .map(({ p50 }) => p50)
    .reduce((one, other) => (BigInt(one) > BigInt(other) ? one : other));
  const [top, bottom] = [Number(highest) || 1, Math.min(0, Number(last.p90))];
  const x = ({ index }: Row) => (100 * index) / last.index;
  const y = (atomic: string) => (100 * (top - Number(atomic))) / (top - bottom);
  const line = (through: Row[], at: 'p50' | 'p90') =>
    through.map((row) => `${x(row)},${y(row[at])}`).join(' ');
  const forecast = [now, ...ahead];
  const basis = burnDown.projection_basis === 'estimate' ? 'Estimate' : 'Forecast';
  // Two labels need a line's height between them.
  const ticks = [highest, ...(y('0') > 12 ? ['0'] : []), ...(y('0') < 88 ? [last.p90] : [])];
  const summary =
    `Burn-down: ${formatUsdc(now.p50)} USDC is left now.` +
    (ahead.length > 0
      ? ` After ${count(ahead.length, 'more step')}, ${signedUsdc(last.p50)} at p50 and ${signedUsdc(last.p90)} at p90.`
      : '');

  return (
    <div className="burn-down">
      <div className="plot">
        <svg role="img" aria-label={summary}>
          {bottom < 0 && (
            <rect className="overdrawn" y={`${y('0')}%`} width="100%" height={`${100 - y('0')}%`} />
          )}
          {[...new Set(ticks)].map((tick) => (
            <g key={tick} className={tick === '0' ? 'tick zero' : 'tick'}>
              <line x2="100%" y1={`${y(tick)}%`} y2={`${y(tick)}%`} />
              <text x={-8} y={`${y(tick)}%`}>
                {signedUsdc(tick)}
              </text>
            </g>
          ))}
          <svg aria-hidden viewBox="0 0 100 100" preserveAspectRatio="none">
            <polygon
              className="band"
              points={`${line(forecast, 'p50')} ${line(forecast.toReversed(), 'p90')}`}
            />
            <polyline className="ahead" points={line(forecast, 'p50')} />
            <polyline className="ahead" points={line(forecast, 'p90')} />
            <polyline className="past" points={line(past, 'p50')} />
          </svg>
          {(past.length > MOST_MARKED_STEPS ? [now] : past).map((row) => (
            <rect key={row.index} className="mark" x={`${x(row)}%`} y={`${y(row.p50)}%`} width={7} height={7}>
              <title>{`${row.step}: ${formatUsdc(row.p50)} USDC left`}</title>
            </rect>
          ))}
        </svg>
      </div>
      <div className="row legend muted">
        <span className="past">USDC left after each {burnDown.truncated && 'recent '}step</span>
        {ahead.length > 0 && <span className="ahead">{basis}, from typical (p50) to high (p90) prices</span>}
      </div>
      <Folded summary="The chart as a table" label="Burn-down">
        <Table label="Steps" columns={COLUMNS} rows={rows} keyOf={({ index }) => index} />
      </Folded>
    </div>
  );
}
