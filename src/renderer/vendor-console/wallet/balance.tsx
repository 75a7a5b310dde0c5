import { formatSol } from '../../../shared/amount.ts';
import { Stat, Usdc } from '../../ui/figures.tsx';
import type { Status } from '../shop.tsx';

export function Balance({ balances }: Pick<Status, 'balances'>) {
  if (!balances.known)
    return (
      <Stat label="Balance" note={balances.reason}>
        Unknown
      </Stat>
    );
  const sol = `${formatSol(balances.native)} SOL for fees`;
  return (
    <Stat label="Balance" note={balances.usdc === null ? `No USDC account, and ${sol}` : `With ${sol}`}>
      {balances.usdc === null ? 'None' : <Usdc atomic={balances.usdc} />}
    </Stat>
  );
}
