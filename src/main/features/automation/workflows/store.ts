// Stores and finds the runs of workflows, with their files and inputs.
import { sql } from 'kysely';
import { parseExact } from '../../../../shared/json.ts';
import { resultRow, type Result, type WorkflowRun, workflowRow } from '../runs/records.ts';
import type { Store, StoredInputs } from '../runs/store.ts';
import { newestFirst, type Page } from '../runtime/rows.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { callsOf } from '../steps/format.ts';
import { GovernorError } from '../../../../shared/errors.ts';
import type { Job } from './job.ts';

const MOST_OPEN_RUNS = 100;
/** An agent and its children keep this many completed runs, and as many again that failed or were stopped. */
const ENDED_RUNS_KEPT = 1000;
const MOST_PAGE_CHARACTERS = 4_000_000;
const ITEMS_PER_INSERT = 500;

type NewRun = Pick<WorkflowRun, 'id' | 'agent_id' | 'root_id' | 'name' | 'network' | 'depth'> &
  Pick<WorkflowRun, 'digest' | 'lineage' | 'proof' | 'is_awaited'>;

export interface WorkflowParts extends Runtime {
  store: ReturnType<typeof createWorkflowStore>;
}

export function createWorkflowStore({ database, now }: Runtime, store: Store) {
  const { db } = store;
  const runs = db.selectFrom('runs').where('name', 'is not', null);
  const awaitedBy = (agentId: string) =>
    runs.where('is_awaited', '=', sql.lit(1)).where('agent_id', '=', agentId);

  async function newest(query: typeof runs): Promise<WorkflowRun | undefined> {
    const row = await newestFirst(query.selectAll(), { limit: 1 }).executeTakeFirst();
    return row && workflowRow.parse(row);
  }

  async function assertRoom(root_id: string): Promise<void> {
    const open = runs.select('seq').where((row) => row.and({ root_id, ended_at: null }));
    if ((await open.execute()).length < MOST_OPEN_RUNS) return;
    throw new GovernorError(
      'RATE_LIMITED',
      `An agent and its children may have ${MOST_OPEN_RUNS} unfinished runs. Stop one, or wait.`,
    );
  }

  async function addFile(run: number, { content, workflow, inputs }: Job): Promise<void> {
    const kept: StoredInputs = { values: {}, lists: {} };
    for (const [input, json] of Object.entries(inputs)) {
      if (!Array.isArray(json)) {
        kept.values[input] = parseExact(json);
        continue;
      }
      kept.lists[input] = json.length;
      for (let from = 0; from < json.length; from += ITEMS_PER_INSERT) {
        const page = json.slice(from, from + ITEMS_PER_INSERT);
        const items = page.map((value, offset) => ({ run, input, position: from + offset, value }));
        await db.insertInto('workflow_items').values(items).execute();
      }
    }
    const file = { run, content, workflow: JSON.stringify(workflow), inputs: JSON.stringify(kept) };
    await db.insertInto('workflow_files').values(file).execute();
  }

  async function add(run: NewRun, job: Job): Promise<void> {
    const added = await store.add({ ...run, created_at: now() }, job.workflow.steps.flatMap(callsOf));
    if (!added) return;
    await addFile(added.seq, job);
    // The new run replaces an earlier run of the same job, and the run whose purchases it reuses.
    for (const other of await awaitedBy(run.agent_id).select(['seq', 'lineage', 'digest']).execute()) {
      const isReplaced = other.lineage === run.lineage || (other.digest === run.digest && run.is_awaited);
      if (isReplaced && other.seq !== added.seq) await markSeen(other);
    }
    const ended = runs.select('seq').where('root_id', '=', run.root_id).where('ended_at', 'is not', null);
    const old = ended.orderBy('seq', 'desc').limit(MOST_OPEN_RUNS).offset(ENDED_RUNS_KEPT);
    for (const is of ['=', '<>'] as const)
      await store.forget(await old.where('status', is, 'completed').execute());
  }

  const markSeen = ({ seq }: { seq: number }) =>
    db.updateTable('runs').set({ is_awaited: 0 }).where('seq', '=', seq).execute();

  return {
    ...store,
    assertRoom,
    markSeen,
    /** Does nothing if the run exists. */
    add: (run: NewRun, job: Job) => database.transact(() => add(run, job)),
    get: (id: string) => newest(runs.where('id', '=', id)),
    latest: (agent_id: string, name: string) => newest(runs.where((row) => row.and({ agent_id, name }))),
    awaited: (agentId: string, digest: string) => newest(awaitedBy(agentId).where('digest', '=', digest)),

    /** Gives runs without their outputs, which may be large. */
    async list(filter: Partial<Pick<WorkflowRun, 'agent_id' | 'name' | 'lineage'>>, page: Page) {
      const brief = runs.select(workflowRow.keyof().exclude(['outputs']).options);
      const rows = await newestFirst(brief, page)
        .where((row) => row.and(filter))
        .execute();
      return rows.map((row) => workflowRow.parse({ ...row, outputs: null }));
    },

    /** In the order of steps, and then of items. Large values make the page shorter. */
    async resultsFrom(
      { seq }: WorkflowRun,
      [step, position]: number[],
      status: Result['status'] | undefined,
      limit: number,
    ) {
      const all = db
        .selectFrom('run_results')
        .where('run', '=', seq)
        .where(sql<boolean>`(step, position) >= (${step}, ${position})`)
        .orderBy('step')
        .orderBy('position');
      const wanted = status ? all.where('status', '=', status) : all;
      const sized = wanted.select(sql<number>`length(value)`.as('size')).select(['step', 'position']);
      const places = await sized.limit(limit + 1).execute();
      let [count, characters] = [0, 0];
      while (count < Math.min(limit, places.length) && characters <= MOST_PAGE_CHARACTERS)
        characters += places[count++]?.size ?? 0;
      const page = await wanted.selectAll().limit(count).execute();
      return { page: page.map((row) => resultRow.parse(row)), next: places[count] };
    },
  };
}
