// Sends a wallet's own transfers: withdrawals, refunds and the opening of its USDC account.
//
// - A transfer is committed before it is signed, and only the chain ends it.
// - A request that is repeated gets the first transfer, unless that one has failed.
// - A withdrawal with no idempotency key is refused for an hour after the same one was sent.
// - Only one is unresolved at a time, except refunds, which each have their order's key.
// - One that the node did not take is sent again as the same bytes, which can land only once.
import type { Payment, Verdict } from '../../../shared/commerce.ts';
import { GovernorError } from '../../../shared/errors.ts';
import { timeText } from '../../../shared/fields.ts';
import { chainKey, type ChainRef } from '../../../shared/networks.ts';
import { oneAtATime } from '../../../shared/one-at-a-time.ts';
import { isRecent, isSamePurpose, stillUnresolved } from '../../../shared/withdrawal.ts';
import { newId } from '../../platform/ids.ts';
import { repeat, type Repeater } from '../../platform/timing/repeater.ts';
import type { ChainNode, Relay, TransferPlan, WalletKey } from '../chain/family.ts';

type AnyKind = 'refund' | 'usdc' | 'sol' | 'token_account' | 'revocation';

export interface Purpose<Kind = AnyKind> extends ChainRef {
  kind: Kind;
  destination: string;
  amount: bigint;
}

export interface Transfer extends Purpose {
  id: string;
  seq: number;
  status: 'AUTHORIZING' | 'SETTLED' | 'RELEASED';
  receipt: string | null;
  reason: string | null;
  created_at: number;
}

export interface TransferRequest<Kind = AnyKind> {
  purpose: Purpose<Kind>;
  /** The idempotency key. */
  key?: string;
  /** False refuses to pay for opening the recipient's USDC account. */
  mayOpenAccount?: boolean;
  /** Sends it if the wallet cannot pay the fee. */
  relay?: Relay;
  /** The owner's own checks of a new transfer. It throws to refuse. */
  review?: (memo: string) => Promise<Review>;
}

interface Review {
  /** An address that the transfer names, so that it can be found on the chain without the store. */
  reference?: string;
  /** The same transfer, which the chain has and the store has lost. It is recorded, and nothing is sent. */
  earlier?: { payment: Payment; receipt: string } | null;
}

/** One wallet's transfers on one chain. */
export interface TransferStore<Stored extends Transfer, Request extends TransferRequest> {
  open(): Promise<(Stored & { payment: Payment })[]>;
  /** The transfer under an idempotency key that has not failed, or else the id and memo for a new one. */
  under(key: string, purpose: Purpose): Promise<{ id: string; memo: string; live: Stored | undefined }>;
  latestSettled(purpose: Request['purpose']): Promise<Stored | undefined>;
  /** Why nothing may leave the wallet now, such as a freeze. */
  refusal?(): Promise<GovernorError | null>;
  start(id: string, payment: Payment, request: Request): Promise<Stored>;
  /** Changes nothing if the transfer has ended since it was read. */
  record(transfer: Stored, verdict: Verdict): Promise<Stored>;
}

const SHORTEST_PAUSE_MS = 500;
const LONGEST_PAUSE_MS = 5 * 60_000;
/** Another process may leave a transfer open, so the store is read this often even when none is known. */
const IDLE_PAUSE_MS = 30_000;
/** A young transfer is about to land or expire. An old one waits for a better node, and must not use up its quota. */
const PAUSE_PER_AGE = 1 / 5;

export function createTransferService<Stored extends Transfer, Request extends TransferRequest>(
  store: TransferStore<Stored, Request>,
  openWallet: () => Promise<{ node: ChainNode; wallet: string }>,
  now: () => number,
) {
  const serially = oneAtATime();
  /** By `seq`. They are kept only in memory, so that an edited store gets nothing signed or sent. */
  const unsent = new Map<number, { payment: Payment; signature: Uint8Array }>();
  let recovery: Repeater | undefined;

  async function send(walletKey: WalletKey, request: Request): Promise<Stored> {
    const { purpose } = request;
    const isRefund = purpose.kind === 'refund';
    // If no process has run meanwhile, an earlier transfer has had no chance to end.
    if (!isRefund || (await store.under(request.key ?? '', purpose)).live?.status === 'AUTHORIZING')
      await resolveOpen();

    const previous = request.key === undefined ? await store.latestSettled(purpose) : undefined;
    // Requests with no key that follow the same transfer share one, so that of two processes only one sends.
    const { kind, destination, amount } = purpose;
    const key = request.key ?? ['after', previous?.id, chainKey(purpose), kind, destination, amount].join();
    const { id, memo, live } = await store.under(key, purpose);
    if (live && !isSamePurpose(live, purpose)) throw keyConflict();
    if (live) return live;

    const refusal = kind !== 'revocation' && (await store.refusal?.());
    if (refusal) throw refusal;
    const unresolved = !isRefund && (await store.open()).find((one) => one.kind !== 'refund');
    if (unresolved) throw stillUnresolved(unresolved);
    if (previous && isRecent(previous.created_at, now())) throw alreadySent(previous);

    const { node, wallet } = await openWallet();
    if (walletKey.address !== wallet) throw keyMissing(wallet);
    const { reference, earlier } = (await request.review?.(memo)) ?? {};
    const payment =
      earlier?.payment ?? (await node.prepareTransfer(wallet, planOf(request, memo, reference)));
    const transfer = await store.start(id, payment, request);
    try {
      if (earlier) return await record(transfer, { state: 'settled', receipt: earlier.receipt });
      const signature = node.signTransfer(payment, walletKey);
      const sent = await node.sendTransfer(payment, signature);
      if (sent.problem) unsent.set(transfer.seq, { payment, signature });
      const verdict = await node.confirmTransfer(payment, sent.id);
      const reason = verdict.state === 'open' && sent.problem;
      return await record(transfer, reason ? { ...verdict, reason } : verdict);
    } finally {
      recovery?.wake();
    }
  }

  function record(transfer: Stored, verdict: Verdict): Promise<Stored> {
    if (verdict.state !== 'open') unsent.delete(transfer.seq);
    return store.record(transfer, verdict);
  }

  /** Asks the chain about each open transfer, and sends again any that the node did not take. */
  async function resolveOpen(): Promise<void> {
    const open = await store.open();
    if (open.length === 0) return;
    const { node } = await openWallet();
    const verdicts = await node.resolveTransfers(open.map(({ payment }) => payment));
    for (const [index, transfer] of open.entries()) {
      const [verdict, signed] = [verdicts[index], unsent.get(transfer.seq)];
      if (verdict?.state === 'open' && signed) {
        if (await store.refusal?.()) continue;
        // While the node refuses it, its first refusal stays as the reason.
        const sent = await node.sendTransfer(signed.payment, signed.signature);
        if (sent.problem) continue;
        unsent.delete(transfer.seq);
        await record(transfer, await node.confirmTransfer(signed.payment, sent.id));
      } else if (verdict && (verdict.state !== 'open' || verdict.reason !== transfer.reason)) {
        await record(transfer, verdict);
      }
    }
  }

  async function recover(): Promise<number> {
    await resolveOpen();
    const agesMs = (await store.open()).map(({ created_at }) => Math.abs(now() - created_at));
    if (agesMs.length === 0) return IDLE_PAUSE_MS;
    return Math.min(Math.max(Math.min(...agesMs) * PAUSE_PER_AGE, SHORTEST_PAUSE_MS), LONGEST_PAUSE_MS);
  }

  return {
    send(walletKey: WalletKey, request: Request): Promise<Stored> {
      // Neither does any harm twice, and the chain shows whether it is needed.
      const key = ['token_account', 'revocation'].includes(request.purpose.kind) ? newId(now()) : request.key;
      return serially(() => send(walletKey, { ...request, key }));
    },
    resolveOpen,
    /** Ends open transfers from now on, including those that a crash left. */
    start(log: (message: string) => void): void {
      recovery ??= repeat('The check of transfers', recover, log);
    },
    /** Call when the node has changed, or the machine has slept. */
    wake: () => recovery?.wake(),
    /** Waits for the transfers that are being sent. */
    close: () => Promise.all([recovery?.close(), serially(async () => {})]),
  };
}

function planOf(
  { purpose, mayOpenAccount, relay }: TransferRequest,
  id: string,
  reference?: string,
): TransferPlan {
  const { kind, destination: to, amount } = purpose;
  if (kind === 'token_account') return { id, kind: 'token-account' };
  if (kind === 'revocation') return { id, kind };
  const isRefund = kind === 'refund';
  return { id, kind: isRefund ? 'usdc' : kind, to, amount, isRefund, mayOpenAccount, reference, relay };
}

const keyConflict = () =>
  new GovernorError(
    'IDEMPOTENCY_CONFLICT',
    'That idempotency_key belongs to another withdrawal, so nothing was sent. Use a new key.',
  );

const keyMissing = (address: string) =>
  new GovernorError(
    'PAYMENT_SETUP_REQUIRED',
    `The vault has no key for ${address}. Restore a later backup of it.`,
  );

const alreadySent = ({ created_at, receipt }: Transfer) =>
  new GovernorError(
    'ALREADY_SENT',
    `The same withdrawal was sent at ${timeText(created_at)}, as ${receipt}, so nothing more was sent. To send it again on purpose, give a new --idempotency-key.`,
  );
