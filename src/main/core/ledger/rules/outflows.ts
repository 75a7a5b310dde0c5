// Money that the chain shows to have left a wallet, compared with the ledger.
import { UNKNOWN_AGENT } from '../../../../shared/built-in-agents.ts';
import { formatUsdc } from '../../../../shared/amount.ts';
import { chainLabel, type ChainNetwork, type ChainRef } from '../../../../shared/networks.ts';
import { digestOf } from '../../../platform/digest.ts';
import type { Outflow, OutflowScan, WalletRef } from '../inputs.ts';
import { requestKey } from '../keys.ts';
import { policyDigest } from '../predicates.ts';
import { addAgent } from './agents.ts';
import { type Books, type BooksView, settingsOf } from './books.ts';
import { freeze } from './controls.ts';
import { isMemoOf, isOwnMemo, transferIdIn } from './memos.ts';
import { policyOf } from './policy.ts';
import { walletCheckOf } from './wallet-checks.ts';

/** A payment that was signed before a restore can land this long after it, and clocks differ. */
const LANDING_MS = 5 * 60_000;

export const outflowCursorOf = (books: BooksView, of: WalletRef) => walletCheckOf(books, of).cursor;

/**
 * Books each outflow that the ledger does not count, and freezes spending unless a restore explains them all.
 * Gives false if another process has checked this stretch first.
 */
export function recordOutflows(books: Books, scan: OutflowScan): boolean {
  const { network, chain, wallet, agents } = scan;
  const on = { network, chain };
  if (scan.from !== outflowCursorOf(books, scan)) return false;
  if (scan.from === scan.to) return true;

  for (const outflow of scan.outflows) correctReceipt(books, outflow);

  const restoredAt = settingsOf(books).restored_at ?? -Infinity;
  const unexplained: Outflow[] = [];
  for (const outflow of scan.outflows.filter(({ paymentId }) => !isCounted(books, paymentId))) {
    const { id: receipt, amount, payTo: pay_to } = outflow;
    const isRebuilt = rebuild(books, on, outflow, agents);
    if (!isRebuilt) books.record({ kind: 'UNKNOWN_OUTFLOW', data: { ...on, receipt, amount, pay_to } });
    if (!isRebuilt || timeOfPayment(books, outflow) > restoredAt + LANDING_MS) unexplained.push(outflow);
  }

  if (unexplained[0]) {
    const total = formatUsdc(unexplained.reduce((sum, { amount }) => sum + amount, 0n));
    const reason = `${total} USDC left the ${chainLabel(on)} wallet that this ledger does not know of, first in transaction ${unexplained[0].id}. Either the ledger is an old copy, or someone else has the key.`;
    freeze(books, 'unknown_outflow', reason);
  }
  if (scan.historyMissing) {
    const reason = `The ${chainLabel(on)} node no longer has all of the wallet's history since it was last checked, so money could have left unseen. Check the balance, then lift the freeze.`;
    freeze(books, 'unknown_outflow', reason);
  }
  books.record({ kind: 'OUTFLOWS_CHECKED', data: { ...on, wallet, cursor: scan.to } });
  return true;
}

/** Those of the memos that Governor wrote, and that name no transfer and no rebuilt purchase. */
export function unplacedMemos(books: BooksView, network: ChainNetwork, memos: readonly string[]): string[] {
  return memos.filter(
    (memo) =>
      isOwnMemo(books, memo) &&
      !books.get('requests', requestKey.memo(network, memo)) &&
      !books.get('transfers', transferIdIn(memo)),
  );
}

/** The chain's clock may be ahead of ours. */
const timeOfPayment = ({ now }: BooksView, { at }: Outflow) => Math.min(at ?? now, now);

function isCounted(books: BooksView, paymentId: string): boolean {
  const id = books.get('payments', paymentId)?.owner_id;
  const owner = id === undefined ? undefined : (books.get('purchases', id) ?? books.get('transfers', id));
  return owner !== undefined && owner.status !== 'RELEASED';
}

/** A purchase may settle before its block is final, and a reorg can then move its payment to another transaction. */
function correctReceipt(books: Books, { id: receipt, paymentId, amount }: Outflow): void {
  const id = books.get('payments', paymentId)?.owner_id;
  const purchase = id === undefined ? undefined : books.get('purchases', id);
  if (purchase?.status !== 'SETTLED' || purchase.amount !== amount) return;
  if (purchase.receipt !== null && purchase.receipt !== receipt)
    books.record({ kind: 'RECEIPT_CHANGED', data: { attempt_id: purchase.id, receipt } }, purchase);
}

/**
 * Records the purchase or withdrawal that an outflow was, if its memo shows that Governor made it. A released purchase
 * may have the same payment id, since a retry that the ledger has lost keeps the nonce.
 */
function rebuild(
  books: Books,
  { network, chain }: ChainRef,
  outflow: Outflow,
  agents: readonly string[],
): boolean {
  const { id: receipt, paymentId, amount, payTo, memo } = outflow;
  if (memo === null || !isOwnMemo(books, memo)) return false;
  const found = { chain, amount, receipt, payment_id: paymentId, paid_at: timeOfPayment(books, outflow) };

  if (outflow.isTransfer) {
    const transfer_id = transferIdIn(memo);
    if (payTo === null || books.get('transfers', transfer_id)) return false;
    books.record({ kind: 'TRANSFER_REBUILT', data: { transfer_id, network, destination: payTo, ...found } });
    return true;
  }
  const agent_id = agents.find((name) => isMemoOf(books, memo, name)) ?? UNKNOWN_AGENT;
  const data = { attempt_id: digestOf(paymentId).slice(0, 32), pay_to: payTo, memo, ...found };
  books.record({ kind: 'PURCHASE_REBUILT', data }, sessionOfRebuilt(books, network, agent_id));
  return true;
}

/** One for each agent and network. It is finished at once, so nothing can be bought in it. */
function sessionOfRebuilt(books: Books, network: ChainNetwork, agent_id: string) {
  const agent =
    books.get('agents', agent_id) ??
    addAgent(books, { name: agent_id, kind: 'built_in', token_digest: null, grant: { networks: [] } });
  // The agent's token is in the name so that no other agent can take it first.
  const session_id = `rebuilt-${digestOf(`${agent.token_digest} ${agent_id} ${network}`).slice(0, 12)}`;
  const subject = { agent_id, session_id };
  if (books.get('sessions', session_id)) return subject;
  const policy_digest = policyDigest(policyOf(books, network));
  const terms = { runner: 'restore', session_cap: 0n, per_call_cap: null, policy_digest };
  const task = 'Payments rebuilt from the chain';
  books.record({ kind: 'SESSION_CREATED', data: { network, task, ...terms } }, subject);
  books.record({ kind: 'SESSION_FINISHED', data: { status: 'COMPLETED', answer: null } }, subject);
  return subject;
}
