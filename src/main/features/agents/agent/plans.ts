// The built-in runs: Gemini and the scripted demos. A session's `runner` names one.
import { GEMINI_AGENT } from '../../../../shared/built-in-agents.ts';
import { invalid } from '../../../../shared/errors.ts';
import { defaultRunLimits, type RunLimits } from '../../../../shared/run-limits.ts';
import type { Session } from '../../../core/ledger/records.ts';
import { defined } from '../../../platform/operations/defined.ts';
import type { AuthorizedCall } from '../../../platform/operations/operation.ts';
import type { AgentEnvironment } from '../../../platform/settings/agent-environment.ts';
import type { Configuration } from '../gemini/configuration.ts';
import { openGemini } from '../gemini/gemini.ts';
import { environmentOf } from '../gemini/operations.ts';
import { INSTRUCTIONS } from './briefing.ts';
import { type Demo, DEMOS } from './demo-scripts.ts';
import type { RunPlan } from './execute.ts';
import { runwayDemo } from './runway-demo.ts';

export const GEMINI_RUNNER = 'gemini';

export const SCENARIOS = { ...DEMOS, 'runway-demo': runwayDemo };
const demos = new Map<string, Demo>(Object.entries(SCENARIOS));

export const isBuiltInRun = ({ runner }: Session) => runner === GEMINI_RUNNER || demos.has(runner);

interface PlanOptions {
  run_limits: Partial<RunLimits>;
  environment?: AgentEnvironment;
  discover_vendors?: boolean;
  /** How many listed tasks are left to do. */
  listedTasks?: number;
}

/** Throws when Gemini has no credentials. A script never stands in for it. */
export async function planFor(
  { runner, id }: Pick<Session, 'runner' | 'id'>,
  options: PlanOptions,
  configuration: Configuration,
  call: AuthorizedCall,
): Promise<RunPlan> {
  const { run_limits, discover_vendors: discoverVendors = false } = options;
  const limits = defined(run_limits);
  const environment = environmentOf(options, call);
  const demo = demos.get(runner);
  // The saved limits are Gemini's, and must not cut a demo short.
  if (demo)
    return { model: demo.model, limits: { ...defaultRunLimits(), ...configuration.ownLimits, ...limits } };
  if (runner !== GEMINI_RUNNER) {
    throw invalid('That session is not a built-in run, so Governor cannot resume it.');
  }
  const access = await configuration.access({ agentId: GEMINI_AGENT, sessionId: id }, environment);
  const { instructed, consult } = openGemini(access);
  const registryUrl = (await configuration.inForce(environment)).bazaar_url;
  return {
    model: instructed(INSTRUCTIONS),
    limits: { ...(await configuration.runLimits(options.listedTasks)), ...limits },
    gemini: { name: access.model, consult, discoverVendors, registryUrl },
  };
}
