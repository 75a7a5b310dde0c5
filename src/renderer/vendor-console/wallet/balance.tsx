import { formatUsdc } from '../../../shared/amount.ts';
import { chainOn } from '../../../shared/networks.ts';
import { Stat, Usdc } from '../../ui/figures.tsx';
import type { Status } from '../shop.tsx';

/** The USDC in all of the shop's wallets. */
export function Balance({ status: { network, chains } }: { status: Status }) {
  const known = chains.flatMap(({ balances }) => (balances.known ? BigInt(balances.usdc ?? 0) : []));
  const parts = chains.map(
    ({ chain, balances }) =>
      `${balances.known ? formatUsdc(balances.usdc ?? 0n) : 'Unknown'} on ${chainOn(network, chain).title}`,
  );
  return (
    <Stat label="Balance" note={parts.join(', ')}>
      {known.length < chains.length ? (
        'Unknown'
      ) : (
        <Usdc atomic={String(known.reduce((sum, one) => sum + one, 0n))} />
      )}
    </Stat>
  );
}
