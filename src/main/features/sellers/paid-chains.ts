// Which chains each seller has been paid on. A seller knows a buyer by the address that paid, and each chain has its own.
import type { Network } from '../../../shared/networks.ts';
import type { Projection } from '../../core/ledger/projection.ts';
import { hostOf } from '../../core/ledger/url-pattern.ts';

const MOST_SELLERS = 1000;

/** A purchase records a URL or a service, and not both. */
export const sellerKey = (
  network: Network,
  { url, service_id }: { url: string | null; service_id?: string },
) => (url === null ? `${network}/service/${service_id}` : `${network}/host/${hostOf(url)}`);

/** For each seller, the latest chain first. It changes only when a seller is paid on another chain than last time. */
export const paidChainsProjection: Projection<Record<string, string[]>, never> = {
  name: 'paid_chains',
  scope: 'global',
  isAdvisory: true,
  entries: {},
  follows: ['AUTHORIZING'],
  initial: {},
  reduce(sellers, _change, { purchase }) {
    if (!purchase?.chain) return sellers;
    const key = sellerKey(purchase.network, purchase);
    const chains = sellers[key] ?? [];
    if (chains[0] === purchase.chain) return sellers;
    const others = Object.entries(sellers).filter(([other]) => other !== key);
    return Object.fromEntries([
      ...others.slice(1 - MOST_SELLERS),
      [key, [...new Set([purchase.chain, ...chains])]],
    ]);
  },
};
