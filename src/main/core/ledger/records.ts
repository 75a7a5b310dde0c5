// The ledger's rows. Their fields are snake_case because the same names are stored, journalled and published.
import { z } from 'zod';
import { amount, positiveAmount } from '../../../shared/amount.ts';
import { boundedText, identifier } from '../../../shared/fields.ts';
import type { Payment } from '../../../shared/commerce.ts';
import {
  type ChainNetwork,
  type Network,
  networkName,
  publicNetworkName,
  storedChain,
} from '../../../shared/networks.ts';
import { timeZone } from '../../../shared/time-zones.ts';
import type { Bucket } from './rolling-window.ts';

export const policySchema = z.object({
  per_call_cap: amount.describe('The most that one purchase may cost'),
  session_cap: amount.describe('The budget of each new session'),
  minute_cap: amount.describe('The most that the wallet may authorise in any minute'),
  agent_daily_cap: amount.describe('The most that one agent may spend in any 24 hours'),
  payee_daily_cap: amount.describe('The most that one payee may receive in any 24 hours'),
  wallet_daily_cap: amount.describe('The most that the wallet may spend in any 24 hours'),
  wallet_monthly_cap: amount
    .nullable()
    .describe('The most that the wallet may spend in a calendar month; null for none'),
  approval_above: amount.nullable().describe('A dearer purchase waits for the operator; null for none'),
  time_zone: timeZone.describe('Where calendar months begin and end, such as Europe/Berlin'),
});
export type Policy = z.output<typeof policySchema>;
/** Those that are amounts. */
export const POLICY_FIELDS = policySchema.omit({ time_zone: true }).keyof().options;

/** What an agent may do. Its own caps lower the policy's, unless it has `overrides_policy`. Null leaves the policy's. */
export const grantSchema = z.object({
  networks: z.array(networkName).max(4).describe('The networks that it may spend on'),
  services: z
    .array(z.string())
    .max(1000)
    .nullable()
    .describe('The only services that it may buy; null for all'),
  per_call_cap: amount.nullable().describe('Its own limit on one purchase'),
  session_cap: amount.nullable().describe('Its own limit on a session'),
  daily_cap: amount.nullable().describe('Its own limit in any 24 hours, on each network'),
  expires_at: z.number().nullable(),
  governance: z
    .boolean()
    .describe("Whether it may check drift and release quarantined facts, in other agents' contexts too"),
  budget: amount
    .nullable()
    .describe('A total on each network, which no new session or day renews; null for none'),
  /** Its budget and its own per-call cap stand in place of the policy's session, agent and per-call caps. */
  overrides_policy: z.boolean(),
  monthly_cap: amount.nullable().describe('Its own limit in a calendar month, on each network'),
  providers: z.array(identifier).max(100).describe('The model providers that it may call'),
  tools: z
    .array(z.string().min(1).max(128))
    .max(200)
    .nullable()
    .describe(
      'What it is shown over MCP beside the buying tools: sessions, loop, workflows, guards or single tools; null for all',
    ),
  default_network: networkName.nullable().describe('The network of a call that names no session'),
  tags: z.array(boundedText(64)).max(20).describe('Labels that a statement can total by'),
});
export type Grant = z.output<typeof grantSchema>;
export const GRANT_FIELDS = grantSchema.keyof().options;

/** How a child came from its parent. */
export const delegationSchema = z.object({
  /** What its parent calls it. Its own name differs if that one was taken. */
  label: z.string(),
  /** Its token follows from its parent's token and this. */
  salt: z.string(),
});

export const agentKind = z.enum(['external', 'built_in', 'demo']);

export interface Agent extends Grant {
  name: string;
  seq: number;
  /** Only an external agent has a token. A demo's open holds are deliberate, so they raise no alert. */
  kind: z.output<typeof agentKind>;
  token_digest: string | null;
  created_at: number;
  revoked_at: number | null;
  /** A restore may have forgotten that it was revoked, so it waits for the operator to confirm it. */
  suspended_at: number | null;
  /** The entry that last lowered its `session_cap`, which binds the sessions that were open then. */
  session_cap_seq: number;
  /** The agent that it descends from. That agent's limits bind it, and its spending counts against them. */
  parent: string | null;
  /** The ancestor that the operator added. Null if it has no parent. */
  root: string | null;
  delegation: z.output<typeof delegationSchema> | null;
  /** The public half of the key that its token gives, which signs for its children. Null for an older token. */
  delegation_key: string | null;
}

/** What may be bought without naming a service. */
export const permitSchema = z.object({
  permit_id: z.string(),
  network: networkName,
  /** An origin, a URL whose path may end in "*", or "*" alone for any seller over HTTPS. */
  match: z.string(),
  max_amount: positiveAmount,
  pay_to: z.string().nullable(),
  daily_cap: amount.nullable(),
  /** The only agents that may use it, with their descendants; null for all. */
  agents: z.array(z.string()).nullable(),
  expires_at: z.number().nullable(),
});
export type Permit = z.output<typeof permitSchema>;

/** A named request, with the payee and the price of its own permit. */
export const approvedServiceSchema = z.object({
  service_id: z.string(),
  network: networkName,
  url: z.string(),
  method: z.enum(['GET', 'POST']),
  allow_private: z.boolean(),
  pay_to: z.string(),
  /** The seller's addresses on other kinds of chain. */
  other_payees: z.array(z.string()).default([]),
  max_amount: positiveAmount,
  description: z.string(),
  input_schema: z.record(z.string(), z.unknown()).nullable(),
});
export type ApprovedService = z.output<typeof approvedServiceSchema>;

/** Of one chain of a public network. */
export const networkSetupSchema = z.object({
  network: publicNetworkName,
  chain: storedChain,
  enabled: z.boolean(),
  rpc_url: z.string(),
  facilitator_url: z.string().nullable(),
  wallet: z.string().nullable(),
});
export type NetworkSetup = z.output<typeof networkSetupSchema>;

export interface Session {
  id: string;
  seq: number;
  agent_id: string;
  network: Network;
  task: string;
  /** Who does the reasoning: "client" for an outside agent, or the name of a built-in run. */
  runner: string;
  /** OPEN, or how it ended. */
  status: string;
  answer: string | null;
  /** As it was last set. `sessionCapOf` gives the cap in force. */
  session_cap: bigint;
  /** The entry that opened it, or last raised its cap. */
  session_cap_seq: number;
  /** It has no cap but its agent's budget, so it gains from a top-up. */
  follows_budget: boolean;
  /** The only seller that it has paid, whose caps therefore bound what it can still spend. */
  seller: Pick<Purchase, 'pay_to' | 'permit_id' | 'host'> | 'several' | null;
  /** A limit asked for this session, under the policy's. */
  per_call_cap: bigint | null;
  /** The policy that it began under, or that the operator last accepted for it. */
  policy_digest: string;
  created_at: number;
}

export const purchaseStatus = z.enum(['RESERVED', 'AUTHORIZING', 'SETTLED', 'RELEASED', 'DENIED']);

export interface Purchase {
  id: string;
  seq: number;
  session_id: string;
  agent_id: string;
  network: Network;
  /** Null if it is paid on no chain, or was refused before one was chosen. */
  chain: string | null;
  service_id: string;
  /** Of agent, network, service and input: two purchases that share it buy the same thing. */
  fingerprint: string;
  input_preview: string;
  /** A label that its caller gave it. The ledger never reads it. */
  task_id: string | null;
  /** The permit that it was bought under. Null for a built-in service, and for a purchase from format 1. */
  permit_id: string | null;
  /** The origin and path that were asked for. Null for a service, which names its own request. */
  url: string | null;
  /** The seller's host, whose daily cap it counts against. Null before a quote, and if it is built in or from format 1. */
  host: string | null;
  /** What its hold reserves. Zero, with no payee, when it was refused before there was a quote. */
  max_amount: bigint;
  /** Its price was only a maximum, so it may settle for less. */
  metered: boolean;
  /** What a metered hold has taken so far, while that is not final. */
  seen_amount: bigint | null;
  /** What was really taken, once it is settled. Until then it is `max_amount`. */
  amount: bigint;
  pay_to: string | null;
  status: z.output<typeof purchaseStatus>;
  /** Why it stands as it does, for a program and for a person. */
  code: string;
  reason: string | null;
  created_at: number;
  authorized_at: number | null;
  ended_at: number | null;
  /** When a RESERVED hold is freed if nothing has moved it on. */
  expires_at: number | null;
  approved: boolean;
  /** From authorisation until it is paid and delivered. The journal keeps it for good. */
  payment: Payment | null;
  receipt: string | null;
  /** The journal entries whose content is what was ordered, and what was delivered. */
  order_seq: number | null;
  goods_seq: number | null;
  goods_type: string | null;
  /** The operator has seen that it was paid and not delivered, and wants no more of it. */
  dismissed: boolean;
  /** What its payee has sent back, in atomic USDC, as the chain shows it. */
  refund: { amount: string; receipt: string; at: number } | null;
}

/** Something that spending counts against. A wallet's name is its network. */
export interface Account {
  kind: 'session' | 'agent' | 'permit' | 'payee' | 'host' | 'wallet';
  network: Network;
  name: string;
}

/** An account's totals are kept and never summed, so a purchase costs the same in a ledger of any size. */
export interface Totals {
  settled: bigint;
  held: bigint;
  /** The parts of those, and of `purchases`, that are model calls, which no wallet pays. */
  model_settled: bigint;
  model_held: bigint;
  model_calls: number;
  /** Holds that waited before they were authorised or released. */
  reservations: number;
  authorizations: number;
  purchases: number;
  refusals: number;
  /** What was settled lately. Not kept for a session. */
  day: readonly Bucket[];
  /** What was settled in the last calendar month or so. Kept for an agent and a wallet. */
  month: readonly Bucket[];
  /** What was authorised lately. Kept for a wallet only. */
  minute: readonly Bucket[];
}

export const transferKind = z.enum(['usdc', 'sol', 'token_account', 'revocation']);

/** A transaction of the operator's own: a withdrawal, or opening the wallet's token account. */
export interface Transfer {
  id: string;
  seq: number;
  network: ChainNetwork;
  chain: string;
  /** `sol` is the chain's own coin, whatever that is called. */
  kind: z.output<typeof transferKind>;
  destination: string;
  amount: bigint;
  status: 'AUTHORIZING' | 'SETTLED' | 'RELEASED';
  /** Null if it was rebuilt from the chain. */
  payment: Payment | null;
  receipt: string | null;
  reason: string | null;
  created_at: number;
}

/** The least serious first. */
export const freezeCause = z.enum(['operator', 'restore', 'unknown_outflow', 'tampering']);

export interface FreezeReason {
  cause: z.output<typeof freezeCause>;
  reason: string;
  since: number;
}

export const guardSchema = z.object({
  name: z.string(),
  description: z.string(),
  /** Prolog. Each guard is a program of its own, so adding one cannot change what another says. */
  rule: z.string(),
  time_zone: z.string(),
  look_back_minutes: z.int().nullable(),
});
export type Guard = z.output<typeof guardSchema> & { seq: number; set_at: number };

/** One owner's guards. */
export interface GuardSet {
  changed_seq: number;
  guards: Guard[];
  /** The operator's facts that these guards read, each as JSON. */
  facts: string[];
}

/** Facts about the whole ledger. */
export interface Settings {
  /** The public half of the key that only the passphrase opens. */
  seal_key: string | null;
  /** The entry that last locked the wallet. */
  locked_seq: number;
  /** Every sign-in before this entry has ended. */
  signed_out_seq: number;
  /** When the clock was last seen to have been set back. */
  clock_set_back_at: number | null;
  /** The last restore that could not carry every payment forward. */
  restored_at: number | null;
}

/** How a wallet's history on the chain has been compared with the ledger. */
export interface WalletCheck {
  /** How far it has got. Only the chain's own code reads this and `wait_until`. */
  cursor: string | null;
  /** The restore that the wallet last waited after. */
  restored_at: number | null;
  /** The point on the chain that ends that wait. Null once it is over. */
  wait_until: string | null;
}

const megabytes = z.int().min(1).max(1_000_000_000);

export const storageSettingsSchema = z.object({
  retention_days: z
    .int()
    .min(1)
    .max(36_500)
    .nullable()
    .describe('For how many days goods and inputs are kept; null for good'),
  remove_earlier: z.boolean().describe('Whether that also applies to what was stored before the upgrade'),
  daily_records_mb: megabytes.describe(
    'The megabytes of sessions, refusals and other lasting records that an agent and its children may add in 24 hours',
  ),
  daily_data_mb: megabytes.describe('The same for goods, inputs, facts and tasks'),
});
export type StorageSettings = z.output<typeof storageSettingsSchema>;

export const SHARE_NAMES = {
  records: 'sessions, refusals and other records',
  data: 'goods, inputs, facts and tasks',
};

/** The bytes that an agent and its descendants have lately made Governor store. */
export interface DiskUse {
  records: readonly Bucket[];
  data: readonly Bucket[];
  /** When the freeze began that `frozen_bytes` were stored under. */
  frozen_since: number;
  frozen_bytes: number;
}

/** The tables that do not follow from the journal, which the audit therefore leaves out. No money depends on them. */
export const UNJOURNALLED: readonly Table[] = ['disk_use', 'retention'];

/** Every table of rows. Rules reach a row by its key and in no other way. */
export interface Rows {
  policies: Policy;
  /** Each policy that was ever set, by its digest. */
  past_policies: Policy;
  agents: Agent;
  /** The descendants of each agent that has no parent. Those that have ended leave when another joins. */
  trees: {
    members: string[];
    /** How many joined in the day that began at `day_start`. */
    joined: number;
    day_start: number;
  };
  services: ApprovedService;
  permits: Permit;
  /** The permits whose patterns have one origin, or are "*". */
  permit_index: { permit_ids: string[] };
  networks: NetworkSetup;
  sessions: Session;
  purchases: Purchase;
  totals: Totals;
  transfers: Transfer;
  /** Oldest first. */
  freezes: { reasons: FreezeReason[] };
  guards: GuardSet;
  settings: Settings;
  /** The unresolved purchase of each fingerprint. That of an HTTP request is under its own id. */
  holds: { attempt_id: string };
  /** The latest purchase of each fingerprint that was paid for, and whose goods its agent has not had. */
  uncollected: { attempt_id: string; delivered_at: number | null };
  /** The unfinished purchases of each HTTP request's fingerprint, oldest first. */
  unfinished: { purchases: { id: string; delivered_at?: number; collected?: boolean }[] };
  /** The purchase that answers a request, under the keys of `requestKey`. */
  requests: { attempt_id: string };
  /** The purchase or transfer that has each payment id. */
  payments: { owner_id: string };
  /** The agent that has each token, by the token's digest. */
  tokens: { agent_id: string };
  /** Remote operators, by their token's digest. An ended sign-in is kept, as it shows that its holder once knew the passphrase. */
  sign_ins: { seq: number; expires_at: number };
  /** Each chain's unresolved transfer. */
  open_transfers: { transfer_id: string };
  /** The wallets whose keys are known to be somewhere else too. */
  wallet_backups: { backed_up_at: number };
  wallet_checks: WalletCheck;
  /** For each network and root agent, what its tree's stuck holds take of each shared account. */
  stuck_holds: { accounts: Record<string, { holds: number; amount: string }> };
  storage: StorageSettings;
  /** By root agent. */
  disk_use: DiskUse;
  /** The last entry of format 1, and how far old goods and inputs have been removed. */
  retention: { upgraded_seq: number; reviewed_seq: number };
  /** The state of each feature that follows the journal. */
  projections: { state: unknown };
}
export type Table = keyof Rows;
