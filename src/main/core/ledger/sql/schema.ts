// The ledger's tables. PostgreSQL runs these steps too, so they keep to the SQL that can be translated for it.

const JOURNAL = `
  CREATE TABLE journal (
    seq INTEGER PRIMARY KEY, at INTEGER NOT NULL, kind TEXT NOT NULL, agent_id TEXT, session_id TEXT,
    data TEXT NOT NULL, hash TEXT NOT NULL, seal TEXT, content BLOB
  ) STRICT;
  CREATE INDEX journal_by_session ON journal (session_id);
  -- Finds a change of policy among years of checkpoints, and costs a purchase nothing.
  CREATE INDEX journal_outside_sessions ON journal (session_id, kind, seq) WHERE session_id IS NULL;

  -- Kept apart from the journal, so that entries cut off its end are missed.
  CREATE TABLE journal_head (seq INTEGER NOT NULL, hash TEXT NOT NULL) STRICT;
  INSERT INTO journal_head VALUES (0, '');
`;

const POLICY_COLUMNS = `
    per_call_cap INTEGER NOT NULL, session_cap INTEGER NOT NULL, minute_cap INTEGER NOT NULL,
    agent_daily_cap INTEGER NOT NULL, payee_daily_cap INTEGER NOT NULL, wallet_daily_cap INTEGER NOT NULL,
    wallet_monthly_cap INTEGER, approval_above INTEGER, time_zone TEXT NOT NULL`;

const ROW_TABLES = `
  CREATE TABLE policies (network TEXT PRIMARY KEY, ${POLICY_COLUMNS}) STRICT, WITHOUT ROWID;
  CREATE TABLE past_policies (digest TEXT PRIMARY KEY, ${POLICY_COLUMNS}) STRICT, WITHOUT ROWID;

  CREATE TABLE agents (
    seq INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, kind TEXT NOT NULL, token_digest TEXT,
    networks TEXT NOT NULL, services TEXT, per_call_cap INTEGER, session_cap INTEGER, daily_cap INTEGER,
    expires_at INTEGER, governance INTEGER NOT NULL, created_at INTEGER NOT NULL, revoked_at INTEGER,
    suspended_at INTEGER, session_cap_seq INTEGER NOT NULL, parent TEXT, root TEXT, delegation TEXT, delegation_key TEXT,
    budget INTEGER, overrides_policy INTEGER NOT NULL, monthly_cap INTEGER, providers TEXT NOT NULL, tools TEXT,
    default_network TEXT, tags TEXT NOT NULL
  ) STRICT;
  CREATE INDEX agents_by_root ON agents (root, seq);
  CREATE TABLE trees (root TEXT PRIMARY KEY, members TEXT NOT NULL, joined INTEGER NOT NULL,
    day_start INTEGER NOT NULL) STRICT;
  CREATE INDEX agents_suspended ON agents (seq) WHERE suspended_at IS NOT NULL;

  CREATE TABLE services (
    key TEXT PRIMARY KEY, service_id TEXT NOT NULL, network TEXT NOT NULL, url TEXT NOT NULL,
    method TEXT NOT NULL, allow_private INTEGER NOT NULL, pay_to TEXT NOT NULL, max_amount INTEGER NOT NULL,
    description TEXT NOT NULL, input_schema TEXT, other_payees TEXT NOT NULL
  ) STRICT;

  CREATE TABLE permits (
    key TEXT PRIMARY KEY, permit_id TEXT NOT NULL, network TEXT NOT NULL, match TEXT NOT NULL,
    max_amount INTEGER NOT NULL, pay_to TEXT, daily_cap INTEGER, agents TEXT, expires_at INTEGER
  ) STRICT;
  CREATE TABLE permit_index (key TEXT PRIMARY KEY, permit_ids TEXT NOT NULL) STRICT;

  CREATE TABLE networks (
    key TEXT PRIMARY KEY, network TEXT NOT NULL, chain TEXT NOT NULL, enabled INTEGER NOT NULL,
    rpc_url TEXT NOT NULL, facilitator_url TEXT, wallet TEXT
  ) STRICT, WITHOUT ROWID;

  CREATE TABLE sessions (
    seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, agent_id TEXT NOT NULL, network TEXT NOT NULL,
    runner TEXT NOT NULL, status TEXT NOT NULL, session_cap INTEGER NOT NULL, per_call_cap INTEGER,
    policy_digest TEXT NOT NULL, created_at INTEGER NOT NULL, follows_budget INTEGER NOT NULL, seller TEXT,
    session_cap_seq INTEGER NOT NULL, task TEXT NOT NULL, answer TEXT
  ) STRICT;
  CREATE INDEX sessions_by_agent ON sessions (agent_id);
  -- Each call over MCP looks for its agent's newest session, behind any number that a schedule has opened.
  CREATE INDEX sessions_by_runner ON sessions (agent_id, runner);
  CREATE INDEX sessions_by_network ON sessions (network);

  CREATE TABLE purchases (
    seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, session_id TEXT NOT NULL, agent_id TEXT NOT NULL,
    network TEXT NOT NULL, chain TEXT, service_id TEXT NOT NULL, fingerprint TEXT NOT NULL,
    input_preview TEXT NOT NULL,
    amount INTEGER NOT NULL, pay_to TEXT, status TEXT NOT NULL, code TEXT NOT NULL, reason TEXT,
    created_at INTEGER NOT NULL, authorized_at INTEGER, ended_at INTEGER, expires_at INTEGER,
    approved INTEGER NOT NULL, payment TEXT, receipt TEXT, order_seq INTEGER, goods_seq INTEGER,
    goods_type TEXT, dismissed INTEGER NOT NULL, task_id TEXT, permit_id TEXT, url TEXT, host TEXT,
    max_amount INTEGER NOT NULL, metered INTEGER NOT NULL, seen_amount INTEGER, refund TEXT
  ) STRICT;
  CREATE INDEX purchases_by_session ON purchases (session_id);
  -- Sandbox purchases can outnumber the rest by far, so a scan soon finds them, and they are spared this index.
  CREATE INDEX purchases_by_network ON purchases (network) WHERE network != 'sandbox';
  CREATE INDEX purchases_refunded ON purchases (network) WHERE refund IS NOT NULL;
  CREATE INDEX purchases_undelivered ON purchases (seq)
    WHERE status = 'SETTLED' AND goods_seq IS NULL AND dismissed = 0;

  CREATE TABLE totals (
    scope TEXT PRIMARY KEY, settled INTEGER NOT NULL, held INTEGER NOT NULL, reservations INTEGER NOT NULL,
    authorizations INTEGER NOT NULL, purchases INTEGER NOT NULL, refusals INTEGER NOT NULL, day TEXT NOT NULL,
    month TEXT NOT NULL, minute TEXT NOT NULL, model_settled INTEGER NOT NULL, model_held INTEGER NOT NULL,
    model_calls INTEGER NOT NULL
  ) STRICT;

  CREATE TABLE transfers (
    seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, network TEXT NOT NULL, chain TEXT NOT NULL,
    kind TEXT NOT NULL, destination TEXT NOT NULL, amount INTEGER NOT NULL, status TEXT NOT NULL, payment TEXT,
    receipt TEXT, reason TEXT, created_at INTEGER NOT NULL
  ) STRICT;

  CREATE TABLE freezes (scope TEXT PRIMARY KEY, reasons TEXT NOT NULL) STRICT, WITHOUT ROWID;
  CREATE TABLE guards (
    owner TEXT PRIMARY KEY, changed_seq INTEGER NOT NULL, guards TEXT NOT NULL, facts TEXT NOT NULL
  ) STRICT;
  CREATE TABLE holds (fingerprint TEXT PRIMARY KEY, attempt_id TEXT NOT NULL) STRICT, WITHOUT ROWID;
  CREATE TABLE uncollected (
    fingerprint TEXT PRIMARY KEY, attempt_id TEXT NOT NULL, delivered_at INTEGER
  ) STRICT, WITHOUT ROWID;
  CREATE TABLE settings (
    key TEXT PRIMARY KEY, seal_key TEXT, locked_seq INTEGER NOT NULL, signed_out_seq INTEGER NOT NULL,
    clock_set_back_at INTEGER, restored_at INTEGER
  ) STRICT, WITHOUT ROWID;
  CREATE TABLE unfinished (fingerprint TEXT PRIMARY KEY, purchases TEXT NOT NULL) STRICT, WITHOUT ROWID;
  CREATE TABLE requests (key TEXT PRIMARY KEY, attempt_id TEXT NOT NULL) STRICT, WITHOUT ROWID;
  CREATE TABLE payments (id TEXT PRIMARY KEY, owner_id TEXT NOT NULL) STRICT, WITHOUT ROWID;
  CREATE TABLE tokens (digest TEXT PRIMARY KEY, agent_id TEXT NOT NULL) STRICT, WITHOUT ROWID;
  CREATE TABLE sign_ins (
    digest TEXT PRIMARY KEY, seq INTEGER NOT NULL, expires_at INTEGER NOT NULL
  ) STRICT, WITHOUT ROWID;
  CREATE TABLE open_transfers (key TEXT PRIMARY KEY, transfer_id TEXT NOT NULL) STRICT, WITHOUT ROWID;
  CREATE TABLE wallet_backups (wallet TEXT PRIMARY KEY, backed_up_at INTEGER NOT NULL) STRICT, WITHOUT ROWID;
  CREATE TABLE wallet_checks (
    key TEXT PRIMARY KEY, cursor TEXT, restored_at INTEGER, wait_until TEXT
  ) STRICT, WITHOUT ROWID;
  CREATE TABLE stuck_holds (key TEXT PRIMARY KEY, accounts TEXT NOT NULL) STRICT;
  CREATE TABLE storage (
    key TEXT PRIMARY KEY, retention_days INTEGER, remove_earlier INTEGER NOT NULL,
    daily_records_mb INTEGER NOT NULL, daily_data_mb INTEGER NOT NULL
  ) STRICT, WITHOUT ROWID;
  CREATE TABLE projections (key TEXT PRIMARY KEY, state TEXT NOT NULL) STRICT;
`;

/** No part of the ledger, and not derived from its journal. Only a team uses it, to share large goods. */
const LARGE_FILES = `
  CREATE TABLE large_files (
    name TEXT NOT NULL, part INTEGER NOT NULL, stored_at INTEGER NOT NULL, content BLOB NOT NULL, PRIMARY KEY (name, part)
  ) STRICT;
`;

/** None of this is derived from the journal. An entry has a `content_digest` only once its content has been removed. */
const HOUSEKEEPING = `
  ALTER TABLE journal ADD COLUMN content_digest TEXT;
  CREATE TABLE disk_use (
    root TEXT PRIMARY KEY, records TEXT NOT NULL, data TEXT NOT NULL, frozen_since INTEGER NOT NULL,
    frozen_bytes INTEGER NOT NULL
  ) STRICT;
  CREATE TABLE retention (
    key TEXT PRIMARY KEY, upgraded_seq INTEGER NOT NULL, reviewed_seq INTEGER NOT NULL
  ) STRICT, WITHOUT ROWID;
  INSERT INTO retention SELECT 'all', seq, seq FROM journal_head WHERE seq > 0;
`;

const VERSION_1_TABLES =
  'policies agents services networks sessions task_lists plans purchases totals transfers freezes guards holds marks';

/**
 * The journal never changes, and every other table is derived from it. So an upgrade makes those tables anew, and then
 * replays the journal into them, in the same transaction.
 */
export const MIGRATIONS = [
  JOURNAL,
  VERSION_1_TABLES.replaceAll(/\w+/g, 'DROP TABLE IF EXISTS $&;') + ROW_TABLES + LARGE_FILES + HOUSEKEEPING,
];

/** The date of the last entry, for a query of `journal_head`. */
export const HEAD_DATE = 'coalesce((SELECT at FROM journal WHERE journal.seq = journal_head.seq), 0)';
