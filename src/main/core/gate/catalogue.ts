import type { Service } from '../../../shared/commerce.ts';
import { messageOf } from '../../../shared/errors.ts';
import type { Network } from '../../../shared/networks.ts';
import type { Ledger, Read } from '../ledger/ledger.ts';
import { serviceKey } from '../ledger/rules/keys.ts';
import type { ApprovedService } from '../ledger/records.ts';
import type { OpenMarket } from './market.ts';

/** Reads the books in a way that an edited row cannot mislead, where the network's money is real. */
export type TrustedRead = (network: Network) => Read;

export async function findApproved(
  read: Read,
  network: Network,
  serviceId: string,
): Promise<Service | undefined> {
  const approval = await read((books) => books.get('services', serviceKey(network, serviceId)));
  return approval && serviceFrom(approval);
}

export async function listApproved(ledger: Ledger, network: Network): Promise<Service[]> {
  const approvals = await ledger.lists.services();
  return approvals.filter((approval) => approval.network === network).map(serviceFrom);
}

export function serviceFrom(approval: ApprovedService): Service {
  return {
    id: approval.service_id,
    network: approval.network,
    description: approval.description,
    payTo: approval.pay_to,
    maxAmount: approval.max_amount,
    inputSchema: approval.input_schema,
    endpoint: { url: approval.url, method: approval.method, allowPrivate: approval.allow_private },
  };
}

export async function servicesOn(
  { ledger, openMarket }: { ledger: Ledger; openMarket: OpenMarket },
  network: Network,
) {
  const approved = await listApproved(ledger, network);
  try {
    return { builtIn: (await openMarket(network)).builtIn, approved, problem: null };
  } catch (error) {
    const none: readonly Service[] = [];
    return { builtIn: none, approved, problem: messageOf(error) };
  }
}
