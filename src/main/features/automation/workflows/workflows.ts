// The workflow service: what an agent or the operator may do with a run.
import { setTimeout as sleep } from 'node:timers/promises';
import { GovernorError } from '../../../../shared/errors.ts';
import type { AuthorizedCall } from '../../../platform/operations/operation.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { toolsOf } from './file/tools.ts';
import type { Run } from './run/records.ts';
import { createRunner } from './run/runner.ts';
import { createStore } from './run/store.ts';
import { assertMayRunAs, type StartRequest, startRun } from './start.ts';
import { viewResults, viewRun } from './views.ts';
import { requireMaySpend } from '../../access/ownership.ts';

const POLL_MS = 50;
const POLL_WAITING_MS = 250;

export type Workflows = ReturnType<typeof createWorkflows>;

export function createWorkflows(runtime: Runtime) {
  const { ledger, operations } = runtime;
  const store = createStore(runtime);
  const parts = { ...runtime, store };
  const runner = createRunner(parts);

  /** Another agent's run looks like one that does not exist. */
  function find(id: string, { caller }: AuthorizedCall): Run {
    const run = store.get(id);
    if (run && (caller.role !== 'agent' || caller.agentId === run.agent_id)) return run;
    throw new GovernorError('UNKNOWN_RUN', `There is no run "${id}". workflow_list gives the ids.`);
  }

  async function resume(run: Run, call: AuthorizedCall): Promise<void> {
    if (run.status === 'completed') return;
    if (run.ended_at !== null) {
      // If the session was stopped, `stopped_by` is empty, and that counts as the operator too.
      if (run.status === 'stopped' && run.stopped_by !== 'agent' && call.caller.role === 'agent')
        throw new GovernorError(
          'STOPPED_BY_OPERATOR',
          `The operator stopped run "${run.id}", and only they can resume it.`,
        );
      await assertMayRunAs(ledger, call, run.agent_id, toolsOf(store.file(run).workflow, operations));
      await requireMaySpend(ledger, call, (await ledger.session(run.id, run.agent_id)).network);
      await ledger.requireMayAct(run.agent_id);
      await ledger.resumeSession({ id: run.id }, call.seal);
      store.transact(() => store.get(run.id)?.status === run.status && store.reopen(run));
    }
    runner.schedule(run.id);
  }

  async function view(run: Run) {
    const { budget } = await ledger.sessionState(run.id);
    return viewRun(run, budget, run.ended_at !== null || (await runner.hasExecutor(run.id)));
  }

  return {
    parts,
    find,
    view,
    resume,

    /** Returns the run as it was before it was resumed. */
    async start(request: StartRequest, call: AuthorizedCall): Promise<Run> {
      const run = await startRun(parts, request, call);
      // An idempotency key names one attempt, so a repeated scheduled call must not undo a stop.
      if (request.idempotency_key === undefined || run.ended_at === null) await resume(run, call);
      return run;
    },

    stop({ id, seq }: Run, { caller }: AuthorizedCall): void {
      store.transact(() => {
        const { status, ended_at, stopped_by } = store.get(id) ?? {};
        const by = caller.role === 'agent' && stopped_by !== 'operator' ? 'agent' : 'operator';
        if (ended_at === null)
          store.update(seq, { status: 'stopping', code: null, message: null, stopped_by: by });
        else if (status === 'stopped' && by === 'operator') store.update(seq, { stopped_by: by });
      });
      runner.schedule(id);
    },

    /** Returns the run when it ends or the time is up. With `peek`, the run is not marked as seen. */
    async waitForRun(id: string, seconds: number, call: AuthorizedCall, { peek = false } = {}) {
      const deadline = performance.now() + seconds * 1000;
      const isCutShort = () => call.signal?.aborted || runner.isClosed();
      let run = find(id, call);
      while (run.ended_at === null && performance.now() < deadline) {
        await sleep(run.status === 'waiting' ? POLL_WAITING_MS : POLL_MS);
        if (isCutShort())
          throw new GovernorError(
            'WORKFLOW_INTERRUPTED',
            `The wait for run "${id}" was cut short. It goes on whenever Governor runs: see workflow_status, and do not start another.`,
          );
        run = find(id, call);
      }
      if (run.status === 'completed' && run.is_awaited && !peek) store.update(run.seq, { is_awaited: 0 });
      return view(run);
    },

    results: (run: Run, { from = '0.0', status, limit }: { from?: string; status?: string; limit: number }) =>
      viewResults(run, store.resultsFrom(run, from.split('.').map(Number), status ?? null, limit)),

    close: () => runner.close(),
  };
}
