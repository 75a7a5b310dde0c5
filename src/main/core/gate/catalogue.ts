import type { Service } from '../../../shared/commerce.ts';
import { messageOf } from '../../../shared/errors.ts';
import type { Network } from '../../../shared/networks.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Queries } from '../ledger/queries.ts';
import type { ApprovedService } from '../ledger/records.ts';
import type { OpenNetwork } from './payment-network.ts';

/** Gives the queries that an edited row cannot mislead, where the network's money is real. */
export type TrustedRead = (network: Network) => Queries;

export async function listApproved(ledger: Ledger, network: Network, urlStart?: string): Promise<Service[]> {
  const approvals = await ledger.lists.services(urlStart);
  return approvals.filter((approval) => approval.network === network).map(serviceFrom);
}

export function serviceFrom(approval: ApprovedService): Service {
  return {
    id: approval.service_id,
    network: approval.network,
    description: approval.description,
    payTo: approval.pay_to,
    otherPayees: approval.other_payees,
    maxAmount: approval.max_amount,
    inputSchema: approval.input_schema,
    endpoint: { url: approval.url, method: approval.method, allowPrivate: approval.allow_private },
  };
}

/** `urlStart` spares the reading of approved services that are elsewhere. */
export async function servicesOn(
  { ledger, openNetwork }: { ledger: Ledger; openNetwork: OpenNetwork },
  network: Network,
  urlStart?: string,
) {
  const approved = await listApproved(ledger, network, urlStart);
  try {
    return { builtIn: (await openNetwork(network)).builtIn, approved, problem: null };
  } catch (error) {
    const none: readonly Service[] = [];
    return { builtIn: none, approved, problem: messageOf(error) };
  }
}
