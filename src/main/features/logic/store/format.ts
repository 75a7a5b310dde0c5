import type { Format } from '../../../platform/storage/database.ts';
import { GOVERNANCE_TABLES } from './governance-tables.ts';

/** A reader that is more changes behind than this loads its worlds afresh. */
export const REMOVALS_KEPT = 100_000;

export const FACTS_FORMAT: Format = {
  name: 'fact store',
  applicationId: 0x476f7646, // "GovF"
  migrations: [
    `
    -- Every addition and removal takes the next number.
    CREATE TABLE clock (seq INTEGER NOT NULL) STRICT;
    INSERT INTO clock VALUES (0);

    CREATE TABLE worlds (
      id INTEGER PRIMARY KEY, owner TEXT NOT NULL, namespace TEXT NOT NULL, updated_at INTEGER NOT NULL,
      changed_seq INTEGER NOT NULL DEFAULT 0, rules_seq INTEGER NOT NULL DEFAULT 0, UNIQUE (owner, namespace)
    ) STRICT;

    -- The body is a fact's arguments as JSON, or a rule's text.
    CREATE TABLE entries (
      seq INTEGER PRIMARY KEY, handle TEXT NOT NULL UNIQUE, world INTEGER NOT NULL, kind TEXT NOT NULL,
      predicate TEXT NOT NULL, subject TEXT, body TEXT NOT NULL, tag TEXT, status TEXT NOT NULL,
      created_at INTEGER NOT NULL
    ) STRICT;
    CREATE INDEX entries_by_world ON entries (world);
    CREATE INDEX entries_by_predicate ON entries (world, predicate);
    CREATE INDEX entries_by_subject ON entries (world, subject) WHERE subject IS NOT NULL;
    CREATE INDEX entries_by_tag ON entries (world, tag) WHERE tag IS NOT NULL;
    CREATE INDEX entries_that_are_rules ON entries (world) WHERE kind = 'rule';
    CREATE INDEX entries_in_quarantine ON entries (world) WHERE status = 'quarantined';

    -- Totals are kept, not counted. This is the change feed as well.
    CREATE TABLE predicates (
      world INTEGER NOT NULL, predicate TEXT NOT NULL, kind TEXT NOT NULL, active INTEGER NOT NULL,
      quarantined INTEGER NOT NULL, characters INTEGER NOT NULL, added_seq INTEGER NOT NULL,
      removed_seq INTEGER NOT NULL, PRIMARY KEY (world, predicate, kind)
    ) STRICT, WITHOUT ROWID;

    -- What left the sight of queries lately, by deletion or quarantine.
    CREATE TABLE removals (
      seq INTEGER PRIMARY KEY, world INTEGER NOT NULL, predicate TEXT NOT NULL, entry_seq INTEGER NOT NULL
    ) STRICT;

    CREATE TABLE shares (reader TEXT NOT NULL, world INTEGER NOT NULL, PRIMARY KEY (reader, world)) STRICT, WITHOUT ROWID;
    ${GOVERNANCE_TABLES}`,
    `
    -- The owner, or for a child agent the root of its tree.
    ALTER TABLE worlds ADD COLUMN account TEXT NOT NULL DEFAULT '';
    UPDATE worlds SET account = owner;
    CREATE INDEX worlds_by_account ON worlds (account);

    -- PostgreSQL indexes no long text, and keeps the word "only" for itself.
    DROP INDEX entries_by_subject;
    CREATE INDEX entries_by_subject ON entries (world, substr(subject, 1, 200)) WHERE subject IS NOT NULL;
    ALTER TABLE drift_schedule RENAME COLUMN only TO id;

    -- The store's clock and the schema's hash at the time of the check.
    ALTER TABLE context_drift ADD COLUMN checked_seq INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE context_drift ADD COLUMN checked_hash TEXT NOT NULL DEFAULT '';

    -- The version that a held fact was swept from. For one that is held already, that is taken to be the one before.
    ALTER TABLE fact_marks ADD COLUMN held_from TEXT;
    UPDATE fact_marks SET held_from = (
      SELECT hash FROM schema_versions WHERE declared_at <= held_at ORDER BY seq DESC LIMIT 1 OFFSET 1
    ) WHERE held_at IS NOT NULL;`,
  ],
};
