// What the operator asks first: how much is left, and who is spending it.
import { z } from 'zod';
import { amount } from '../../../shared/amount.ts';
import { MAX_PAGE } from '../../../shared/fields.ts';
import { networkName, NETWORKS } from '../../../shared/networks.ts';
import { ok } from '../../../shared/reply.ts';
import type { AccountState } from '../../core/ledger/inputs.ts';
import { walletAccount } from '../../core/ledger/keys.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import type { Account } from '../../core/ledger/records.ts';
import { operationNeeding } from '../../platform/operations/operation.ts';
import { sessionView, viewSession } from '../spending/session-views.ts';

const operation = operationNeeding<{ ledger: Ledger }>();

const MOST_SPENDERS = 20;
const PURCHASES_WHILE_NEW = 30;

const spendingView = z.object({
  daily_cap: amount,
  available: amount.describe('What the daily cap still allows'),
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

export const overviewOperations = [
  operation({
    name: 'get_overview',
    description:
      "Gives a network's spending against its daily caps, by wallet and by agent, and its latest session.",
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
        // An agent with a budget has no daily cap but the wallet's.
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
        .describe(`Until such an agent has paid, or ${PURCHASES_WHILE_NEW} purchases are made`),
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
        is_new: !agent_has_paid && purchases < PURCHASES_WHILE_NEW,
        last_network,
        has_paid: local.purchases > local.model_calls,
        agent: connected?.agent_id ?? agents[0]?.name ?? null,
        is_connected: connected !== undefined,
        agent_has_paid,
      });
    },
  }),
];
