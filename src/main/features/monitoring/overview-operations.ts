// What the operator asks first: how much is left, who is spending it, and what needs me.
import { z } from 'zod';
import { amount } from '../../../shared/amount.ts';
import { MAX_PAGE, timeOrNull, timeText } from '../../../shared/fields.ts';
import { networkName, NETWORKS, PUBLIC_NETWORKS, publicNetworkName } from '../../../shared/networks.ts';
import { noticeView } from '../../../shared/notices.ts';
import { ok, refused } from '../../../shared/reply.ts';
import type { Keyring } from '../../core/custody/keyring.ts';
import { freezeView, viewFreeze } from '../access/policy-operations.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import type { Account, Purchase } from '../../core/ledger/records.ts';
import { operationNeeding } from '../../platform/operations/operation.ts';
import type { Reconciler } from '../../core/gate/reconciler.ts';
import { endsByItself } from '../../core/ledger/predicates.ts';
import { attemptView, viewAttempt } from '../spending/purchase-views.ts';
import { nodeProblemView } from '../wallets/node-problems.ts';
import type { OutflowWatch } from '../wallets/outflow-watch.ts';
import { sessionView, viewSession } from '../spending/session-views.ts';
import type { AccountState } from '../../core/ledger/inputs.ts';
import { walletAccount } from '../../core/ledger/keys.ts';
import type { BuyerTransfers } from '../wallets/transfers.ts';
import type { Stoppages } from '../stoppages/stoppages.ts';
import { stoppageView } from '../stoppages/views.ts';
import { type NoticeParts, noticesOf } from './notice-sources.ts';

const operation = operationNeeding<
  NoticeParts & {
    stoppages: Stoppages;
    ledger: Ledger;
    gate: { isInFlight(attemptId: string): boolean };
    reconciler: Reconciler;
    transfers: BuyerTransfers;
    keyring: Keyring;
    outflows: OutflowWatch;
  }
>();

const MOST_SPENDERS = 20;
const MOST_LISTED = 200;
const SEASONED_PURCHASES = 30;

const spendingView = z.object({
  daily_cap: amount,
  available: amount.describe('What the 24-hour cap still allows'),
  held: amount,
  settled_today: amount.describe('In the last 24 hours'),
  settled: amount.describe('Ever'),
  purchases: z.int(),
  refusals: z.int(),
});

function viewSpending({ totals, limits }: AccountState): z.input<typeof spendingView> {
  const { cap: daily_cap = 0n, used = 0n } = limits.find(({ period }) => period === 'day') ?? {};
  const available = used < daily_cap ? daily_cap - used : 0n;
  return spendingView.encode({ ...totals, daily_cap, available, settled_today: used - totals.held });
}

const holdView = attemptView.extend({
  why_open: z.string(),
  can_end_at: z.iso
    .datetime()
    .nullable()
    .describe('About when its absence can be proven; null if the chain cannot say'),
  checked_at: z.iso.datetime().nullable(),
});

function viewHold(hold: Purchase, reconciler: Reconciler): z.input<typeof holdView> {
  const finding = reconciler.findingOn(hold.id);
  const msLeft = finding?.msLeft ?? null;
  const provableAt = finding && msLeft !== null ? finding.checkedAt + msLeft : hold.expires_at;
  return {
    ...viewAttempt(hold),
    why_open: finding?.reason ?? hold.reason ?? 'The payment was under way, and has not been looked for yet.',
    can_end_at: timeOrNull(provableAt),
    checked_at: finding ? timeText(finding.checkedAt) : null,
  };
}

export const overviewOperations = [
  operation({
    name: 'get_overview',
    description:
      "Gives a network's spending against its 24-hour caps, by wallet and by agent, and its latest session.",
    roles: ['operator'],
    effect: 'read',
    command: 'status [network]',
    input: z.strictObject({ network: networkName.default('sandbox') }),
    output: z.object({
      network: networkName,
      ...spendingView.shape,
      agents: z
        .array(z.object({ agent_id: z.string(), ...spendingView.shape, spendable: amount }))
        .describe('The biggest spenders, each with its descendants'),
      latest_session: sessionView.nullable(),
    }),
    async run({ network }, { ledger }) {
      // A root's totals include its children's, which may outnumber the roots by far.
      const spenders = await ledger.rootsAmong(await ledger.lists.accounts('agent', network, MAX_PAGE));
      const [latest] = await ledger.lists.sessions({ network }, { before: undefined, limit: 1 });
      const ofWallet = await ledger.accountState(walletAccount(network));
      const agents = spenders.slice(0, MOST_SPENDERS).map((state) => ({
        agent_id: state.account.name,
        // An agent with a budget has no 24-hour cap but the wallet's.
        ...viewSpending({ ...state, limits: [...state.limits, ...ofWallet.limits] }),
        spendable: state.spendable.toString(),
        settled_today: state.settled_today.toString(),
      }));
      const latest_session = latest ? viewSession(await ledger.sessionState(latest.id)) : null;
      return ok({ network, ...viewSpending(ofWallet), agents, latest_session });
    },
  }),

  operation({
    name: 'get_first_steps',
    description:
      'Says how far a new operator has got: a first purchase, an agent of their own, and its first purchase.',
    roles: ['operator'],
    effect: 'read',
    input: z.strictObject({}),
    output: z.object({
      is_new: z
        .boolean()
        .describe(`Until such an agent has paid, or ${SEASONED_PURCHASES} purchases are made`),
      last_network: networkName.nullable().describe('That of the newest session'),
      has_paid: z.boolean().describe('Whether a seller was paid on the local network'),
      agent: z.string().nullable(),
      is_connected: z.boolean(),
      agent_has_paid: z.boolean(),
    }),
    async run(_input, { ledger }) {
      const newest = async (agent_id?: string) =>
        (await ledger.lists.sessions({ agent_id }, { before: undefined, limit: 1 }))[0];
      const listed = await ledger.lists.agents(
        { kind: 'external' },
        { before: undefined, limit: MOST_SPENDERS },
      );
      const agents = listed.filter(({ revoked_at, parent }) => revoked_at === null && parent === null);
      const connected = (await Promise.all(agents.map(({ name }) => newest(name)))).find(Boolean);
      const last_network = (await newest())?.network ?? null;
      async function paidBy(accounts: Account[]): Promise<number> {
        return (await ledger.accountStates(accounts)).reduce((sum, { totals }) => sum + totals.purchases, 0);
      }
      const purchases = await paidBy(NETWORKS.map(walletAccount));
      const agentAccounts = NETWORKS.flatMap((network) =>
        listed.map(({ name }): Account => ({ kind: 'agent', network, name })),
      );
      const agent_has_paid = (await paidBy(agentAccounts)) > 0;
      const { totals: local } = await ledger.accountState(walletAccount('local'));
      return ok({
        is_new: !agent_has_paid && purchases < SEASONED_PURCHASES,
        last_network,
        has_paid: local.purchases > local.model_calls,
        agent: connected?.agent_id ?? agents[0]?.name ?? null,
        is_connected: connected !== undefined,
        agent_has_paid,
      });
    },
  }),

  operation({
    name: 'get_attention',
    description:
      'Gives all that needs the operator: a freeze, a locked wallet, whatever is stopping an agent, trouble with a node, suspended agents, approvals, open holds and purchases paid but not delivered.',
    roles: ['operator'],
    effect: 'read',
    command: 'inbox',
    input: z.strictObject({}),
    output: z.object({
      count: z.int().describe(`Each list shows at most ${MOST_LISTED}`),
      freeze: freezeView,
      locked_wallets: z.array(publicNetworkName),
      suspended_agents: z.array(z.string()).describe('Each waits for `agent confirm`, after a restore'),
      node_problems: z.array(nodeProblemView),
      stoppages: z.array(stoppageView).describe('What has stopped an agent and is not yet cured'),
      notices: z.array(noticeView),
      approvals: z.array(attemptView),
      holds: z.array(holdView),
      undelivered: z.array(attemptView),
    }),
    async run(_input, parts) {
      const { ledger, gate, reconciler, keyring, outflows } = parts;
      const [stoppages, notices, unresolved, undelivered, suspended] = await Promise.all([
        parts.stoppages.list(),
        noticesOf(parts),
        ledger.lists.holds(),
        ledger.lists.undelivered(MOST_LISTED),
        ledger.lists.suspended(MOST_LISTED),
      ]);
      const ready = await ledger.readyNetworks();
      const stuck = (await ledger.withoutDemoHolds(unresolved)).filter((hold) => !gate.isInFlight(hold.id));
      const approvals = unresolved.filter(({ code }) => code === 'APPROVAL_PENDING');
      const now = await ledger.now();
      const holds = stuck.filter((hold) => hold.code !== 'APPROVAL_PENDING' && !endsByItself(hold, now));
      const locked_wallets = keyring.isUnlocked()
        ? []
        : PUBLIC_NETWORKS.filter((name) => ready.includes(name));
      const freeze = viewFreeze(await ledger.freezeReasons());
      const node_problems = outflows.problems().filter(({ network }) => ready.includes(network));
      // A locked wallet is counted whether or not it has stopped an agent.
      const stopped = stoppages.filter(({ code }) => code !== 'WALLET_LOCKED');
      const lists = [
        locked_wallets,
        node_problems,
        stopped,
        notices,
        suspended,
        approvals,
        holds,
        undelivered,
      ];
      return ok({
        count: lists.reduce((sum, list) => sum + list.length, freeze ? 1 : 0),
        freeze,
        locked_wallets,
        node_problems,
        stoppages: stoppages.slice(0, MOST_LISTED),
        notices,
        suspended_agents: suspended.map(({ name }) => name),
        approvals: approvals.slice(0, MOST_LISTED).map(viewAttempt),
        holds: holds.slice(0, MOST_LISTED).map((hold) => viewHold(hold, reconciler)),
        undelivered: undelivered.map(viewAttempt),
      });
    },
  }),

  operation({
    name: 'dismiss_stoppage',
    description: 'Takes a stoppage out of the inbox uncured, until its agents have paid for something again.',
    roles: ['operator'],
    effect: 'write',
    command: 'dismiss <id>',
    input: z.strictObject({ id: z.string().max(400).describe('As `governor inbox` gives it') }),
    output: z.object({}),
    run: async ({ id }, { stoppages }) =>
      (await stoppages.dismiss(id))
        ? ok({})
        : refused('UNKNOWN_STOPPAGE', 'Nothing with that id is stopping an agent.'),
  }),

  operation({
    name: 'reconcile',
    description: 'Asks the chain about every open hold now. A running app does this by itself.',
    roles: ['operator'],
    effect: 'write',
    command: 'holds reconcile',
    input: z.strictObject({}),
    output: z.object({ holds: z.array(holdView).describe('Those still open') }),
    async run(_input, { ledger, reconciler, transfers }) {
      await Promise.all([reconciler.pass(), transfers.resolveOpen()]);
      const holds = (await ledger.lists.holds()).slice(0, MOST_LISTED);
      return ok({ holds: holds.map((hold) => viewHold(hold, reconciler)) });
    },
  }),
];
