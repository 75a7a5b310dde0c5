import { useEffect, useId, useState, type ReactNode } from 'react';
import { formatUsdc } from '../../shared/amount.ts';

const METER_BLOCKS = 20n;

/** Atomic USDC, shown as people read it. `bare` leaves the unit to a column's title. */
export function Usdc({ atomic, bare }: { atomic: string | bigint; bare?: boolean }) {
  const text = formatUsdc(atomic);
  return (
    <span className="amount" title={`${atomic} atomic USDC`} data-length={text.length}>
      {text}
      {!bare && <span className="unit"> USDC</span>}
    </span>
  );
}

const FORMATS = {
  timeOfDay: { timeStyle: 'medium' },
  dayAndTime: { month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit' },
  day: { dateStyle: 'medium' },
  whole: { dateStyle: 'medium', timeStyle: 'short' },
} as const;
/** Within this, a day's name needs no year. */
const RECENT_MS = 300 * 24 * 3_600_000;

// The first format that a window makes loads the locale's data, so none is made at the start.
const made: Partial<Record<keyof typeof FORMATS, Intl.DateTimeFormat>> = {};

function formatFor(date: Date, isBrief: boolean): keyof typeof FORMATS {
  if (date.toDateString() === new Date().toDateString()) return 'timeOfDay';
  if (!isBrief) return 'whole';
  return Date.now() - date.getTime() < RECENT_MS ? 'dayAndTime' : 'day';
}

function formatTime(date: Date, isBrief: boolean): string {
  const name = formatFor(date, isBrief);
  made[name] ??= new Intl.DateTimeFormat(undefined, { ...FORMATS[name], hourCycle: 'h23' });
  return made[name].format(date);
}

/** In the user's time zone, with the date unless it is today. `brief` is for a past time in a narrow column. */
export function Time({ at, brief = false }: { at: string | number; brief?: boolean }) {
  const date = new Date(at);
  return (
    <time dateTime={date.toISOString()} title={date.toISOString()}>
      {formatTime(date, brief)}
    </time>
  );
}

/** "in 4 min 05 s", counting down. From then on it shows `after`. */
export function Countdown({ to, after }: { to: string; after: string }) {
  const [nowMs, setNowMs] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNowMs(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  const seconds = Math.floor((Date.parse(to) - nowMs) / 1000);
  const left = `in ${Math.floor(seconds / 60)} min ${String(seconds % 60).padStart(2, '0')} s`;
  return <time dateTime={to}>{seconds > 0 ? left : after}</time>;
}

/** One big figure. Put several in a `stats` row. */
export function Stat({ label, note, children }: { label: string; note?: ReactNode; children: ReactNode }) {
  const labelId = useId();
  return (
    <figure className="stat" aria-labelledby={labelId}>
      <figcaption id={labelId}>{label}</figcaption>
      <div className="stat-value">{children}</div>
      {note && <div className="muted">{note}</div>}
    </figure>
  );
}

/** A cap in blocks: settled, then held, then free. Any amount above zero takes a block. */
export function Meter({ cap, settled, held }: { cap: string; settled: string; held: string }) {
  const blocks = (amount: bigint) =>
    cap === '0' ? 0n : (amount * METER_BLOCKS + BigInt(cap) - 1n) / BigInt(cap);
  const settledBlocks = blocks(BigInt(settled));
  const usedBlocks = settledBlocks + blocks(BigInt(held));
  return (
    <span
      className="meter"
      title={`${formatUsdc(settled)} settled and ${formatUsdc(held)} held, of ${formatUsdc(cap)} USDC`}
      aria-hidden
    >
      {Array.from({ length: Number(METER_BLOCKS) }, (_, block) => (
        <i
          key={block}
          className={block < settledBlocks ? 'settled' : block < usedBlocks ? 'held' : undefined}
        />
      ))}
    </span>
  );
}
