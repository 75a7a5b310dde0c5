// Changes one world, inside a transaction, and keeps its totals and the log of removals in step.
import { sql } from 'kysely';
import { GovernorError } from '../../../../shared/errors.ts';
import { type Filter, OPERATOR, type Status, type World } from '../types.ts';
import { REMOVALS_KEPT } from './format.ts';
import { findWorld, type Page, selectRows } from './reads.ts';
import type { Draft, Row } from './rows.ts';
import { type FactTables, inChunks, type Tally } from './tables.ts';

/** The first three are for an agent together with its children, and the others for each by itself. */
export const LIMITS = {
  entries: 1_000_000,
  characters: 128_000_000,
  rules: 2000,
  predicates: 2000,
  namespaces: 100,
};
export type Limits = typeof LIMITS;

export type Editor = Awaited<ReturnType<typeof beginEdit>>;

/** `account` is whose limits the world counts against. */
export async function beginEdit(db: FactTables, named: World, account: string, now: number) {
  const { owner, namespace } = named;
  const found = await findWorld(db, named);
  const create = () =>
    db.insertInto('worlds').values({ owner, namespace, account, updated_at: now }).returning('id');
  const world = found.id ?? (await create().executeTakeFirstOrThrow()).id;
  let seq = found.clock;
  const tallies = new Map<string, Tally>();

  function count({ predicate, kind, status, body }: Row, by: 1 | -1): void {
    const zero = { active: 0, quarantined: 0, characters: 0, added_seq: 0, removed_seq: 0 };
    const tally = tallies.get(kind + predicate) ?? { world, predicate, kind, ...zero };
    tallies.set(kind + predicate, tally);
    tally[status] += by;
    tally.characters += by * body.length;
    if (status === 'active') tally[by > 0 ? 'added_seq' : 'removed_seq'] = seq;
  }

  async function insert(rows: Row[]): Promise<void> {
    const values = rows.map((row) => ({ ...row, world }));
    if (rows.length > 0) await db.insertInto('entries').values(values).execute();
  }

  async function remove(all: readonly Row[]): Promise<void> {
    for (const rows of inChunks(all)) {
      const removals = rows.flatMap((row) => {
        seq++;
        count(row, -1);
        return row.status === 'active' ? { seq, world, predicate: row.predicate, entry_seq: row.seq } : [];
      });
      const numbers = rows.map((row) => row.seq);
      await db.deleteFrom('entries').where('seq', 'in', numbers).execute();
      if (removals.length > 0) await db.insertInto('removals').values(removals).execute();
    }
  }

  /** A quarantined fact that is forgotten and stated again stays quarantined, unless it is the operator's. */
  async function quarantinedAmong(handles: string[]): Promise<Set<string>> {
    if (owner === OPERATOR || handles.length === 0) return new Set();
    const marks = db.selectFrom('fact_marks').select('handle').where('handle', 'in', handles);
    return new Set((await marks.where('held_at', 'is not', null).execute()).map(({ handle }) => handle));
  }

  const select = (filter: Filter, page?: Page) => selectRows(db, named, filter, page);

  return {
    world,
    select,
    remove,

    async add(all: readonly Draft[], given: Status = 'active'): Promise<{ row: Row; isNew: boolean }[]> {
      const added: { row: Row; isNew: boolean }[] = [];
      for (const drafts of inChunks(all)) {
        const handles = drafts.flatMap(({ handle }) => handle ?? []);
        const [existing, quarantined] = await Promise.all([select({ handles }), quarantinedAmong(handles)]);
        const known = new Map(existing.map((row) => [row.handle, row]));
        const fresh: Row[] = [];
        for (const draft of drafts) {
          const handle = draft.handle ?? `e_${(seq + 1).toString(16).padStart(12, '0')}`;
          const status = quarantined.has(handle) ? 'quarantined' : given;
          const isNew = !known.has(handle);
          const row = known.get(handle) ?? { ...draft, seq: ++seq, handle, status, created_at: now };
          added.push({ row, isNew });
          if (!isNew) continue;
          known.set(handle, row);
          fresh.push(row);
          count(row, 1);
        }
        await insert(fresh);
      }
      return added;
    },

    /**
     * Gives the handles whose status changed. A released fact gets a new `seq`, so that readers see it as an addition.
     * A rule keeps its `seq`, because clause order matters.
     */
    async setStatus(handles: readonly string[], status: Status): Promise<string[]> {
      const all = (await select({ handles }, { isOldestFirst: true })).filter((row) => row.status !== status);
      for (const rows of inChunks(all)) {
        await remove(rows);
        await insert(
          rows.map((row) => {
            const moved = {
              ...row,
              status,
              seq: status === 'active' && row.kind === 'fact' ? ++seq : row.seq,
            };
            count(moved, 1);
            return moved;
          }),
        );
      }
      return all.map(({ handle }) => handle);
    },

    async finish(): Promise<void> {
      const changed = [...tallies.values()];
      if (changed.length === 0) return;
      tallies.clear();
      const sum = (column: string) => sql.raw<number>(`predicates.${column} + excluded.${column}`);
      const latest = (column: string) =>
        sql.raw<number>(`coalesce(nullif(excluded.${column}, 0), predicates.${column})`);
      const totals = inChunks(changed).map((rows) =>
        db
          .insertInto('predicates')
          .values(rows)
          .onConflict((conflict) =>
            conflict.columns(['world', 'predicate', 'kind']).doUpdateSet({
              active: sum('active'),
              quarantined: sum('quarantined'),
              characters: sum('characters'),
              added_seq: latest('added_seq'),
              removed_seq: latest('removed_seq'),
            }),
          ),
      );
      const rules_seq = changed.some(({ kind }) => kind === 'rule') ? seq : undefined;
      const forgotten = seq - REMOVALS_KEPT;
      const tidying = changed.some(({ removed_seq }) => removed_seq > 0) && forgotten > 0;
      const statements = [
        ...totals,
        db
          .updateTable('worlds')
          .set({ updated_at: now, changed_seq: seq, rules_seq })
          .where('id', '=', world),
        db.updateTable('clock').set({ seq }),
      ];
      await Promise.all(statements.map((statement) => statement.execute()));
      if (!tidying) return;
      await db.deleteFrom('removals').where('seq', '<=', forgotten).execute();
      await sql`DELETE FROM predicates
        WHERE world = ${world} AND active + quarantined = 0 AND removed_seq <= ${forgotten}`.execute(db);
    },

    /** Call this after `finish`. */
    async checkLimits(limits: Limits): Promise<void> {
      const { rows } = await sql<Record<string, number | null>>`
        SELECT sum(active + quarantined) AS entries, sum(characters) AS characters,
          sum(CASE kind WHEN 'rule' THEN active + quarantined END) AS rules,
          count(CASE owner WHEN ${owner} THEN 1 END) AS predicates,
          count(DISTINCT CASE owner WHEN ${owner} THEN world END) AS namespaces
        FROM worlds CROSS JOIN predicates WHERE world = id AND account = ${account} AND active + quarantined > 0`.execute(
        db,
      );
      for (const [name, most] of Object.entries(limits)) {
        if ((rows[0]?.[name] ?? 0) <= most) continue;
        const who = ['predicates', 'namespaces'].includes(name)
          ? 'One owner'
          : 'One owner, with any children,';
        throw new GovernorError(
          'FACT_LIMIT',
          `${who} may keep at most ${most} ${name} in the fact store. Nothing was stored. Forget what is no longer needed.`,
        );
      }
    },
  };
}
