// Changes one world, inside a transaction, and keeps its totals and the log of removals in step.
import { GovernorError } from '../../../../shared/errors.ts';
import { HELD_MARK } from './governance-tables.ts';
import { type Entry, OPERATOR, type Status, type World } from '../types.ts';
import { REMOVALS_KEPT } from './format.ts';
import type { Draft, Row } from './rows.ts';
import { clockOf, findWorld, type Statements } from './statements.ts';

/** Limits for each owner, summed over all of its namespaces. */
export const LIMITS = {
  entries: 1_000_000,
  characters: 128_000_000,
  rules: 2000,
  predicates: 2000,
  namespaces: 100,
};
export type Limits = typeof LIMITS;

interface Tally extends Pick<Entry, 'predicate' | 'kind'>, Record<Status, number> {
  characters: number;
  added: number;
  removed: number;
}

export type Editor = ReturnType<typeof beginEdit>;

export function beginEdit(sql: Statements, { owner, namespace }: World, now: number) {
  const world =
    findWorld(sql, { owner, namespace })?.id ??
    Number(
      sql.run('INSERT INTO worlds (owner, namespace, updated_at) VALUES (?, ?, ?)', owner, namespace, now)
        .lastInsertRowid,
    );
  let seq = clockOf(sql);
  const tallies = new Map<string, Tally>();

  function count({ predicate, kind, status, body }: Row, by: 1 | -1): void {
    const key = kind + predicate;
    const tally = tallies.get(key) ?? {
      predicate,
      kind,
      active: 0,
      quarantined: 0,
      characters: 0,
      added: 0,
      removed: 0,
    };
    tallies.set(key, tally);
    tally[status] += by;
    tally.characters += by * body.length;
    if (status === 'active') tally[by > 0 ? 'added' : 'removed'] = seq;
  }

  function leave(row: Row): void {
    seq++;
    if (row.status === 'active')
      sql.run('INSERT INTO removals VALUES (?, ?, ?, ?)', seq, world, row.predicate, row.seq);
    count(row, -1);
  }

  return {
    world,

    add(draft: Draft): { row: Row; isNew: boolean } {
      const { kind, predicate, subject, body, tag } = draft;
      const handle = draft.handle ?? `e_${(seq + 1).toString(16).padStart(12, '0')}`;
      // A quarantined fact that is forgotten and stated again stays quarantined, unless it is the operator's.
      const wasHeld = owner !== OPERATOR && draft.handle !== null && sql.get(HELD_MARK, handle) !== undefined;
      const status = wasHeld ? 'quarantined' : 'active';
      const { changes } = sql.run(
        `INSERT INTO entries VALUES (@seq, @handle, @world, @kind, @predicate, @subject, @body, @tag, @status, @now)
         ON CONFLICT (handle) DO NOTHING`,
        { seq: seq + 1, handle, world, kind, predicate, subject, body, tag, status, now },
      );
      const existing = changes === 0 && sql.get<Row>('SELECT * FROM entries WHERE handle = ?', handle);
      if (existing) return { row: existing, isNew: false };
      const row: Row = { ...draft, seq: ++seq, handle, status, created_at: now };
      count(row, 1);
      return { row, isNew: true };
    },

    remove(row: Row): void {
      sql.run('DELETE FROM entries WHERE seq = ?', row.seq);
      leave(row);
    },

    /**
     * A released fact gets a new `seq`, so that readers see it as an addition. A rule keeps its `seq`, because clause
     * order matters.
     */
    setStatus(row: Row, status: Status): void {
      leave(row);
      const renumbered = status === 'active' && row.kind === 'fact' ? seq : row.seq;
      sql.run('UPDATE entries SET status = ?, seq = ? WHERE seq = ?', status, renumbered, row.seq);
      count({ ...row, status }, 1);
    },

    finish(): void {
      if (tallies.size === 0) return;
      for (const tally of tallies.values()) {
        sql.run(
          `INSERT INTO predicates VALUES (@world, @predicate, @kind, @active, @quarantined, @characters, @added, @removed)
           ON CONFLICT DO UPDATE SET active = active + @active, quarantined = quarantined + @quarantined,
             characters = characters + @characters, added_seq = max(added_seq, @added), removed_seq = max(removed_seq, @removed)`,
          { ...tally, world },
        );
      }
      const rulesSeq = tallies.values().some(({ kind }) => kind === 'rule') ? seq : 0;
      sql.run(
        'UPDATE worlds SET updated_at = ?, changed_seq = ?, rules_seq = max(rules_seq, ?) WHERE id = ?',
        now,
        seq,
        rulesSeq,
        world,
      );
      sql.run('UPDATE clock SET seq = ?', seq);
      sql.run('DELETE FROM removals WHERE seq <= ?', seq - REMOVALS_KEPT);
      sql.run(
        'DELETE FROM predicates WHERE world = ? AND active + quarantined = 0 AND removed_seq <= ?',
        world,
        seq - REMOVALS_KEPT,
      );
      tallies.clear();
    },
  };
}

export function checkLimits(sql: Statements, owner: string, limits: Limits): void {
  const used = sql.get<Record<string, number>>(
    `SELECT total(active + quarantined) AS entries, total(characters) AS characters,
       total((active + quarantined) * (kind = 'rule')) AS rules, count(*) AS predicates, count(DISTINCT world) AS namespaces
     FROM worlds CROSS JOIN predicates ON world = id WHERE owner = ? AND active + quarantined > 0`,
    owner,
  );
  for (const [name, most] of Object.entries(limits)) {
    if ((used?.[name] ?? 0) <= most) continue;
    throw new GovernorError(
      'FACT_LIMIT',
      `One owner may keep at most ${most} ${name} in the fact store. Nothing was stored. Forget what is no longer needed.`,
    );
  }
}
