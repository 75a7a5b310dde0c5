import { z } from 'zod';
import { GovernorError } from '../../../shared/errors.ts';
import { excerpt } from '../../../shared/excerpt.ts';
import { attemptId, boundedText, identifier, nextPage, pageFields } from '../../../shared/fields.ts';
import { isModelCall } from '../../../shared/model-calls.ts';
import { type Network, networkName } from '../../../shared/networks.ts';
import { ok } from '../../../shared/reply.ts';
import type { Gate, Outcome } from '../../core/gate/gate.ts';
import { type GoodsStore, loadGoods } from '../../core/gate/goods-store.ts';
import type { Reconciler } from '../../core/gate/reconciler.ts';
import { loadOrder } from '../../core/gate/stored-order.ts';
import type { Limits, PurchaseState } from '../../core/ledger/inputs.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { assertOpen, awaitsCaller } from '../../core/ledger/predicates.ts';
import { type AuthorizedCall, operationNeeding } from '../../platform/operations/operation.ts';
import { filePath } from '../../platform/operations/paths.ts';
import { assertMayHoldReport, replaceFile } from '../../platform/storage/replace-file.ts';
import { agentCalling, requireMaySpend, sessionOwner, spenderOf } from '../access/ownership.ts';
import { newSessionName, sessionId } from '../access/session-fields.ts';
import { budgetAndRunway } from '../runway/budget-and-runway.ts';
import { creditExcerpt } from '../runway/tasks.ts';
import { attemptView, purchaseView, replyFor, viewAttempt } from './purchase-views.ts';

const operation = operationNeeding<{
  ledger: Ledger;
  dataDir: string;
  gate: Gate;
  goodsStore: GoodsStore;
  reconciler: Reconciler;
  refunds: { check(network?: Network): Promise<void> };
  ambientLimits: Limits;
}>();

const serviceText = boundedText(12_000);

const orderFields = {
  service_id: identifier.describe('An id from list_services'),
  text: serviceText.optional().describe('The input, for a service that takes text'),
  input: z
    .record(z.string(), z.unknown(), { error: 'must be a JSON object' })
    .optional()
    .describe("The input as a JSON object, following the service's input_schema. Give this or text"),
  idempotency_key: boundedText(200)
    .optional()
    .describe('Names this purchase across all your sessions. A new key buys the same thing again on purpose'),
};
type Order = z.output<z.ZodObject<typeof orderFields>>;

const oneInput = [
  ({ text, input }: Order) => (text === undefined) !== (input === undefined),
  { error: 'give exactly one of text and input' },
] as const;

const gateRequest = (sessionId: string, order: Order, call: AuthorizedCall) => ({
  ...spenderOf(call),
  sessionId,
  serviceId: order.service_id,
  input: order.input ?? { text: order.text },
  idempotencyKey: order.idempotency_key ?? null,
});

const oneAttempt = z.strictObject({ session_id: sessionId, attempt_id: attemptId });

/** A key or an unresolved hold can answer one session with another's attempt, so any of the agent's own is found. */
async function attemptFor(
  ledger: Ledger,
  call: AuthorizedCall,
  named: z.output<typeof oneAttempt>,
): Promise<Outcome> {
  const { purchase, state } = await ledger.purchaseState(
    named.attempt_id,
    named.session_id,
    agentCalling(call),
  );
  return { purchase, state, repeated: false, goods: null };
}

const attemptReply = ({ purchase, state }: PurchaseState) =>
  ok(viewAttempt(purchase), budgetAndRunway(state));

export const gateOperations = [
  operation({
    name: 'purchase_service',
    description:
      'Buys one call of a service, if every cap allows it. Asking again for the same service and input never pays twice: ' +
      'it gives the first result, or says that it is still pending. A refusal signs nothing.',
    roles: ['agent', 'operator'],
    effect: 'spend',
    input: z.strictObject({ session_id: sessionId, ...orderFields }).refine(...oneInput),
    output: purchaseView,
    async run({ session_id, ...order }, { ledger, gate, goodsStore }, call) {
      const outcome = await gate.purchase(gateRequest(session_id, order, call));
      return replyFor(ledger, outcome, goodsStore, call.slot);
    },
  }),

  operation({
    name: 'get_purchase',
    description: 'Gives a purchase as it now stands, with its output if it was delivered. Pays nothing.',
    roles: ['agent', 'operator'],
    effect: 'read',
    input: oneAttempt,
    output: purchaseView,
    run: async (named, { ledger, goodsStore }, call) =>
      replyFor(ledger, await attemptFor(ledger, call, named), goodsStore, call.slot),
  }),

  operation({
    name: 'reconcile_receipt',
    description:
      'Asks the chain now about a pending purchase or a refund, and the seller for goods that were paid for and not delivered. Pays nothing.',
    roles: ['agent', 'operator'],
    effect: 'write',
    command: 'holds recheck <session_id> <attempt_id>',
    input: oneAttempt,
    output: purchaseView,
    async run(named, { ledger, reconciler, refunds, goodsStore }, call) {
      const current = () => attemptFor(ledger, call, named);
      const { purchase: asked } = await current();
      const answer = await reconciler.check(asked);
      if (asked.status === 'SETTLED' && asked.refund === null) await refunds.check(asked.network);
      const outcome = await current();
      const finding = outcome.purchase.status === 'AUTHORIZING' && reconciler.findingOn(named.attempt_id);
      const reason = finding ? finding.reason : (answer ?? outcome.purchase.reason);
      const purchase = { ...outcome.purchase, reason };
      const repeated = purchase.status === 'AUTHORIZING';
      return replyFor(ledger, { ...outcome, purchase, repeated }, goodsStore, call.slot);
    },
  }),

  operation({
    name: 'summarize_local',
    description:
      'Gives the first three sentences of a text, for free. Use it when a paid summary is refused or not needed. ' +
      'It completes the listed task that has this text, if that task may be done locally.',
    roles: ['agent', 'operator'],
    effect: 'write',
    input: z.strictObject({ session_id: sessionId, text: serviceText }),
    output: z.object({
      summary: z.string(),
      method: z.literal('local_excerpt'),
      payment_amount: z.literal('0'),
      completed_task_ids: z.array(z.string()),
    }),
    async run({ session_id, text }, { ledger }, call) {
      const before = await ledger.sessionState(session_id, agentCalling(call));
      assertOpen(before.session);
      const { completed_task_ids, state } = await creditExcerpt(ledger, before, text);
      return ok(
        { summary: excerpt(text), method: 'local_excerpt', payment_amount: '0', completed_task_ids } as const,
        budgetAndRunway(state),
      );
    },
  }),

  operation({
    name: 'list_purchases',
    description: 'Lists purchase attempts across sessions, refusals included, newest first.',
    roles: ['operator'],
    effect: 'read',
    command: 'purchases [network]',
    input: z.strictObject({ network: networkName.optional(), ...pageFields }),
    output: z.object({ attempts: z.array(attemptView), next: z.int().nullable() }),
    async run({ network, before, limit }, { ledger }) {
      const attempts = await ledger.lists.purchases({ network }, { before, limit });
      return ok({ attempts: attempts.map(viewAttempt), next: nextPage(attempts, limit) });
    },
  }),

  operation({
    name: 'pay_service',
    description:
      'Buys one call of a service by hand, in a session of its own, under the same caps as any agent.',
    roles: ['operator'],
    effect: 'spend',
    command: 'service pay <network> <service_id> [text]',
    input: z.strictObject({ network: networkName, ...orderFields }).refine(...oneInput),
    output: purchaseView,
    async run({ network, ...order }, { ledger, gate, goodsStore, ambientLimits }, call) {
      await requireMaySpend(ledger, call, network);
      const [id, task] = [newSessionName('pay-'), `Pay ${order.service_id} by hand`];
      await ledger.startSession(
        { id, ...sessionOwner(call), network, task, runner: 'operator', limits: {}, ambientLimits },
        call.seal,
      );
      try {
        return await replyFor(ledger, await gate.purchase(gateRequest(id, order, call)), goodsStore);
      } finally {
        await ledger.finishSession({ id, status: 'COMPLETED' });
      }
    },
  }),

  operation({
    name: 'get_purchase_input',
    description: 'Gives the whole input of a purchase that was held, such as one that waits for approval.',
    roles: ['operator'],
    effect: 'read',
    command: 'approvals input <attempt_id>',
    input: z.strictObject({ attempt_id: attemptId }),
    output: z.object({ input: z.string().nullable().describe('As JSON. That of a refusal is not kept') }),
    async run({ attempt_id }, { ledger }) {
      const purchase = await ledger.purchase(attempt_id);
      const wasHeld = purchase.order_seq !== null && !isModelCall(purchase);
      return ok({ input: wasHeld ? (await loadOrder(ledger, purchase)).input : null });
    },
  }),

  operation({
    name: 'save_goods',
    description: 'Writes what a purchase delivered to a file, byte for byte.',
    roles: ['operator'],
    effect: 'read',
    command: 'purchase save <attempt_id> <path>',
    input: z.strictObject({ attempt_id: attemptId, path: filePath }),
    output: z.object({ path: z.string() }),
    async run({ attempt_id, path }, { ledger, goodsStore, dataDir }) {
      assertMayHoldReport(dataDir, path);
      const goods = await loadGoods(ledger, await ledger.purchase(attempt_id));
      if (!goods) throw new GovernorError('GOODS_UNAVAILABLE', `Attempt ${attempt_id} has no goods.`);
      await replaceFile(path, await goodsStore.read(goods));
      return ok({ path });
    },
  }),

  operation({
    name: 'decide_approval',
    description:
      'Approves or denies a purchase that is waiting. An approval pays only the quote that was shown: for a service at once, and for an HTTP request when its agent asks again.',
    roles: ['operator'],
    effect: 'spend',
    command: 'approvals decide <attempt_id> <decision>',
    input: z.strictObject({
      attempt_id: attemptId,
      decision: z.enum(['approve', 'deny']),
      note: boundedText(500).optional().describe('With a denial: why, for the agent to read'),
    }),
    output: attemptView,
    async run({ attempt_id, decision, note }, { ledger, gate }, { seal }) {
      if (decision === 'deny') return attemptReply(await ledger.deny({ attemptId: attempt_id, note }, seal));
      const outcome = await gate.approve(attempt_id, seal);
      return awaitsCaller(outcome.purchase) || isModelCall(outcome.purchase)
        ? attemptReply(outcome)
        : replyFor(ledger, outcome);
    },
  }),

  operation({
    name: 'book_hold_as_spent',
    description:
      'Ends a signed hold that the chain cannot speak on, by counting it as spent. A hold can never be booked as free.',
    roles: ['operator'],
    effect: 'write',
    command: 'holds book-as-spent <attempt_id>',
    input: z.strictObject({ attempt_id: attemptId }),
    output: attemptView,
    run: async ({ attempt_id }, { ledger }, { seal }) =>
      attemptReply(await ledger.bookAsSpent(attempt_id, seal)),
  }),

  operation({
    name: 'dismiss_undelivered',
    description:
      'Stops asking the seller, and the operator, about a purchase that was paid and not delivered. The same request then buys anew.',
    roles: ['operator'],
    effect: 'write',
    command: 'holds dismiss <attempt_id>',
    input: z.strictObject({ attempt_id: attemptId }),
    output: attemptView,
    run: async ({ attempt_id }, { ledger }) => attemptReply(await ledger.dismissUndelivered(attempt_id)),
  }),
];
