// Creates a run with its own session, or finds the earlier run that a repeated request refers to.
import { GovernorError } from '../../../../shared/errors.ts';
import { isPublic } from '../../../../shared/networks.ts';
import { digestOf } from '../../../platform/digest.ts';
import type { AuthorizedCall } from '../../../platform/operations/operation.ts';
import type { WorkflowRun } from '../runs/records.ts';
import { jobDigest, proofOfRun } from '../steps/proof.ts';
import { type Job, limitsOf } from './job.ts';
import { findRepeats, repeatsText } from './repeats.ts';
import type { WorkflowParts } from './store.ts';

const FRESH_PREFIX = 'wf-fresh-';
const CHOICES = 'Start a run that keeps what was bought (reuse) or one that buys everything anew (fresh)';

interface StartRequest {
  run_id?: string;
  idempotency_key?: string;
  fresh: boolean;
  reuse: boolean;
}

const changed = ({ id }: Pick<WorkflowRun, 'id'>, next: string) =>
  new GovernorError(
    'WORKFLOW_CHANGED',
    `Run "${id}" began with another file, other inputs or another network. ${next}`,
  );

/** Returns a new run, or an earlier run of the same job. */
export async function startRun(parts: WorkflowParts, job: Job, request: StartRequest, call: AuthorizedCall) {
  const { store, ledger, keyring, ambientLimits } = parts;
  const { workflow, inputs, network, agentId: agent_id } = job;
  const digest = await jobDigest(workflow, network, (name) => [[inputs[name] ?? []].flat()]);
  const { token_digest: secret } = await ledger.agent(agent_id);
  // Concurrent requests derive the same name, and no other agent can guess it.
  const nameFrom = (seed: string, prefix = 'wf-') =>
    `${prefix}${digestOf(`${secret} ${agent_id} ${seed}`).slice(0, 12)}`;

  const { run_id, idempotency_key: key, fresh, reuse } = request;
  const isUnnamed = run_id === undefined && key === undefined;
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
    if (isLost && isUnnamed) await ledger.resumeSession({ id }, call.seal);
    // A run shares its name with its session, so the session must not be given another name.
    await ledger.startOrRejoinSession(
      { ...session, limits: limitsOf(workflow), ambientLimits, keepsName: true },
      call.seal,
    );
    const depth = call.chainDepth ?? 0;
    const is_awaited = Number(isUnnamed);
    const { name } = workflow;
    await store.add({ id, agent_id, root_id, name, network, digest, lineage, proof, depth, is_awaited }, job);
  }

  const run = await store.get(id);
  if (run?.digest === digest) return run;
  throw changed({ id }, 'Give what it began with, or choose another name.');
}
