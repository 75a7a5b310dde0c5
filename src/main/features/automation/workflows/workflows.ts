// The workflow service: what an agent or the operator may do with a run.
import { GovernorError } from '../../../../shared/errors.ts';
import type { AuthorizedCall } from '../../../platform/operations/operation.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { toolsOf } from './file/tools.ts';
import type { Result, WorkflowRun } from '../runs/records.ts';
import { OPEN, type Runner } from '../runs/runner.ts';
import { createWorkflowStore } from './store.ts';
import { assertMayRunAs } from './job.ts';
import { viewResults, viewRun } from './views.ts';
import { requireMaySpend } from '../../access/ownership.ts';

export type Workflows = ReturnType<typeof createWorkflows>;

export function createWorkflows({ runner, ...runtime }: Runtime & { runner: Runner }) {
  const { database, ledger, operations } = runtime;
  const store = createWorkflowStore(runtime, runner.store);

  /** Another agent's run looks like one that does not exist. */
  async function find(id: string, { caller }: AuthorizedCall): Promise<WorkflowRun> {
    const run = await store.get(id);
    if (run && (caller.role !== 'agent' || caller.agentId === run.agent_id)) return run;
    throw new GovernorError('UNKNOWN_RUN', `There is no run "${id}". workflow_list gives the ids.`);
  }

  async function resume(run: WorkflowRun, call: AuthorizedCall): Promise<void> {
    if (run.status === 'completed') return;
    if (run.ended_at !== null) {
      // If the session was stopped, `stopped_by` is empty, and that counts as the operator too.
      if (run.status === 'stopped' && run.stopped_by !== 'agent' && call.caller.role === 'agent')
        throw new GovernorError(
          'STOPPED_BY_OPERATOR',
          `The operator stopped run "${run.id}", and only they can resume it.`,
        );
      await assertMayRunAs(ledger, call, run.agent_id, toolsOf((await store.file(run)).workflow, operations));
      await requireMaySpend(ledger, call, (await ledger.session(run.id, run.agent_id)).network);
      await ledger.requireMayAct(run.agent_id);
      await store.assertRoom(run.root_id);
      await ledger.resumeSession({ id: run.id }, call.seal);
      await database.transact(() => store.reopen(run));
    }
    runner.wakeFor(run.seq);
  }

  async function view(run: WorkflowRun) {
    const { budget } = await ledger.sessionState(run.id);
    return viewRun(run, budget, run.ended_at !== null || (await runner.hasExecutor(run.seq)));
  }

  return {
    ...runtime,
    store,
    find,
    view,
    resume,

    async stop(run: WorkflowRun, { caller }: AuthorizedCall): Promise<void> {
      await database.transact(async () => {
        const isOperators = caller.role !== 'agent' || (await store.at(run.seq))?.stopped_by === 'operator';
        const stopped_by = isOperators ? 'operator' : 'agent';
        await store.update(run, OPEN, { status: 'stopping', code: null, message: null, stopped_by });
        if (isOperators) await store.update(run, ['stopped'], { stopped_by });
      });
      runner.wakeFor(run.seq);
    },

    /** Returns the run when it ends or the time is up. With `peek`, the run is not marked as seen. */
    async waitForRun(id: string, seconds: number, call: AuthorizedCall, { peek = false } = {}) {
      let run = await find(id, call);
      if (run.ended_at === null && seconds > 0) {
        const { isCutShort } = await runner.waitWhile(run.seq, OPEN, seconds * 1000, call.signal);
        if (isCutShort)
          throw new GovernorError(
            'WORKFLOW_INTERRUPTED',
            `The wait for run "${id}" was cut short. It goes on whenever Governor runs: see workflow_status, and do not start another.`,
          );
        run = await find(id, call);
      }
      if (run.status === 'completed' && run.is_awaited && !peek) await store.markSeen(run);
      return view(run);
    },

    results: async (
      run: WorkflowRun,
      { from = '0.0', status, limit }: { from?: string; status?: Result['status']; limit: number },
    ) => viewResults(run, await store.resultsFrom(run, from.split('.').map(Number), status, limit)),

    close: runner.close,
  };
}
