// Starts a run, follows it until it ends or Ctrl+C stops it, and reports it.
import { resolve } from 'node:path';
import { dataOf } from '../../client/refusal.ts';
import { exportRun, formatOf } from '../../main/features/automation/workflows/export.ts';
import { resultsView, type RunView, runView } from '../../main/features/automation/workflows/views.ts';
import { assertMayHoldReport, replaceFile } from '../../main/platform/storage/replace-file.ts';
import { GovernorError, messageOf } from '../../shared/errors.ts';
import { MAX_PAGE } from '../../shared/fields.ts';
import type { Reply } from '../../shared/reply.ts';
import type { Invocation } from '../invocation.ts';
import { printLines, printProblem } from '../terminal.ts';
import type { Call } from './caller.ts';
import { progressLine, runLines } from './show.ts';

const CHOICES: Record<string, string> = {
  WORKFLOW_CHANGED: 'See --reuse, --fresh and --resume.',
  WORKFLOW_REPEATS: 'Nothing was paid. See --reuse, --fresh and --agent.',
};

/** Gives the run once it has ended, or has waited too long without moving. */
async function follow(
  invocation: Invocation,
  call: Call,
  started: RunView,
  waitSeconds: number,
): Promise<RunView> {
  const { run_id } = started;
  const { signal } = invocation;
  /** Returns null if Ctrl+C interrupted the request. */
  const pollStatus = async () => {
    const asked = call('workflow_status', { run_id, wait_seconds: 1, peek: true }, signal);
    await asked.catch(() => {});
    return signal.aborted ? null : asked;
  };
  let [run, shown, movedAt] = [started, '', performance.now()];
  printProblem(
    run.ended_at === null
      ? `Run ${run_id} is under way as "${run.agent_id}" on ${run.network}. Ctrl+C stops it.`
      : `Run ${run_id} had ended at ${run.ended_at}, so nothing is bought now.`,
  );
  while (run.ended_at === null) {
    const reply = signal.aborted ? await call('workflow_stop', { run_id }) : await pollStatus();
    if (!reply) continue;
    run = runView.parse(dataOf(reply));
    const line = progressLine(run);
    if (line !== shown && run.ended_at === null) printProblem(line);
    if (line !== shown || run.status !== 'waiting') [shown, movedAt] = [line, performance.now()];
    if (run.status === 'waiting' && performance.now() - movedAt >= waitSeconds * 1000) break;
  }
  return run;
}

async function writeResults(call: Call, run: RunView, path: string): Promise<void> {
  const readPage = async (from: string | undefined) =>
    resultsView.parse(dataOf(await call('workflow_results', { run_id: run.run_id, from, limit: MAX_PAGE })));
  await replaceFile(path, exportRun(run, formatOf(path), readPage)).catch((error: unknown) => {
    const next = `The run is ${run.status}, and its results are kept: governor workflows export ${run.run_id} FILE`;
    throw new GovernorError('FILE_UNWRITABLE', `${messageOf(error)}. ${next}`);
  });
}

function replyFor(run: RunView): Reply {
  const { run_id, status, code, message } = run;
  if (status === 'completed')
    return { ok: true, code: 'COMPLETED', data: run, message: message ?? undefined };
  const next = `To go on: governor workflow --resume ${run_id}`;
  return {
    ok: false,
    code: `WORKFLOW_${status.toUpperCase()}`,
    data: run,
    message: `${message} (${code}) ${next}`,
  };
}

export async function runToEnd(
  invocation: Invocation,
  call: Call,
  start: () => Promise<Reply>,
  options: { wait: number; out?: string },
) {
  const out = options.out === undefined ? undefined : resolve(options.out);
  if (out !== undefined) assertMayHoldReport(invocation.settings().dataDir, out);
  if (invocation.signal.aborted) return;
  const reply = await start();
  const started = runView.safeParse(reply.data).data;
  const choices = CHOICES[reply.code];
  if (choices) return invocation.report({ ...reply, message: `${reply.message} ${choices}` });
  if (!started) return invocation.report(reply);
  const run = await follow(invocation, call, started, options.wait);
  if (out !== undefined) await writeResults(call, run, out);
  // Until this call marks the run as seen, repeating the command returns this run and buys nothing.
  if (run.status === 'completed' && !invocation.signal.aborted) {
    invocation.ignoreInterruptions();
    await call('workflow_status', { run_id: run.run_id });
  }
  invocation.report(
    replyFor(run),
    () => printLines(...runLines(run), ...(out ? [`Results: ${out}`] : [])),
    run,
  );
}
