// A job is a workflow with its inputs, its network and its agent. It can be priced, run or scheduled.
import { z } from 'zod';
import { WORKFLOW_AGENT } from '../../../../shared/built-in-agents.ts';
import { invalid } from '../../../../shared/errors.ts';
import { boundedText, identifier } from '../../../../shared/fields.ts';
import { isPublic, type Network, networkName } from '../../../../shared/networks.ts';
import type { Ledger } from '../../../core/ledger/ledger.ts';
import type { AuthorizedCall, Operation } from '../../../platform/operations/operation.ts';
import { requireMaySpend } from '../../access/ownership.ts';
import { assertMaySteer } from '../../access/steering.ts';
import { agentMeant } from '../runtime/agents.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { atomicOf, MOST_FILE_CHARACTERS, type Workflow } from '../steps/format.ts';
import { assertGranted } from '../steps/prepare.ts';
import type { JsonInputs } from './file/json-inputs.ts';
import { readInputs } from './file/read-inputs.ts';
import { toolsOf } from './file/tools.ts';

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

export interface Job {
  content: string;
  workflow: Workflow;
  inputs: JsonInputs;
  network: Network;
  agentId: string;
}

/** The YAML parser is loaded only by a command that reads a workflow. */
export const loadParser = () => import('./file/read-workflow.ts');

async function readJob(parts: Runtime, request: JobRequest, call: AuthorizedCall): Promise<Job> {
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

/** A short text can become tables of hundreds of megabytes, so an agent has one job in memory at a time. */
export function withJob<Result>(
  parts: Runtime,
  request: JobRequest,
  call: AuthorizedCall,
  handle: (job: Job) => Promise<Result>,
): Promise<Result> {
  const work = async () => handle(await readJob(parts, request, call));
  return call.slot?.oneAtATime('workflow', work) ?? work();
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
