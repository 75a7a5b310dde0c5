// Validates an action when it is created, so that a mistake is reported to its author and not found when it runs
// unattended.
import { GovernorError, invalid } from '../../../../shared/errors.ts';
import { isPublic, type Network, networkName } from '../../../../shared/networks.ts';
import { assertMaySteer } from '../../access/steering.ts';
import type { Ledger } from '../../../core/ledger/ledger.ts';
import { canonicalName, notGranted } from '../../../platform/operations/dispatch.ts';
import type { AuthorizedCall, Operation } from '../../../platform/operations/operation.ts';
import { isTooDeep, MAX_NESTING } from '../../../platform/nesting.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Action, ActionRequest, PlanStep } from './action.ts';
import { faultInArguments, needsSession } from './arguments.ts';
import { proofOf } from './proof.ts';
import { refusalOfTool, upstreamsIn } from '../../gateway/upstreams.ts';
import { requireMaySpend } from '../../access/ownership.ts';
import { assertOpen } from '../../../core/ledger/predicates.ts';
import { refusalError } from '../../../core/ledger/refusal.ts';

const MOST_CHARACTERS = 100_000;

export interface Owner {
  /** Unique among tasks and triggers, and an identifier: it also names the action's own session. */
  id: string;
  agentId: string;
  /** Shown to the operator as the task of that session. */
  title: string;
  /** If its firings come with a match: says what is wrong with {"$ref": "match.NAME"}, or null. */
  checkMatch?: (name?: string) => string | null;
}

/** Finds the operation for a tool. Throws if it may not run unattended. */
export function unattendedOperation(operations: Iterable<Operation>, tool: string): Operation {
  const wanted = canonicalName(tool);
  const operation = Iterator.from(operations).find(({ name }) => name === wanted);
  if (!operation) {
    throw invalid(`There is no tool ${JSON.stringify(tool.slice(0, 80))}. /openapi.json lists them.`);
  }
  const { name, roles, effect, upstream } = operation;
  if (upstream) return operation;
  if (!roles.includes('agent')) {
    throw new GovernorError('FORBIDDEN', `${name} is not for agents, and what runs unattended runs as one.`);
  }
  const steersLoop = /^(governor|scheduler)_|_guard$/.test(name);
  if (effect !== 'read' && (steersLoop || ['start_session', 'workflow_resume'].includes(name))) {
    throw invalid(
      `${name} cannot run unattended: it could start work, open budgets or change guards without end. Call it yourself.`,
    );
  }
  return operation;
}

/**
 * The networks on which its steps may pay. Throws if one names a session that is not the agent's. `ownNetwork` is
 * that of the action's own session, while that has not been opened yet.
 */
export function networksOf({ ledger, operations }: Runtime, action: Action, ownNetwork?: Network) {
  const paying = action.steps.filter(({ tool }) => unattendedOperation(operations, tool).effect === 'spend');
  return Promise.all(
    paying.map(async ({ tool, args }) => {
      // A run opens a session of its own, and is on a public network only if the call names it.
      if (tool === 'workflow_run') return networkName.default('sandbox').parse(args.network);
      if (typeof args.session_id === 'string')
        return (await ledger.session(args.session_id, action.agent_id)).network;
      return ownNetwork ?? (await ledger.session(action.session_id ?? '', action.agent_id)).network;
    }),
  );
}

/**
 * Call this before resuming a stored action or firing it by hand. An operator who has not given the passphrase may not
 * set real money moving, in any agent's name.
 */
export async function assertMayFire(runtime: Runtime, action: Action, call: AuthorizedCall): Promise<void> {
  for (const network of await networksOf(runtime, action))
    await requireMaySpend(runtime.ledger, call, network);
}

export async function assertGranted(
  ledger: Ledger,
  agentId: string,
  { name, grant, upstream }: Operation,
): Promise<void> {
  if (grant && !(await ledger.mayGovern(agentId))) throw notGranted(name, agentId);
  const ungranted = upstream && refusalOfTool(await upstreamsIn(ledger), agentId, upstream);
  if (ungranted) throw refusalError(ungranted);
}

/** Checks an action, opens its session if it needs one, and gives what to store. Throws a GovernorError. */
export async function prepareAction(
  runtime: Runtime,
  request: ActionRequest,
  owner: Owner,
  call: AuthorizedCall,
): Promise<Action> {
  const { operations, ledger, keyring, ambientLimits } = runtime;
  const steps = checkSteps(operations, request, owner);
  // A workflow can call any of the agent's tools, and its steps are not checked here.
  if (steps.some(({ tool }) => tool === 'workflow_run')) await assertMaySteer(ledger, call);
  const needsOwn = steps.some(
    ({ tool, args }) => args.session_id === undefined && needsSession(unattendedOperation(operations, tool)),
  );
  const session_id = needsOwn ? owner.id : null;
  const action: Action = { owner_id: owner.id, agent_id: owner.agentId, steps, session_id, proof: null };

  await ledger.requireMayAct(owner.agentId);
  for (const { tool, args } of steps) {
    await assertGranted(ledger, owner.agentId, unattendedOperation(operations, tool));
    if (typeof args.session_id !== 'string') continue;
    const session = await ledger.session(args.session_id, owner.agentId);
    assertOpen(session);
    await ledger.requireMayAct(owner.agentId, session.network);
    if (!needsOwn && request.network && request.network !== session.network)
      throw invalid(`network is ${request.network}, but session "${session.id}" is on ${session.network}.`);
  }
  const ownNetwork = needsOwn ? (request.network ?? 'sandbox') : undefined;
  const networks = await networksOf(runtime, action, ownNetwork);
  for (const network of [ownNetwork ?? [], networks].flat()) await requireMaySpend(ledger, call, network);
  if (ownNetwork) await ledger.requireMayAct(owner.agentId, ownNetwork);
  // The session is opened last, so that a refused action leaves none behind.
  const proof = networks.some(isPublic) ? proofOf(action, keyring) : null;
  if (ownNetwork) {
    const session = { id: owner.id, agent_id: owner.agentId, network: ownNetwork, task: owner.title };
    await ledger.startSession({ ...session, runner: 'scheduler', limits: {}, ambientLimits }, call.seal);
  }
  return { ...action, proof, root_id: await ledger.rootIdOf(owner.agentId) };
}

/** Runs the checks that do not need the ledger. */
function checkSteps(operations: Iterable<Operation>, request: ActionRequest, owner: Owner): PlanStep[] {
  const { tool, args, plan } = request;
  if ((tool === undefined) === (plan === undefined)) throw invalid('Give exactly one of tool and plan.');
  if (plan && Object.keys(args ?? {}).length > 0)
    throw invalid('args goes with tool. In a plan, each step has args of its own.');
  const asked = plan ?? [{ id: undefined, tool: tool ?? '', args }];
  if (isTooDeep(asked) || JSON.stringify(asked).length > MOST_CHARACTERS) {
    throw invalid(
      `An action is at most ${MOST_CHARACTERS} characters as JSON, nested at most ${MAX_NESTING} deep.`,
    );
  }

  const steps: PlanStep[] = [];
  for (const [index, { id = `step${index + 1}`, tool, args = {} }] of asked.entries()) {
    const operation = unattendedOperation(operations, tool);
    const step = { id, tool: operation.name, args };
    const fault = faultIn(step, operation, steps, owner);
    if (fault) throw invalid(`${plan ? `Step "${id}" (${step.tool})` : step.tool}: ${fault}`);
    steps.push(step);
  }
  return steps;
}

function faultIn(
  { id, args }: PlanStep,
  operation: Operation,
  earlier: PlanStep[],
  { checkMatch }: Owner,
): string | null {
  const isEarlier = (name = '') => earlier.some((step) => step.id === name);
  if (isEarlier(id)) return 'another step has this id.';
  const fault = faultInArguments(args, operation, ({ path: [root, name] }) => {
    if (root === 'steps' && isEarlier(name)) return null;
    if (root === 'match' && checkMatch) return checkMatch(name);
    const sources = [...earlier.map((step) => `steps.${step.id}`), ...(checkMatch ? ['match'] : [])];
    return `must start with one of: ${sources.join(', ') || 'nothing, as no step comes before'}`;
  });
  return fault?.message ?? null;
}
