// Creates a run with its own session, or finds the earlier run that a repeated request refers to.
import { z } from 'zod';
import { GovernorError, invalid } from '../../../../shared/errors.ts';
import { isPublic, networkName } from '../../../../shared/networks.ts';
import { boundedText, identifier } from '../../../../shared/fields.ts';
import { assertMaySteer } from '../../access/steering.ts';
import type { Ledger } from '../../../core/ledger/ledger.ts';
import { digestOf } from '../../../platform/digest.ts';
import type { AuthorizedCall, Operation } from '../../../platform/operations/operation.ts';
import { agentMeant } from '../runtime/agents.ts';
import { assertGranted } from '../steps/prepare.ts';
import { WORKFLOW_AGENT } from '../../../../shared/built-in-agents.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { atomicOf, type Workflow, MOST_FILE_CHARACTERS } from '../steps/format.ts';
import { readInputs } from './file/read-inputs.ts';
import { toolsOf } from './file/tools.ts';
import { jobDigest } from '../runs/lists.ts';
import type { WorkflowRun } from '../runs/records.ts';
import { proofOfRun } from '../steps/proof.ts';
import { findRepeats, repeatsText } from './repeats.ts';
import type { Job, WorkflowParts } from './store.ts';
import { requireMaySpend } from '../../access/ownership.ts';

const FRESH_PREFIX = 'wf-fresh-';
const CHOICES = 'Start a run that keeps what was bought (reuse) or one that buys everything anew (fresh)';

export const content = boundedText(MOST_FILE_CHARACTERS).describe(
  'The workflow as JSON or YAML text, such as {"name": "x", "budget": "0.01 USDC", "inputs": {"texts": {"type": "list"}}, ' +
    '"steps": [{"id": "a", "for_each": {"$ref": "inputs.texts"}, "tool": "purchase_service", ' +
    '"args": {"service_id": "summary", "text": {"$ref": "item"}}, "pick": "output"}], "outputs": {"all": {"$ref": "steps.a"}}}',
);

export const jobFields = {
  content,
  inputs: z
    .record(z.string(), z.unknown(), { error: 'must be a JSON object' })
    .default({})
    .describe('By name. A table is CSV text or a list of objects'),
  network: networkName.optional().describe("In place of the file's. A public network must be named here"),
  agent_id: identifier
    .optional()
    .describe('For the operator: the agent that it runs as; "workflow" unless given'),
};

type JobRequest = z.output<z.ZodObject<typeof jobFields>>;

export interface StartRequest extends JobRequest {
  run_id?: string;
  idempotency_key?: string;
  fresh: boolean;
  reuse: boolean;
}

/** The YAML parser is loaded only by a command that reads a workflow. */
export const loadParser = () => import('./file/read-workflow.ts');

export async function readJob(parts: Runtime, request: JobRequest, call: AuthorizedCall): Promise<Job> {
  const { content, agent_id = WORKFLOW_AGENT } = request;
  const workflow = (await loadParser()).readWorkflow(content, parts.operations);
  const isBuiltIn = call.caller.role === 'operator' && agent_id === WORKFLOW_AGENT;
  return {
    content,
    workflow,
    inputs: await readInputs(workflow, request.inputs),
    network: request.network ?? workflow.network ?? 'sandbox',
    agentId: isBuiltIn ? WORKFLOW_AGENT : await agentMeant(parts.ledger, call, request.agent_id),
  };
}

export const limitsOf = ({ budget }: Workflow) =>
  budget === undefined ? {} : { session_cap: atomicOf(budget) };

/** Requires the passphrase, if there is one, to run as another agent or to use tools that need a grant. */
export async function assertMayRunAs(
  ledger: Ledger,
  call: AuthorizedCall,
  agentId: string,
  tools: Operation[],
): Promise<void> {
  if (agentId !== WORKFLOW_AGENT || tools.some(({ grant, upstream }) => grant ?? upstream))
    await assertMaySteer(ledger, call);
}

/** Throws unless this caller may set the job going, and its agent may call each of its tools. */
export async function authorizeJob(
  { ledger, operations }: Runtime,
  job: Job,
  request: JobRequest,
  call: AuthorizedCall,
): Promise<void> {
  const { workflow, network, agentId } = job;
  // A file that came from someone else cannot choose real money.
  if (isPublic(network) && request.network === undefined) {
    throw invalid(
      `This workflow pays on ${network}, which a run must name itself. Give network: --network ${network}`,
    );
  }
  const tools = toolsOf(workflow, operations);
  await assertMayRunAs(ledger, call, agentId, tools);
  await requireMaySpend(ledger, call, network);
  // The agent is added first, so that it can be granted a tool even if the check below refuses.
  if (call.caller.role === 'operator' && agentId === WORKFLOW_AGENT)
    await ledger.ensureAgent({ name: agentId, network }, call.seal);
  await ledger.requireMayAct(agentId);
  for (const tool of tools) await assertGranted(ledger, agentId, tool);
}

const changed = ({ id }: Pick<WorkflowRun, 'id'>, next: string) =>
  new GovernorError(
    'WORKFLOW_CHANGED',
    `Run "${id}" began with another file, other inputs or another network. ${next}`,
  );

/** Returns a new run, or an earlier run of the same job. */
export async function startRun(
  parts: WorkflowParts,
  request: StartRequest,
  call: AuthorizedCall,
): Promise<WorkflowRun> {
  const { store, ledger, keyring, ambientLimits } = parts;
  const job = await readJob(parts, request, call);
  const { workflow, inputs, network, agentId: agent_id } = job;
  await authorizeJob(parts, job, request, call);
  const digest = await jobDigest(workflow, network, (name) => [[inputs[name] ?? []].flat()]);
  const { token_digest: secret } = await ledger.agent(agent_id);
  // Concurrent requests derive the same name, and no other agent can guess it.
  const nameFrom = (seed: string, prefix = 'wf-') =>
    `${prefix}${digestOf(`${secret} ${agent_id} ${seed}`).slice(0, 12)}`;

  const { run_id, idempotency_key: key, fresh, reuse } = request;
  const latest = await store.latest(agent_id, workflow.name);

  /** A repeated command must not pay again, even if its run has completed without anyone seeing the result. */
  async function impliedId(): Promise<string> {
    const awaited = await store.awaited(agent_id, digest);
    // A repeated request for a fresh run means the fresh run that it began, unless that one failed.
    if (awaited && (!fresh || (awaited.id.startsWith(FRESH_PREFIX) && awaited.status !== 'failed')))
      return awaited.id;
    if (fresh) return nameFrom(`${digest} after ${latest?.id}`, FRESH_PREFIX);
    const next = nameFrom(`${digest} after ${latest?.id}`);
    const unfinished = latest?.status === 'completed' ? undefined : latest;
    if (unfinished?.digest === digest) return unfinished.id;
    if (reuse) return next;
    const repeats = await findRepeats(parts, job, call);
    const cost = repeats ? `${repeatsText(repeats, agent_id)} ` : '';
    if (unfinished) {
      const { totals } = await ledger.sessionState(unfinished.id);
      if (unfinished.lineage !== unfinished.id || totals.settled + totals.held > 0n)
        throw changed(unfinished, `It is unfinished. ${cost}${CHOICES}, or resume it as it was.`);
    }
    // A request that was sent twice at once finds the purchases of its own run.
    if (!repeats || repeats.run_id === next) return next;
    const only = repeats.agent_id === agent_id ? '' : ' Only that agent can keep them.';
    throw new GovernorError('WORKFLOW_REPEATS', `${cost}${CHOICES}.${only}`);
  }

  async function reusedLineage(): Promise<string | undefined> {
    const repeats = await findRepeats(parts, job, call);
    if (repeats?.agent_id === agent_id) return repeats.lineage;
    if (!repeats) return latest?.network === network ? latest.lineage : undefined;
    throw new GovernorError(
      'WORKFLOW_REPEATS',
      `${repeatsText(repeats, agent_id)} Run as that agent to keep them, or buy everything anew (fresh).`,
    );
  }

  const id = run_id ?? (key === undefined ? await impliedId() : nameFrom(`key ${key}`));

  if ((await store.get(id))?.agent_id !== agent_id) {
    const root_id = await ledger.rootIdOf(agent_id);
    await store.assertRoom(root_id);
    const lineage = (reuse ? await reusedLineage() : undefined) ?? id;
    const proof = isPublic(network) ? proofOfRun({ id, agent_id, digest, lineage }, keyring) : null;
    const session = { id, agent_id, network, task: `Workflow: ${workflow.name}`, runner: 'workflow' };
    // A restore may have kept the session and lost its run. Its purchases are then replayed, not made again.
    const kept = await ledger.findSession(id);
    const isLost =
      kept?.agent_id === agent_id &&
      kept.runner === 'workflow' &&
      ['COMPLETED', 'FAILED'].includes(kept.status);
    if (isLost && (run_id ?? key) === undefined) await ledger.resumeSession({ id }, call.seal);
    // A run shares its name with its session, so the session must not be given another name.
    await ledger.startOrRejoinSession(
      { ...session, limits: limitsOf(workflow), ambientLimits, keepsName: true },
      call.seal,
    );
    const depth = call.chainDepth ?? 0;
    const is_awaited = Number((run_id ?? key) === undefined);
    const { name } = workflow;
    await store.add({ id, agent_id, root_id, name, network, digest, lineage, proof, depth, is_awaited }, job);
  }

  const run = await store.get(id);
  if (run?.digest === digest) return run;
  throw changed({ id }, 'Give what it began with, or choose another name.');
}
