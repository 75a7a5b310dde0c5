// The buyer's side of a statement, from one state of the ledger.
import { LRUCache } from 'lru-cache';
import type { Service } from '../../../shared/commerce.ts';
import { modelCallOf } from '../../../shared/model-calls.ts';
import { chainOf, type Network } from '../../../shared/networks.ts';
import type { Total } from '../../../shared/statement.ts';
import { changeSchemas } from '../../core/ledger/changes.ts';
import type { Ledger, LedgerSnapshot } from '../../core/ledger/ledger.ts';
import type { Agent } from '../../core/ledger/records.ts';
import { type BookedPurchase, pagesOf } from '../../core/ledger/store.ts';
import {
  addSums,
  type Line,
  lineOfTransfer,
  netOf,
  noSums,
  openWallet,
  ranked,
  type StatementSource,
  type Sums,
  sumsFor,
  totalsOf,
  viewTotal,
} from '../statements/source.ts';
import type { Chains } from '../wallets/chains.ts';
import { walletsOn } from '../wallets/wallets-on.ts';
import { firstSince } from './history/scan.ts';

/** How much of the journal one page covers: a few hundred purchases, so that few outlive a garbage collection. */
const STEP = 768;
const LONGEST_TASK = 300;
const NOTES: Record<string, string> = {
  BOOKED_AS_SPENT: 'Booked as spent, with no word from the chain',
  MODEL_UNCONFIRMED: 'Booked at its hold, as its provider reported no usage',
};

/** Finds the host that a service had when it was bought, since it may have been changed or removed since. */
async function hostsOf({ lists }: LedgerSnapshot, network: Network, builtIn: readonly Service[]) {
  const approvals = new Map<string, { seq: number; host: string | null }[]>();
  for (const { id, endpoint } of builtIn)
    approvals.set(id, [{ seq: 0, host: URL.parse(endpoint?.url ?? '')?.host ?? null }]);
  for await (const page of pagesOf((range) =>
    lists.entries({ session_id: null, kind: 'SERVICE_APPROVED' }, range),
  )) {
    for (const { seq, data } of page) {
      const service = changeSchemas.SERVICE_APPROVED.parse(JSON.parse(data));
      if (service.network !== network) continue;
      const earlier = approvals.get(service.service_id) ?? [];
      approvals.set(service.service_id, [{ seq, host: URL.parse(service.url)?.host || null }, ...earlier]);
    }
  }
  return ({ url, service_id, seq }: BookedPurchase): string => {
    const host = url ? url.split('/', 3)[2] : approvals.get(service_id)?.find((one) => one.seq < seq)?.host;
    return host ?? (service_id === 'unknown' ? 'Not known' : 'Built in');
  };
}

/** Each agent with all its descendants, in the order of the tree, and each tag with the trees whose roots have it. */
async function agentTotals(snapshot: LedgerSnapshot, own: Map<string, Sums>) {
  const agents = new Map<string, Agent>();
  const whole = new Map<string, Sums>();
  for (const [spender, sums] of own) {
    for (let name: string | null = spender; name !== null;) {
      const agent: Agent = agents.get(name) ?? (await snapshot.agent(name));
      agents.set(name, agent);
      addSums(sumsFor(whole, name), sums);
      name = agent.parent;
    }
  }
  const children = Map.groupBy(ranked(whole), ([name]) => agents.get(name)?.parent ?? null);
  const treeUnder = (parent: string | null, depth: number): Total[] =>
    (children.get(parent) ?? []).flatMap(([name, sums]) => [
      { ...viewTotal(name, sums), own: String(netOf(own.get(name) ?? noSums())), parent, depth },
      ...treeUnder(name, depth + 1),
    ]);

  const byTag = new Map<string, Sums>();
  for (const [name, sums] of children.get(null) ?? []) {
    const tags = agents.get(name)?.tags ?? [];
    for (const tag of tags.length > 0 ? new Set(tags) : ['(no tag)']) addSums(sumsFor(byTag, tag), sums);
  }
  return { agent: treeUnder(null, 0), tag: totalsOf(byTag) };
}

async function openChains(chains: Chains, network: Network) {
  if (network === 'sandbox') return { wallets: [], builtIn: [] };
  const wallets = (await walletsOn(chains, network)).map((on) => {
    const node = chains.open(on).then((connection) => connection.node);
    return openWallet(chainOf(on), on.wallet, node);
  });
  // A local network that cannot start is reported with each wallet.
  return { wallets: await Promise.all(wallets), builtIn: await chains.builtInOn(network).catch(() => []) };
}

export async function buyerSource(
  ledger: Ledger,
  chains: Chains,
  network: Network,
): Promise<StatementSource & AsyncDisposable> {
  const { wallets, builtIn } = await openChains(chains, network);
  await using opened = new AsyncDisposableStack();
  const snapshot = opened.adopt(await ledger.snapshot(), (it) => it.close());
  const { lists } = snapshot;
  const [{ seq: head }, hostOf] = await Promise.all([snapshot.head(), hostsOf(snapshot, network, builtIn)]);
  const tasks = new LRUCache<string, string>({ max: 2 * STEP });

  async function linesOf(purchases: BookedPurchase[]): Promise<Line[]> {
    const missing = new Set<string>();
    for (const { session_id } of purchases) if (tasks.get(session_id) === undefined) missing.add(session_id);
    for (const [id, task] of await lists.tasks([...missing], LONGEST_TASK)) tasks.set(id, task);
    return purchases.map((purchase) => {
      const { id, chain, status, session_id, task_id } = purchase;
      const [model, task] = [modelCallOf(purchase), tasks.get(session_id) ?? ''];
      return {
        type: model ? 'model_call' : 'purchase',
        id,
        chain,
        amount: status === 'SETTLED' ? -purchase.amount : 0n,
        held: purchase.max_amount,
        startedAt: purchase.created_at,
        endedAt: purchase.ended_at,
        isPaid: status === 'SETTLED',
        receipt: purchase.receipt,
        counterparty: purchase.pay_to,
        agent: purchase.agent_id,
        sessionId: session_id,
        task: task_id === null ? task : `${task} (${task_id})`,
        seller: model?.provider_id ?? hostOf(purchase),
        item: model?.model ?? purchase.url ?? purchase.service_id,
        note: NOTES[purchase.code] ?? null,
      };
    });
  }

  const source: StatementSource = {
    side: 'buyer',
    network,
    wallets,
    async receiptAfter(chain, at) {
      const range = { after: (await firstSince(snapshot, at, head)) - 1, limit: 200 };
      const later = await lists.purchases({ network, status: 'SETTLED' }, range);
      return (
        later.find((one) => one.chain === chain && one.receipt && one.created_at >= at)?.receipt ?? undefined
      );
    },
    // A hold can last for months, and a restore books old purchases late, so no part of the ledger can be skipped.
    async *payments(since, until) {
      for (let after = 0; after < head; after += STEP) {
        const purchases = await lists.booked(network, { since, until }, { after, before: after + STEP + 1 });
        yield { lines: await linesOf(purchases), share: after / head };
      }
    },
    async transfers(since, until) {
      const lines: Line[] = [];
      if (network === 'sandbox') return lines;
      for await (const page of pagesOf((range) => lists.transfers({ network }, range)))
        lines.push(
          ...page
            .map(lineOfTransfer)
            .filter((one) => one.startedAt < until && (one.endedAt ?? since) >= since),
        );
      for await (const page of pagesOf((range) => lists.refunded(network, range))) {
        for (const [index, line] of (await linesOf(page)).entries()) {
          const { amount, receipt, at } = page[index]?.refund ?? {};
          if (!amount || !receipt || at === undefined || at < since || at >= until) continue;
          lines.push({
            ...line,
            type: 'refund',
            amount: BigInt(amount),
            held: 0n,
            startedAt: at,
            endedAt: at,
            receipt,
          });
        }
      }
      return lines;
    },
    groups: {
      agent: ({ agent }) => agent,
      seller: ({ type, seller }) => (type === 'model_call' ? null : seller),
      model: ({ type, seller, item }) => (type === 'model_call' ? `${seller}/${item}` : null),
    },
    regroup: ({ agent = new Map<string, Sums>() }) => agentTotals(snapshot, agent),
  };
  return Object.assign(opened.move(), source);
}
