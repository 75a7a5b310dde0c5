// Every way in which the ledger can change. Rows are written by applying these and by nothing else,
// so the journal always replays to what is stored.
import type { Payment } from '../../../shared/commerce.ts';
import { z } from 'zod';
import { amount } from '../../../shared/amount.ts';
import { PLAY_MONEY_ONLY } from '../../../shared/grant.ts';
import { MODEL_ENDINGS } from '../../../shared/model-calls.ts';
import { chainNetworkName, networkName, storedChain } from '../../../shared/networks.ts';
import { digestOf } from '../../platform/digest.ts';
import {
  agentKind,
  approvedServiceSchema,
  delegationSchema,
  freezeCause,
  grantSchema,
  guardSchema,
  networkSetupSchema,
  permitSchema,
  policySchema,
  storageSettingsSchema,
  transferKind,
} from './records.ts';

const text = z.string();
const attempt = { attempt_id: text };
/** Entries that end a purchase repeat these, so that each can be read by itself. */
const ending = { ...attempt, service_id: text, amount };
const onChain = { network: chainNetworkName, chain: storedChain };
const why = { code: text, reason: text };

/** About the goods that are an entry's content. `uncollected` says that their caller had gone. */
const delivery = { prefix_bytes: z.int().optional(), uncollected: z.literal(true).optional() };

/** The fields that its scheme adds are kept, and never read. */
const payment: z.ZodType<Payment> = z.looseObject({ id: text, payer: text });

/** What the first entry of a purchase says about it. */
const opening = z.object({
  ...attempt,
  service_id: text,
  fingerprint: text,
  idempotency_key: text.nullable(),
  input_preview: text,
  task_id: text.optional(),
  permit_id: text.optional(),
  url: text.optional(),
  host: text.optional(),
  metered: z.literal(true).optional(),
  chain: text.optional(),
  /** The most that it can cost. */
  amount,
  pay_to: text.nullable(),
});
export type Opening = z.output<typeof opening>;

/** A transaction that the chain has, and that a restore had forgotten. */
const rebuilt = { amount, receipt: text, payment_id: text, paid_at: z.number() };

export const changeSchemas = {
  POLICY_SET: z.object({ network: networkName, policy: policySchema }),
  AGENT_ADDED: z.object({
    name: text,
    kind: agentKind,
    token_digest: text.nullable(),
    grant: grantSchema,
    delegation_key: text.optional(),
    parent: text.optional(),
    delegation: delegationSchema.optional(),
    /** By its parent's delegation key, of all the rest. It stands in for a seal. */
    signature: text.optional(),
  }),
  AGENT_CHANGED: z.object({ name: text, grant: grantSchema }),
  AGENT_TOKEN_REPLACED: z.object({ name: text, token_digest: text, delegation_key: text }),
  AGENT_REVOKED: z.object({ name: text }),
  AGENT_SUSPENDED: z.object({ name: text }),
  AGENT_CONFIRMED: z.object({ name: text }),
  SERVICE_APPROVED: approvedServiceSchema,
  SERVICE_REMOVED: z.object({ network: networkName, service_id: text }),
  PERMIT_SET: permitSchema,
  PERMIT_REMOVED: z.object({ network: networkName, permit_id: text }),
  NETWORK_SET: networkSetupSchema,
  STORAGE_SET: storageSettingsSchema,
  WALLET_BACKED_UP: z.object({ wallet: text }),
  WALLET_LOCKED: z.object({}),
  PASSPHRASE_SET: z.object({ seal_key: text }),
  OPERATOR_SIGNED_IN: z.object({ token_digest: text, expires_at: z.int(), address: text }),
  /** Null ends every sign-in so far. */
  OPERATOR_SIGNED_OUT: z.object({ token_digest: text.nullable() }),
  /** Changes nothing: it is there to be sealed, which vouches for all that came before. */
  CHECKPOINT: z.object({ occasion: text }),
  FROZEN: z.object({ cause: freezeCause, reason: text }),
  UNFROZEN: z.object({}),
  /** `complete` is whether all that happened after the backup was carried forward. */
  RESTORED: z.object({ complete: z.boolean() }),
  /** A guard belongs to the entry's agent, or to the operator if it names none. */
  GUARD_SET: guardSchema,
  GUARD_REMOVED: z.object({ name: text }),
  GUARD_FACTS_CHANGED: z.object({ added: z.array(text), removed: z.array(text) }),

  SESSION_CREATED: z.object({
    network: networkName,
    task: text,
    runner: text,
    session_cap: amount,
    per_call_cap: amount.nullable(),
    follows_budget: z.literal(true).optional(),
    policy_digest: text,
  }),
  SESSION_RESUMED: z.object({}),
  SESSION_FINISHED: z.object({ status: text, answer: text.nullable() }),
  SESSION_CAP_SET: z.object({ session_cap: amount }),
  POLICY_ACCEPTED: z.object({ policy_digest: text }),

  DENIED: opening.extend({ ...why, available: amount }),
  ANSWERED_FREE: opening.extend({ goods_type: text, ...delivery }),
  RESERVED: opening.extend({ ...why, expires_at: z.number() }),
  /** Another session or key asked for an unresolved purchase, and from now on names it. */
  JOINED: z.object({ ...attempt, idempotency_key: text.nullable() }),
  APPROVED: z.object({ ...attempt, expires_at: z.number() }),
  /** Opens the purchase too, unless it was RESERVED first. */
  AUTHORIZING: z.union([opening.extend({ payment }), z.object({ ...attempt, payment })]),
  /** The same payment, with a later time window. */
  PAYMENT_RENEWED: z.object({ ...attempt, payment }),
  PAYMENT_UNCERTAIN: z.object({ ...attempt, ...why }),
  /** What a metered payment has taken so far. All of its hold stays until that is final. */
  PAYMENT_NOT_FINAL: z.object({ ...attempt, amount, receipt: text.nullable(), reason: text }),
  /** Its amount is what was really taken. */
  SETTLED: z.object({
    ...ending,
    receipt: text,
    goods_type: text.nullable(),
    ...delivery,
    reason: text.nullable(),
    /** A model call has these in place of a receipt and goods. */
    code: z.enum(MODEL_ENDINGS).optional(),
    usage: z.object({ input_tokens: z.int(), cached_tokens: z.int(), output_tokens: z.int() }).optional(),
  }),
  /** A reorg has put its payment in another transaction. */
  RECEIPT_CHANGED: z.object({ ...attempt, receipt: text }),
  BOOKED_AS_SPENT: z.object(ending),
  RELEASED: z.object({ ...ending, ...why }),
  DELIVERED: z.object({ ...attempt, goods_type: text, ...delivery }),
  /** Its agent has now had goods that came late. */
  GOODS_COLLECTED: z.object(attempt),
  UNDELIVERED_DISMISSED: z.object(attempt),
  REFUNDED: z.object({ ...attempt, amount, receipt: text, refunded_at: z.number() }),
  PURCHASE_REBUILT: z.object({
    ...attempt,
    ...rebuilt,
    chain: storedChain,
    pay_to: text.nullable(),
    memo: text,
  }),

  TRANSFER_STARTED: z.object({
    transfer_id: text,
    ...onChain,
    kind: transferKind,
    destination: text,
    amount,
    payment,
  }),
  TRANSFER_ENDED: z.object({ transfer_id: text, receipt: text.nullable(), reason: text.nullable() }),
  TRANSFER_REBUILT: z.object({ transfer_id: text, ...onChain, destination: text, ...rebuilt }),
  UNKNOWN_OUTFLOW: z.object({ ...onChain, receipt: text, amount, pay_to: text.nullish() }),
  OUTFLOWS_CHECKED: z.object({ ...onChain, wallet: text, cursor: text }),
  /** An `until` of null ends the wait. */
  RESTORE_WAIT_SET: z.object({
    ...onChain,
    wallet: text,
    restored_at: z.number(),
    until: text.nullable(),
  }),
};

export type ChangeKind = keyof typeof changeSchemas;
export type ChangeData = { [Kind in ChangeKind]: z.output<(typeof changeSchemas)[Kind]> };
export type Change = {
  [Kind in ChangeKind]: {
    kind: Kind;
    data: ChangeData[Kind];
    /** The order of a hold, or the goods of a delivery. It is stored and hashed with the entry, and read only on request. */
    content?: Uint8Array;
  };
}[ChangeKind];

/** An entry of any other kind belongs to a projection, or is a note, such as TOOL_RESULT, which changes no row. */
export function isChangeKind(kind: string): kind is ChangeKind {
  return Object.hasOwn(changeSchemas, kind);
}

/** Reads a journal entry back. Null if it is not one of the core's kinds. */
export function parseChange(entry: { kind: string; data: string }): Change | null {
  if (!isChangeKind(entry.kind)) return null;
  const { kind, data } = fromFormat1(entry.kind, JSON.parse(entry.data) as StoredData);
  // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- the schema is chosen by the kind
  return { kind, data: changeSchemas[kind].parse(data) } as Change;
}

interface StoredData {
  grant?: object;
  policy?: object;
  payment?: { id?: string; message: string };
  message?: string;
  wallet?: string;
  cursor?: string;
}

/**
 * Format 1 had smaller grants and policies, knew a payment by its message, and kept the wait after a restore as a
 * second cursor of the wallet.
 */
function fromFormat1(kind: ChangeKind, data: StoredData): { kind: ChangeKind; data: object } {
  const { payment: signed, message, wallet, cursor, grant, policy } = data;
  if (grant) return { kind, data: { ...data, grant: { ...PLAY_MONEY_ONLY, ...grant } } };
  if (policy)
    return { kind, data: { ...data, policy: { wallet_monthly_cap: null, time_zone: 'UTC', ...policy } } };
  if (signed && signed.id === undefined)
    return { kind, data: { ...data, payment: { ...signed, id: digestOf(signed.message) } } };
  if (message !== undefined) return { kind, data: { ...data, payment_id: digestOf(message) } };
  if (!cursor || !wallet?.endsWith('/restore')) return { kind, data };
  const [restoredAt, until] = cursor.split(' ');
  const wait = { restored_at: Number(restoredAt), until: until === 'over' ? null : until };
  return { kind: 'RESTORE_WAIT_SET', data: { ...data, wallet: wallet.replace('/restore', ''), ...wait } };
}
