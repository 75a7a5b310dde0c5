// One run of a session, from its briefing to its report.
import type { z } from 'zod';
import { ok, type Reply } from '../../../../shared/reply.ts';
import type { RunLimits } from '../../../../shared/run-limits.ts';
import type { FeatureEntry, SessionState } from '../../../core/ledger/inputs.ts';
import { subjectOf } from '../../../core/ledger/journal.ts';
import type { Ledger } from '../../../core/ledger/ledger.ts';
import type { Session } from '../../../core/ledger/records.ts';
import type { Dispatch } from '../../../platform/operations/dispatch.ts';
import type { Operation } from '../../../platform/operations/operation.ts';
import type { Gateway } from '../../gateway/gateway.ts';
import type { Reports } from '../../reports/report-files.ts';
import { budgetAndRunway, forecastOf } from '../../runway/budget-and-runway.ts';
import { addUsage, NO_USAGE, tokensIn, type Usage, usageOf, viewUsage } from '../../spending/model-usage.ts';
import type { Consult, Model } from '../gemini/model.ts';
import type { Scout } from '../scout/scout.ts';
import { briefingFor } from './briefing.ts';
import { type LoopResult, runLoop } from './loop.ts';
import type { RunResult } from './result.ts';
import { toolboxFor } from './tools.ts';
import { type callView, clipped, type Line, lineEntry, toolLine, viewCall } from './transcript.ts';

export interface ExecuteParts {
  ledger: Ledger;
  reports: Reports;
  scout: Scout;
  gateway: Gateway;
  offered: Iterable<Operation>;
  dispatch: Dispatch;
  onChange: () => void;
}

export interface RunPlan {
  model: Model;
  limits: RunLimits;
  /** Left out for a script. */
  gemini?: { name: string; consult: Consult; discoverVendors: boolean; registryUrl: string | undefined };
}

/** What a run is doing that is not in its transcript yet. */
export interface LiveState {
  text: string;
  call: z.output<typeof callView> | null;
}

async function sessionToolbox({ ledger, gateway, offered, dispatch }: ExecuteParts, session: Session) {
  const also = (await gateway.toolsFor(session.agent_id)).map(({ name }) => name);
  // Only a permit lets a model name a URL.
  if ((await ledger.lists.permits(session.network)).length > 0) also.push('paid_fetch');
  return toolboxFor(offered, dispatch, session, {
    also,
    mayGovern: await ledger.mayGovern(session.agent_id),
  });
}

export async function executeRun(
  parts: ExecuteParts,
  { session, plan, stop, live }: { session: Session; plan: RunPlan; stop: AbortSignal; live: LiveState },
): Promise<Reply<RunResult>> {
  const { ledger, reports, scout, onChange } = parts;
  const { limits, gemini } = plan;
  const subject = subjectOf(session);
  const before = await ledger.sessionState(session.id);
  const steps: RunResult['steps'] = [];
  let [used, recorded] = [NO_USAGE, NO_USAGE];
  const onUsage = (usage: Usage) => void (used = addUsage(used, usage));

  function show(now: Partial<LiveState>): void {
    Object.assign(live, now);
    onChange();
  }

  /** Each line's commit also records the tokens used since the last, so a crash loses at most one request's count. */
  function entriesFor(line: Line): FeatureEntry[] {
    const fresh = addUsage(used, recorded, -1);
    recorded = used;
    const hasUsed = fresh.requests > 0 || tokensIn(fresh) > 0;
    return hasUsed ? [lineEntry(line), { kind: 'MODEL_USED', data: fresh }] : [lineEntry(line)];
  }

  async function record(line: Line): Promise<void> {
    await ledger.record({ entries: entriesFor(line), subject });
    show({ text: '', call: null });
  }

  const model = gemini?.name ?? null;
  ledger.note('RUN_STARTED', { runner: session.runner, model, limits }, subject);
  await record({ kind: 'started', model });

  const toolbox = await sessionToolbox(parts, session);
  const conversation = plan.model(toolbox.declarations);
  conversation.tell?.(await briefingFor(ledger, session, gemini?.discoverVendors ?? false));
  const attachedScout = gemini && scout.attachToRun(session, { ...gemini, limits, onUsage });

  let ending: LoopResult;
  try {
    ending = await runLoop({
      conversation,
      toolbox,
      limits,
      stop,
      onUsage,
      tokensUsed: () => tokensIn(used),
      unread: attachedScout?.unread,
      onText: (text) => show({ text: clipped(text) }),
      onRetry(text) {
        show({ text: '' });
        // If the ledger has failed, the next write that is awaited reports it.
        record({ kind: 'notice', text }).catch(() => {});
      },
      onTurn({ text, calls }, usage) {
        const tools = calls.slice(0, limits.max_tool_calls).map((call) => viewCall(call).tool);
        ledger.note('MODEL_RESPONSE', { text: clipped(text), tools }, subject);
        return record({ kind: 'model', text: clipped(text), usage });
      },
      onCall: (call) => show({ call: viewCall(call) }),
      onResult(call, reply) {
        const line = toolLine(call, reply);
        steps.push({ tool: line.tool, service_id: line.service_id, code: line.code, budget: line.budget });
        return record(line);
      },
    });
  } finally {
    await attachedScout?.close();
  }

  const { answer, ...counts } = finalResult(await ledger.sessionState(session.id), ending);
  const notice =
    live.call &&
    `The run did not wait for ${live.call.tool}. A payment under way still goes on to its outcome.`;
  const entries: FeatureEntry[] = [
    ...(notice ? entriesFor({ kind: 'notice', text: notice }) : []),
    ...entriesFor({ kind: 'ended', status: counts.status, problem: counts.problem }),
    { kind: 'RUN_FINISHED', data: counts },
  ];
  const after = await ledger.finishSession({ id: session.id, status: counts.status, answer, entries });
  const outcome = { answer, ...counts, ...budgetAndRunway(after), model_usage: viewUsage(usageOf(after)) };
  const authorizations = after.totals.authorizations - before.totals.authorizations;
  show({ text: '', call: null });

  const simulated = session.network === 'sandbox';
  const data = {
    session_id: session.id,
    network: session.network,
    model,
    ...outcome,
    usage: viewUsage(used),
    discovery: attachedScout?.found() ?? null,
    simulated_authorizations_this_run: simulated ? authorizations : 0,
    chain_authorizations_this_run: simulated ? 0 : authorizations,
    steps,
    audit_path: await reports.session(session.id, 'json'),
  };
  const { status: code, problem: message, budget, runway } = outcome;
  return message === null ? ok(data, { budget, runway }) : { ok: false, code, data, message, budget, runway };
}

/** The ledger overrides the loop's result if the operator ended the session, or if listed tasks are not done. */
function finalResult(state: SessionState, ending: LoopResult): LoopResult {
  const { session } = state;
  if (session.status !== 'OPEN') {
    const problem = `The operator ended the session (${session.status}). It can be resumed.`;
    return { ...ending, status: session.status, answer: session.answer, problem };
  }
  const pending = forecastOf(state).runway.tasksRemaining;
  if (ending.status !== 'COMPLETED' || !pending) return ending;
  const problem = `The agent answered with listed tasks undone: ${pending}. See \`governor runway show ${session.id}\`, then resume it.`;
  return { ...ending, status: 'PLAN_INCOMPLETE', problem };
}
