// Stores runs with their inputs and results. Lists are read a page at a time, so memory does not grow with them.
import { z } from 'zod';
import { parseExact } from '../../../../../shared/json.ts';
import { groupCommits } from '../../../../platform/storage/group-commit.ts';
import { storedExactJson } from '../../../../platform/storage/stored-json.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { type Workflow, workflowFile } from '../file/format.ts';
import type { JsonInputs } from '../file/json-inputs.ts';
import { type Result, resultRow, type Run, runRow } from './records.ts';

/** Each agent keeps this many completed runs, and as many again that failed or were stopped. */
const ENDED_RUNS_KEPT = 1000;
const MOST_PAGE_CHARACTERS = 4_000_000;

/** Every column but the outputs, which may be large. */
const SUMMARY_COLUMNS = Object.keys(runRow.shape)
  .map((column) => (column === 'outputs' ? "'null' AS outputs" : column))
  .join();

const fileRow = z.object({
  content: z.string(),
  workflow: storedExactJson(workflowFile),
  /** Only a list's length is stored here. Its items have their own rows. */
  inputs: storedExactJson(
    z.object({ values: z.record(z.string(), z.unknown()), lists: z.record(z.string(), z.int()) }),
  ),
});
export type RunFile = z.infer<typeof fileRow>;

const itemRow = z.object({ value: storedExactJson(z.unknown()) });

export interface Job {
  content: string;
  workflow: Workflow;
  inputs: JsonInputs;
}

type NewRun = Pick<Run, 'id' | 'agent_id' | 'name' | 'network' | 'digest' | 'lineage' | 'proof'> &
  Pick<Run, 'depth' | 'tallies' | 'is_awaited'>;

export type Store = ReturnType<typeof createStore>;

export interface WorkflowParts extends Runtime {
  store: Store;
}

export function createStore({ database, now }: Runtime) {
  let commits: ReturnType<typeof groupCommits> | undefined;
  const prepare = (query: string) => database.open().prepare(query);
  const runs = (clause: string, ...values: unknown[]) =>
    database.select(runRow, `SELECT * FROM workflow_runs ${clause}`, ...values);
  const results = (clause: string, ...values: unknown[]) =>
    database.select(resultRow, `SELECT * FROM workflow_results ${clause}`, ...values);
  const get = (id: string): Run | undefined => runs('WHERE id = ?', id)[0];

  const update = (seq: number, fields: Partial<Run>) =>
    database.update('workflow_runs', 'seq', seq, { ...fields, updated_at: now() });

  function forget(seq: unknown): void {
    for (const table of ['workflow_files', 'workflow_items', 'workflow_results'])
      prepare(`DELETE FROM ${table} WHERE run = ?`).run(seq);
    prepare('DELETE FROM workflow_runs WHERE seq = ?').run(seq);
  }

  function add(run: NewRun, { content, workflow, inputs }: Job): void {
    if (get(run.id)) return;
    // The new run replaces an earlier run of the same job, and the run whose purchases it reuses.
    prepare(
      `UPDATE workflow_runs SET is_awaited = 0
       WHERE is_awaited = 1 AND agent_id = @agent_id AND (lineage = @lineage OR (digest = @digest AND @is_awaited))`,
    ).run(run);
    const start = { status: 'running', step: 0, position: 0, outputs: 'null' };
    const created_at = now();
    const row = { ...run, ...start, created_at, updated_at: created_at };
    const { lastInsertRowid: seq } = database.insert('workflow_runs', row);

    const kept: RunFile['inputs'] = { values: {}, lists: {} };
    const addItem = prepare('INSERT INTO workflow_items VALUES (?, ?, ?, ?)');
    for (const [name, value] of Object.entries(inputs)) {
      if (Array.isArray(value)) {
        kept.lists[name] = value.length;
        for (const [position, item] of value.entries()) addItem.run(seq, name, position, item);
      } else kept.values[name] = parseExact(value);
    }
    database.insert('workflow_files', { run: seq, content, workflow, inputs: kept });

    const old = prepare(
      `SELECT seq FROM workflow_runs WHERE agent_id = ? AND ended_at IS NOT NULL AND (status = 'completed') = ?
       ORDER BY seq DESC LIMIT -1 OFFSET ${ENDED_RUNS_KEPT}`,
    ).pluck();
    for (const one of [...old.all(run.agent_id, 1), ...old.all(run.agent_id, 0)]) forget(one);
  }

  return {
    get,
    update,
    transact: database.transact,
    /** Does nothing if the run exists. */
    add: (run: NewRun, job: Job) => database.transact(() => add(run, job)),
    open: () => runs('WHERE ended_at IS NULL ORDER BY seq'),
    latest: (agentId: string, name: string): Run | undefined =>
      runs('WHERE agent_id = ? AND name = ? ORDER BY seq DESC LIMIT 1', agentId, name)[0],
    awaited: (agentId: string, digest: string): Run | undefined =>
      runs('WHERE is_awaited = 1 AND agent_id = ? AND digest = ?', agentId, digest)[0],
    list: (
      agentId: string | null,
      { before = Number.MAX_SAFE_INTEGER, limit }: { before?: number; limit: number },
    ) =>
      database.select(
        runRow,
        `SELECT ${SUMMARY_COLUMNS} FROM workflow_runs WHERE agent_id = coalesce(?, agent_id) AND seq < ? ORDER BY seq DESC LIMIT ?`,
        agentId,
        before,
        limit,
      ),

    file: ({ seq }: Run) => fileRow.parse(prepare('SELECT * FROM workflow_files WHERE run = ?').get(seq)),

    items: ({ seq }: Run, input: string, from: number, count: number) =>
      database
        .select(
          itemRow,
          'SELECT value FROM workflow_items WHERE run = ? AND input = ? AND position >= ? ORDER BY position LIMIT ?',
          seq,
          input,
          from,
          count,
        )
        .map(({ value }) => value),

    itemsAsJson: ({ seq }: Run, input: string, count: number) =>
      database
        .open()
        .prepare<[number, string, number], string>(
          'SELECT value FROM workflow_items WHERE run = ? AND input = ? ORDER BY position LIMIT ?',
        )
        .pluck()
        .iterate(seq, input, count),

    resultsOf: ({ seq }: Run, step: number, from: number, count: number) =>
      results(
        'WHERE run = ? AND step = ? AND position >= ? AND position < ? ORDER BY position',
        seq,
        step,
        from,
        from + count,
      ),

    /** In the order of steps, and then of items. Large values make the page shorter. */
    resultsFrom({ seq }: Run, [step, position]: number[], status: string | null, limit: number) {
      const page: Result[] = [];
      let characters = 0;
      const rows = prepare(
        `SELECT * FROM workflow_results WHERE run = ? AND (step, position) >= (?, ?) AND status = coalesce(?, status)
         ORDER BY step, position`,
      ).iterate(seq, step, position, status);
      for (const row of rows) {
        const result = resultRow.parse(row);
        if (page.length === limit || characters > MOST_PAGE_CHARACTERS) return { page, next: result };
        page.push(result);
        characters += JSON.stringify(result.value).length;
      }
      return { page };
    },

    pending: ({ seq }: Run) =>
      results("INDEXED BY pending_workflow_results WHERE run = ? AND status = 'pending'", seq),

    /** Pending items are retried, because their holds may have expired while the run was stopped. */
    reopen({ seq }: Run): void {
      update(seq, { status: 'running', code: null, message: null, stopped_by: null, ended_at: null });
      prepare("UPDATE workflow_results SET attempt_id = NULL WHERE run = ? AND status = 'pending'").run(seq);
    },

    /** Resolves once the results are on disk. If several items share a purchase, only the first shows its amount. */
    save: ({ seq }: Run, rows: Result[], progress: Partial<Run>) =>
      (commits ??= groupCommits(database.open())).commit(() => {
        const put = prepare(
          `INSERT INTO workflow_results VALUES (@seq, @step, @position, @label, @status, @code, @message, @attempt_id,
             iif(EXISTS (SELECT 1 FROM workflow_results INDEXED BY workflow_results_by_attempt
                         WHERE attempt_id = @attempt_id AND amount <> '0' AND (run, step, position) <> (@seq, @step, @position)),
                 '0', @amount), @value)
           ON CONFLICT DO UPDATE SET status = excluded.status, code = excluded.code, message = excluded.message,
             attempt_id = excluded.attempt_id, amount = excluded.amount, value = excluded.value`,
        );
        for (const row of rows) put.run({ ...row, seq, value: JSON.stringify(row.value) });
        update(seq, progress);
      }),
  };
}
