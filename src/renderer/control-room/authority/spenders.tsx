import { useOperation } from '../../client/operations.ts';
import { Usdc } from '../../ui/figures.tsx';
import { Notice } from '../../ui/notice.tsx';
import { NETWORK_NAMES } from '../../ui/words.ts';

const MOST_LISTED = 50;

/** Shown before agents are let spend again: only the operator can notice a revocation that an older copy has undone. */
export function Spenders() {
  const { data, error } = useOperation('list_spenders', {});
  if (error)
    return <Notice tone="warning">Who may spend is unknown, because the ledger could not be checked.</Notice>;
  if (!data) return <Notice>Checking the journal for who may spend…</Notice>;
  const { frozen, agents } = data;
  if (agents.length === 0) return <Notice>No agent may spend test or real money.</Notice>;
  return (
    <Notice title={`These agents may spend test or real money${frozen ? ' once the freeze is lifted' : ''}`}>
      <ul aria-label="Who may spend">
        {agents.slice(0, MOST_LISTED).map(({ name, networks, budget }) => (
          <li key={name}>
            <b>{name}</b>:{' '}
            {networks
              .map((network) => NETWORK_NAMES[network])
              .join(' and ')
              .toLowerCase()}
            {budget !== null && (
              <>
                , with a budget of <Usdc atomic={budget} />
              </>
            )}
          </li>
        ))}
        {agents.length > MOST_LISTED && <li>And {agents.length - MOST_LISTED} more.</li>}
      </ul>
      So can their sub-agents. If one that you revoked is listed, the ledger may have been replaced by an
      older copy. Cancel, and revoke it again.
    </Notice>
  );
}
