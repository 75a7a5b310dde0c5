// Stores runs with their results. Lists are read a page at a time, so memory does not grow with them.
import { type Insertable, sql, type Updateable } from 'kysely';
import { z } from 'zod';
import { storedExactJson } from '../../../platform/storage/stored-json.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { workflowFile } from '../steps/format.ts';
import { firingRow, type Result, resultRow, type Run, type RunTables, workflowRow } from './records.ts';

export const PAGE = 128;

const fileRow = z.object({
  content: z.string(),
  workflow: storedExactJson(workflowFile),
  /** Only a list's length is stored here. Its items have their own rows. */
  inputs: storedExactJson(
    z.object({ values: z.record(z.string(), z.unknown()), lists: z.record(z.string(), z.int()) }),
  ),
});
export type StoredInputs = z.infer<typeof fileRow>['inputs'];

type Key = Pick<Run, 'seq'>;
type Fields = Updateable<RunTables['runs']>;
type NewRun = Omit<Insertable<RunTables['runs']>, 'status' | 'step' | 'position' | 'tallies' | 'updated_at'>;

const NO_ITEMS = { total: null, done: 0, fallback: 0, skipped: 0, failed: 0, pending: 0 };

export type Store = ReturnType<typeof createStore>;

export interface RunParts extends Runtime {
  store: Store;
}

export function createStore({ database, now }: Runtime) {
  const db = database.tables<RunTables>();
  const resultsIn = ({ seq }: Key) => db.selectFrom('run_results').selectAll().where('run', '=', seq);
  const updating = ({ seq }: Key, fields: Fields) =>
    db
      .updateTable('runs')
      .set({ ...fields, updated_at: now() })
      .where('seq', '=', seq);

  /** If several items share a purchase, only the first shows its amount. */
  async function putResults(run: number, results: Result[]): Promise<void> {
    const placeOf = (row: { run: number; step: number; position: number }) =>
      `${row.run}.${row.step}.${row.position}`;
    const paid = results.flatMap(({ attempt_id, amount }) => (amount === '0' ? [] : (attempt_id ?? [])));
    const shown = db.selectFrom('run_results').select(['attempt_id', 'run', 'step', 'position']);
    const earlier =
      paid.length > 0 ? await shown.where('attempt_id', 'in', paid).where('amount', '<>', '0').execute() : [];
    const shownAt = new Map(earlier.map((row) => [row.attempt_id, placeOf(row)]));
    const rows = results.map((result) => {
      const row = { ...result, run, value: JSON.stringify(result.value) };
      if (row.amount !== '0' && !shownAt.has(row.attempt_id)) shownAt.set(row.attempt_id, placeOf(row));
      return shownAt.get(row.attempt_id) === placeOf(row) ? row : { ...row, amount: '0' };
    });
    const changing = ['status', 'code', 'message', 'attempt_id', 'amount', 'request', 'value'] as const;
    const replacing = Object.fromEntries(changing.map((column) => [column, sql.ref(`excluded.${column}`)]));
    await db
      .insertInto('run_results')
      .values(rows)
      .onConflict((same) => same.columns(['run', 'step', 'position']).doUpdateSet(replacing))
      .execute();
  }

  /** Returns false, and changes nothing, unless the run has one of these statuses. */
  async function update(run: Key, from: readonly Run['status'][], fields: Fields): Promise<boolean> {
    const { numUpdatedRows } = await updating(run, fields).where('status', 'in', from).executeTakeFirst();
    return numUpdatedRows > 0n;
  }

  /** One page of a list's items, as JSON. It ends at `length`, because the run's proof covers no row past that. */
  async function items({ seq }: Key, input: string, from: number, length: number): Promise<string[]> {
    const all = db.selectFrom('workflow_items').select('value').where('run', '=', seq);
    const page = all.where('input', '=', input).where('position', '>=', from).orderBy('position');
    return (await page.limit(Math.min(PAGE, length - from)).execute()).map(({ value }) => value);
  }

  return {
    db,
    update,
    items,

    async at(seq: number): Promise<Run | undefined> {
      const row = await db.selectFrom('runs').selectAll().where('seq', '=', seq).executeTakeFirst();
      return row && (row.owner_id === null ? workflowRow : firingRow).parse(row);
    },

    /** Undefined if a run of that id exists. */
    add(run: NewRun, calls: { id: string; tool?: string }[]): Promise<Key | undefined> {
      const tallies = JSON.stringify(calls.map(({ id, tool }) => ({ id, tool, ...NO_ITEMS })));
      return db
        .insertInto('runs')
        .values({ ...run, status: 'running', step: 0, position: 0, tallies, updated_at: now() })
        .onConflict((known) => known.doNothing())
        .returning('seq')
        .executeTakeFirst();
    },

    /** Stores results with the run's progress, in the caller's transaction. Gives its status, if it still exists. */
    async save({ seq, step, position, tallies, waiting_since }: Run, results: Result[]) {
      const progress = { step, position, tallies: JSON.stringify(tallies), waiting_since };
      const saved = await updating({ seq }, progress).returning('status').executeTakeFirst();
      if (saved && results.length > 0) await putResults(seq, results);
      return saved?.status;
    },

    /** Goes on with a run that ended early. Pending items are asked for again, as their holds may have expired. */
    async reopen(run: Key & Pick<Run, 'status'>, fields: Fields = {}): Promise<void> {
      const open = { code: null, message: null, stopped_by: null, waiting_since: null, ended_at: null };
      if (!(await update(run, [run.status], { ...fields, ...open, status: 'running' }))) return;
      const results = db.updateTable('run_results').set({ attempt_id: null }).where('run', '=', run.seq);
      await results.where('status', '=', sql.lit('pending')).execute();
    },

    async forget(runs: Key[]): Promise<void> {
      if (runs.length === 0) return;
      const seqs = runs.map(({ seq }) => seq);
      for (const table of ['workflow_files', 'workflow_items', 'run_results'] as const)
        await db.deleteFrom(table).where('run', 'in', seqs).execute();
      await db.deleteFrom('runs').where('seq', 'in', seqs).execute();
    },

    /** The open runs that may be executed, oldest first. Of an owner's firings, that is only the oldest. */
    runnable() {
      const firsts = db
        .selectFrom('runs')
        .select(({ fn }) => fn.min('seq').as('seq'))
        .where('ended_at', 'is', null)
        .groupBy(['owner_id', sql`case when owner_id is null then seq end`]);
      return db
        .selectFrom('runs')
        .select(['seq as id', 'root_id as agent_id', 'owner_id', 'status'])
        .where('seq', 'in', firsts)
        .orderBy('seq')
        .execute();
    },

    /** An input as JSON, a page at a time. A list has one text for each item. */
    async *inputPages(run: Key, { values, lists }: StoredInputs, name: string): AsyncGenerator<string[]> {
      const length = Object.hasOwn(lists, name) ? lists[name] : undefined;
      if (length === undefined) yield [JSON.stringify(values[name])];
      else for (let from = 0; from < length; from += PAGE) yield await items(run, name, from, length);
    },

    file: async ({ seq }: Key) =>
      fileRow.parse(
        await db.selectFrom('workflow_files').selectAll().where('run', '=', seq).executeTakeFirst(),
      ),

    /** One page of a step's results. */
    async resultsOf(run: Key, step: number, from: number): Promise<Result[]> {
      const page = resultsIn(run)
        .where('step', '=', step)
        .where('position', '>=', from)
        .where('position', '<', from + PAGE);
      return (await page.orderBy('position').execute()).map((row) => resultRow.parse(row));
    },

    /** The purchases that it waits for. */
    async heldBy(run: Key): Promise<string[]> {
      const pending = await resultsIn(run).where('status', '=', sql.lit('pending')).execute();
      return pending.flatMap(({ attempt_id }) => attempt_id ?? []);
    },
  };
}
