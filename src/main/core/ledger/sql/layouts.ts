// How each row's fields sit in its table's columns.
import type { Rows, Table } from '../records.ts';
import type { Bucket } from '../rolling-window.ts';

/** Turns a field that is not null into what the database stores, and back. Integers arrive as bigint, or as text. */
export interface Column {
  store(field: unknown): unknown;
  load(stored: unknown): unknown;
}

const text: Column = { store: (field) => field, load: (stored) => stored };
const amount: Column = {
  store: (field) => field,
  load: (stored) => (typeof stored === 'string' ? BigInt(stored) : stored),
};
const integer: Column = { store: (field) => field, load: Number };
const flag: Column = { store: Number, load: (stored) => Number(stored) !== 0 };
const json: Column = {
  store: (field) => JSON.stringify(field),
  load: (stored): unknown => JSON.parse(String(stored)),
};

/** "at,amount,at,amount". JSON has no integers this large. */
const buckets: Column = {
  store: String,
  load(stored) {
    const numbers = String(stored).split(',');
    const loaded: Bucket[] = [];
    for (let index = 1; index < numbers.length; index += 2) {
      loaded.push([Number(numbers[index - 1]), BigInt(numbers[index] ?? '')]);
    }
    return loaded;
  },
};

export interface Layout<Row> {
  keyColumn: string;
  columns: Record<keyof Row, Column>;
}

const policy = {
  per_call_cap: amount,
  session_cap: amount,
  minute_cap: amount,
  agent_daily_cap: amount,
  payee_daily_cap: amount,
  wallet_daily_cap: amount,
  wallet_monthly_cap: amount,
  approval_above: amount,
  time_zone: text,
};

export const LAYOUTS: { [Name in Table]: Layout<Rows[Name]> } = {
  policies: { keyColumn: 'network', columns: policy },
  past_policies: { keyColumn: 'digest', columns: policy },
  agents: {
    keyColumn: 'name',
    columns: {
      name: text,
      seq: integer,
      kind: text,
      token_digest: text,
      networks: json,
      services: json,
      per_call_cap: amount,
      session_cap: amount,
      daily_cap: amount,
      expires_at: integer,
      governance: flag,
      created_at: integer,
      revoked_at: integer,
      suspended_at: integer,
      session_cap_seq: integer,
      parent: text,
      root: text,
      delegation: json,
      delegation_key: text,
      budget: amount,
      overrides_policy: flag,
      monthly_cap: amount,
      providers: json,
      tools: json,
      default_network: text,
      tags: json,
    },
  },
  trees: { keyColumn: 'root', columns: { members: json, joined: integer, day_start: integer } },
  services: {
    keyColumn: 'key',
    columns: {
      service_id: text,
      network: text,
      url: text,
      method: text,
      allow_private: flag,
      pay_to: text,
      other_payees: json,
      max_amount: amount,
      description: text,
      input_schema: json,
    },
  },
  permits: {
    keyColumn: 'key',
    columns: {
      permit_id: text,
      network: text,
      match: text,
      max_amount: amount,
      pay_to: text,
      daily_cap: amount,
      agents: json,
      expires_at: integer,
    },
  },
  permit_index: { keyColumn: 'key', columns: { permit_ids: json } },
  networks: {
    keyColumn: 'key',
    columns: {
      network: text,
      chain: text,
      enabled: flag,
      rpc_url: text,
      facilitator_url: text,
      wallet: text,
    },
  },
  sessions: {
    keyColumn: 'id',
    columns: {
      id: text,
      seq: integer,
      agent_id: text,
      network: text,
      task: text,
      runner: text,
      status: text,
      answer: text,
      session_cap: amount,
      session_cap_seq: integer,
      per_call_cap: amount,
      policy_digest: text,
      follows_budget: flag,
      seller: json,
      created_at: integer,
    },
  },
  purchases: {
    keyColumn: 'id',
    columns: {
      id: text,
      seq: integer,
      session_id: text,
      agent_id: text,
      network: text,
      chain: text,
      service_id: text,
      fingerprint: text,
      input_preview: text,
      task_id: text,
      permit_id: text,
      url: text,
      host: text,
      max_amount: amount,
      metered: flag,
      seen_amount: amount,
      amount,
      pay_to: text,
      status: text,
      code: text,
      reason: text,
      created_at: integer,
      authorized_at: integer,
      ended_at: integer,
      expires_at: integer,
      approved: flag,
      payment: json,
      receipt: text,
      order_seq: integer,
      goods_seq: integer,
      goods_type: text,
      dismissed: flag,
      refund: json,
    },
  },
  totals: {
    keyColumn: 'scope',
    columns: {
      settled: amount,
      held: amount,
      model_settled: amount,
      model_held: amount,
      model_calls: integer,
      reservations: integer,
      authorizations: integer,
      purchases: integer,
      refusals: integer,
      day: buckets,
      month: buckets,
      minute: buckets,
    },
  },
  transfers: {
    keyColumn: 'id',
    columns: {
      id: text,
      seq: integer,
      network: text,
      chain: text,
      kind: text,
      destination: text,
      amount,
      status: text,
      payment: json,
      receipt: text,
      reason: text,
      created_at: integer,
    },
  },
  freezes: { keyColumn: 'scope', columns: { reasons: json } },
  guards: { keyColumn: 'owner', columns: { changed_seq: integer, guards: json, facts: json } },
  settings: {
    keyColumn: 'key',
    columns: {
      seal_key: text,
      locked_seq: integer,
      signed_out_seq: integer,
      clock_set_back_at: integer,
      restored_at: integer,
    },
  },
  holds: { keyColumn: 'fingerprint', columns: { attempt_id: text } },
  uncollected: { keyColumn: 'fingerprint', columns: { attempt_id: text, delivered_at: integer } },
  unfinished: { keyColumn: 'fingerprint', columns: { purchases: json } },
  requests: { keyColumn: 'key', columns: { attempt_id: text } },
  payments: { keyColumn: 'id', columns: { owner_id: text } },
  tokens: { keyColumn: 'digest', columns: { agent_id: text } },
  sign_ins: { keyColumn: 'digest', columns: { seq: integer, expires_at: integer } },
  open_transfers: { keyColumn: 'key', columns: { transfer_id: text } },
  wallet_backups: { keyColumn: 'wallet', columns: { backed_up_at: integer } },
  wallet_checks: { keyColumn: 'key', columns: { cursor: text, restored_at: integer, wait_until: text } },
  stuck_holds: { keyColumn: 'key', columns: { accounts: json } },
  storage: {
    keyColumn: 'key',
    columns: {
      retention_days: integer,
      remove_earlier: flag,
      daily_records_mb: integer,
      daily_data_mb: integer,
    },
  },
  disk_use: {
    keyColumn: 'root',
    columns: { records: buckets, data: buckets, frozen_since: integer, frozen_bytes: integer },
  },
  retention: { keyColumn: 'key', columns: { upgraded_seq: integer, reviewed_seq: integer } },
  projections: { keyColumn: 'key', columns: { state: json } },
};
