import { formatUsdc } from '../../../shared/amount.ts';
import { Meter, Stat, Usdc } from '../../ui/figures.tsx';

interface SpendingStatsProps {
  cap: string;
  /** Names the cap, since another limit may leave less. */
  availableLabel: string;
  available: string;
  settled: string;
  held: string;
  refusals: number;
  settledNote: string;
}

/** The four figures of a cap: a session's, or a whole wallet's. */
export function SpendingStats(props: SpendingStatsProps) {
  const { cap, availableLabel, available, settled, held, settledNote, refusals } = props;
  const ofCap = (
    <>
      <Meter cap={cap} settled={settled} held={held} />
      Of {formatUsdc(cap)} USDC
    </>
  );
  return (
    <div className="stats">
      <Stat label={availableLabel} note={ofCap}>
        <Usdc atomic={available} />
      </Stat>
      <Stat label="Held" note="Until the outcome is known">
        <Usdc atomic={held} />
      </Stat>
      <Stat label="Spent" note={settledNote}>
        <Usdc atomic={settled} />
      </Stat>
      <Stat label="Refusals" note="Purchases refused so far">
        {refusals.toLocaleString()}
      </Stat>
    </div>
  );
}
