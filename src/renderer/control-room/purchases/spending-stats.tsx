import { formatUsdc } from '../../../shared/amount.ts';
import { Meter, Stat, Usdc } from '../../ui/figures.tsx';

interface SpendingStatsProps {
  cap: string;
  capName: string;
  available: string;
  settled: string;
  held: string;
  refusals: number;
  settledNote: string;
}

/** The four figures of any budget: a session's, or a whole wallet's. */
export function SpendingStats(props: SpendingStatsProps) {
  const { cap, capName, available, settled, held, settledNote, refusals } = props;
  const ofCap = (
    <>
      <Meter cap={cap} settled={settled} held={held} />
      Of the {formatUsdc(cap)} {capName}
    </>
  );
  return (
    <div className="stats">
      <Stat label="Available" note={ofCap}>
        <Usdc atomic={available} />
      </Stat>
      <Stat label="Held" note="Until the outcome is known">
        <Usdc atomic={held} />
      </Stat>
      <Stat label="Settled" note={settledNote}>
        <Usdc atomic={settled} />
      </Stat>
      <Stat label="Refusals" note="In all. Nothing was signed">
        {refusals.toLocaleString()}
      </Stat>
    </div>
  );
}
