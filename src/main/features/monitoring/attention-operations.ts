// Needs you: all that waits for the operator.
import { z } from 'zod';
import { timeOrNull, timeText } from '../../../shared/fields.ts';
import { PUBLIC_NETWORKS, publicNetworkName } from '../../../shared/networks.ts';
import { noticeView } from '../../../shared/notices.ts';
import { ok, refused } from '../../../shared/reply.ts';
import type { Gate } from '../../core/gate/gate.ts';
import type { Reconciler } from '../../core/gate/reconciler.ts';
import { endsByItself } from '../../core/ledger/predicates.ts';
import type { Purchase } from '../../core/ledger/records.ts';
import { operationNeeding } from '../../platform/operations/operation.ts';
import type { Shares } from '../../platform/operations/shares.ts';
import { freezeView, viewFreeze } from '../access/policy-operations.ts';
import { diskNotices } from '../disk/shares.ts';
import { modelNotices } from '../models/problems.ts';
import { refusedSellerNotices } from '../sellers/refused-sellers.ts';
import { attemptView, viewAttempt } from '../spending/purchase-views.ts';
import { shareNotices } from '../stoppages/share-notices.ts';
import type { Stoppages } from '../stoppages/stoppages.ts';
import { stoppageView } from '../stoppages/views.ts';
import { nodeProblemView } from '../wallets/node-problems.ts';
import type { OutflowWatch } from '../wallets/outflow-watch.ts';
import type { BuyerTransfers } from '../wallets/transfers.ts';
import { webhookNotices, type WebhookParts } from '../webhooks/operations.ts';

interface Needs extends WebhookParts {
  shares: Shares;
  stoppages: Stoppages;
  gate: Gate;
  reconciler: Reconciler;
  transfers: BuyerTransfers;
  outflows: OutflowWatch;
}

const operation = operationNeeding<Needs>();

/** Every feature that has notices. Each is counted, listed and alerted on from here. */
const NOTICE_SOURCES = [refusedSellerNotices, modelNotices, webhookNotices, diskNotices, shareNotices];

const MOST_LISTED = 200;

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

export const attentionView = z.object({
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
});

export const attentionOperations = [
  operation({
    name: 'get_attention',
    description:
      'Gives all that needs the operator: a freeze, a locked wallet, whatever is stopping an agent, trouble with a node, suspended agents, approvals, open holds and purchases paid but not delivered.',
    roles: ['operator'],
    effect: 'read',
    command: 'inbox',
    input: z.strictObject({}),
    output: attentionView,
    async run(_input, parts) {
      const { ledger, gate, reconciler, keyring, outflows } = parts;
      const [stoppages, notices, unresolved, undelivered, suspended] = await Promise.all([
        parts.stoppages.list(),
        Promise.all(NOTICE_SOURCES.map((source) => source(parts))).then((lists) => lists.flat()),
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
