// Every way in which the ledger can change. Rows are written by applying these and by nothing else,
// so the journal always replays to what is stored.
import type { Payment } from '../../../shared/commerce.ts';
import { digestOf } from '../../platform/digest.ts';
import { z } from 'zod';
import { amount } from '../../../shared/amount.ts';
import { chainNetworkName, networkName } from '../../../shared/networks.ts';
import { usageSchema } from './rules/model-usage.ts';
import {
  agentKind,
  approvedServiceSchema,
  freezeCause,
  grantSchema,
  guardSchema,
  networkSetupSchema,
  policySchema,
  taskSchema,
  transferKind,
} from './records.ts';
import { registrationSchema, toolGrantSchema } from './rules/upstreams.ts';

const text = z.string();
const attempt = { attempt_id: text };
/** Entries that end a purchase repeat these, so that each can be read by itself. */
const ending = { ...attempt, service_id: text, amount };
const why = { code: text, reason: text };

/** Format 1 gave a payment no id. It was known by its message. */
export function withId(stored: { id?: string; payer: string; message?: unknown }) {
  // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- only its scheme reads the other fields
  return { ...stored, id: stored.id ?? digestOf(text.parse(stored.message)) } as Payment & { id: string };
}

/** The fields that its scheme adds are kept, and never read. */
const payment = z
  .looseObject({ id: text.optional(), payer: text })
  .transform((stored): Payment => withId(stored));

/** What the first entry of a purchase says about it. */
const opening = z.object({
  ...attempt,
  service_id: text,
  fingerprint: text,
  idempotency_key: text.nullable(),
  input_preview: text,
  task_id: text.optional(),
  amount,
  pay_to: text.nullable(),
});
export type Opening = z.output<typeof opening>;

/** A transaction that the chain has, and that a restore had forgotten. */
const rebuilt = { amount, receipt: text, payment_id: text, paid_at: z.number() };

export const changeSchemas = {
  POLICY_SET: z.object({ network: networkName, policy: policySchema }),
  AGENT_ADDED: z.object({ name: text, kind: agentKind, token_digest: text.nullable(), grant: grantSchema }),
  AGENT_CHANGED: z.object({ name: text, grant: grantSchema }),
  AGENT_REVOKED: z.object({ name: text }),
  AGENT_SUSPENDED: z.object({ name: text }),
  AGENT_CONFIRMED: z.object({ name: text }),
  SERVICE_APPROVED: approvedServiceSchema,
  SERVICE_REMOVED: z.object({ network: networkName, service_id: text }),
  NETWORK_SET: networkSetupSchema,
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
  UPSTREAM_SET: registrationSchema,
  UPSTREAM_REMOVED: z.object({ name: text }),
  TOOLS_GRANTED: toolGrantSchema,

  SESSION_CREATED: z.object({
    network: networkName,
    task: text,
    runner: text,
    session_cap: amount,
    per_call_cap: amount.nullable(),
    policy_digest: text,
  }),
  SESSION_RESUMED: z.object({}),
  SESSION_FINISHED: z.object({ status: text, answer: text.nullable() }),
  SESSION_CAP_SET: z.object({ session_cap: amount }),
  POLICY_ACCEPTED: z.object({ policy_digest: text }),
  MODEL_USED: usageSchema,
  /** A model read plain language for the logic tools, which belong to no session. */
  TRANSLATION_USED: usageSchema,

  TASK_LIST_SET: z.object({ tasks: z.array(taskSchema) }),
  TASK_DONE_LOCALLY: z.object({ task_id: text }),
  TASK_PAID_ELSEWHERE: z.object({ task_id: text, attempt_id: text }),
  TASKS_ROUTED_LOCAL: z.object({ task_ids: z.array(text) }),
  TASKS_DROPPED: z.object({ task_ids: z.array(text) }),
  /** Its states and figures are those of the release that wrote it, so neither is checked. */
  RUNWAY_STATE_CHANGED: z.object({ previous: text, state: text, trigger: text, runway: z.unknown() }),

  DENIED: opening.extend({ ...why, available: amount }),
  RESERVED: opening.extend({ ...why, expires_at: z.number() }),
  /** Another session or key asked for an unresolved purchase, and from now on names it. */
  JOINED: z.object({ ...attempt, idempotency_key: text.nullable() }),
  APPROVED: z.object({ ...attempt, expires_at: z.number() }),
  /** Opens the purchase too, unless it was RESERVED first. */
  AUTHORIZING: z.union([opening.extend({ payment }), z.object({ ...attempt, payment })]),
  PAYMENT_UNCERTAIN: z.object({ ...attempt, ...why }),
  SETTLED: z.object({ ...ending, receipt: text, goods_type: text.nullable(), reason: text.nullable() }),
  BOOKED_AS_SPENT: z.object(ending),
  RELEASED: z.object({ ...ending, ...why }),
  DELIVERED: z.object({ ...attempt, goods_type: text }),
  /** Its agent has now had goods that came late. */
  GOODS_COLLECTED: z.object(attempt),
  UNDELIVERED_DISMISSED: z.object(attempt),
  PURCHASE_REBUILT: z.object({ ...attempt, ...rebuilt, pay_to: text.nullable(), memo: text }),

  TRANSFER_STARTED: z.object({
    transfer_id: text,
    network: chainNetworkName,
    kind: transferKind,
    destination: text,
    amount,
    payment,
  }),
  TRANSFER_ENDED: z.object({ transfer_id: text, receipt: text.nullable(), reason: text.nullable() }),
  TRANSFER_REBUILT: z.object({ transfer_id: text, network: chainNetworkName, destination: text, ...rebuilt }),
  UNKNOWN_OUTFLOW: z.object({ network: chainNetworkName, receipt: text, amount, pay_to: text.nullish() }),
  OUTFLOWS_CHECKED: z.object({ network: chainNetworkName, wallet: text, cursor: text }),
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

/** Journal entries of any other kind are notes, such as TOOL_RESULT: history that changes no row. */
export function isChangeKind(kind: string): kind is ChangeKind {
  return Object.hasOwn(changeSchemas, kind);
}

/** Reads a journal entry back. Null for a note. */
export function parseChange({ kind, data }: { kind: string; data: string }): Change | null {
  if (!isChangeKind(kind)) return null;
  // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- the schema is chosen by the kind
  return { kind, data: changeSchemas[kind].parse(withPaymentId(kind, JSON.parse(data))) } as Change;
}

function withPaymentId(kind: string, data: { message?: string }): object {
  return kind.endsWith('_REBUILT') && data.message ? { ...data, payment_id: digestOf(data.message) } : data;
}
