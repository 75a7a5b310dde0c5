// Finds what a job would buy that earlier runs have bought already.
import { sql } from 'kysely';
import { formatUsdc } from '../../../../shared/amount.ts';
import { counted } from '../../../../shared/words.ts';
import { canonicalInput } from '../../../core/gate/input.ts';
import type { AuthorizedCall } from '../../../platform/operations/operation.ts';
import { requestOf } from '../runs/call-step.ts';
import type { WorkflowRun } from '../runs/records.ts';
import { resolveFields } from '../steps/references.ts';
import { stepOperation } from './file/tools.ts';
import type { Job } from './job.ts';
import { predictCalls, type PredictedCall } from './predict.ts';
import type { WorkflowParts } from './store.ts';

const REQUESTS_PER_QUERY = 500;

/** The purchases of one lineage, which is as much as one run can reuse. */
export interface Repeats extends Pick<WorkflowRun, 'agent_id' | 'lineage'> {
  run_id: string;
  purchases: number;
  amount: bigint;
  /** False if it counts purchases whose arguments only a run can tell. */
  is_exact: boolean;
}

export function repeatsText({ run_id, agent_id, purchases, amount, is_exact }: Repeats, agentId: string) {
  const cost = `${counted(purchases, 'purchase')} for ${formatUsdc(amount)} USDC`;
  const who = agent_id === agentId ? '' : ` as "${agent_id}"`;
  return `This ${is_exact ? 'would repeat' : 'may repeat up to'} ${cost}, which run "${run_id}" made${who}.`;
}

async function sharesAnInput({ store }: WorkflowParts, run: WorkflowRun, { inputs }: Job) {
  const stored = (await store.file(run)).inputs;
  const items = new Set(Object.values(inputs).flatMap((json) => (Array.isArray(json) ? json : [])));
  for (const name of Object.keys(stored.lists))
    for await (const page of store.inputPages(run, stored, name))
      if (page.some((item) => items.has(item))) return true;
  return (
    items.size === 0 &&
    Object.entries(stored.values).every(([name, value]) => inputs[name] === JSON.stringify(value))
  );
}

/** The operator is also told of other agents' runs, because choosing another agent would pay again just the same. */
export async function findRepeats(
  parts: WorkflowParts,
  job: Job,
  asking: AuthorizedCall,
  predicted?: PredictedCall[],
): Promise<Repeats | undefined> {
  const { caller } = asking;
  const { store, operations } = parts;
  const { workflow, network, agentId } = job;
  const paid = store.db
    .selectFrom('run_results')
    .innerJoin('runs', 'seq', 'run')
    .where('network', '=', network)
    .where('amount', '<>', '0')
    .$if(caller.role === 'agent', (query) => query.where('agent_id', '=', agentId));
  const found = new Map<string, Repeats & { seq: number }>();

  async function add(results: typeof paid, is_exact: boolean): Promise<void> {
    const byRun = results
      .select(({ fn }) => ['seq', 'id as run_id', 'agent_id', fn.countAll<number>().as('purchases')])
      .select([
        sql<string>`lineage`.as('lineage'),
        sql<string>`cast(sum(cast(amount as bigint)) as text)`.as('sum'),
      ])
      .groupBy('seq');
    for (const { sum, ...run } of await byRun.execute()) {
      const before = found.get(run.lineage) ?? { ...run, purchases: 0, amount: 0n, is_exact };
      found.set(run.lineage, {
        ...(run.seq > before.seq ? run : before),
        purchases: before.purchases + run.purchases,
        amount: before.amount + BigInt(sum),
        is_exact: before.is_exact && is_exact,
      });
    }
  }

  const unknownSteps = new Set<string>();
  for (const { call, isKnown, hasItems, forEachItem } of predicted ?? (await predictCalls(job, asking))) {
    const { id, tool = '', args = {} } = call;
    if (stepOperation(operations, tool).effect !== 'spend') continue;
    const requests = new Set<string>();
    if (!hasItems || !isKnown(args)) unknownSteps.add(id);
    else
      await forEachItem((scope) => requests.add(requestOf(id, canonicalInput(resolveFields(args, scope)))));
    for (const all = [...requests]; all.length > 0;)
      await add(paid.where('request', 'in', all.splice(0, REQUESTS_PER_QUERY)), true);
  }

  // Arguments that come from earlier steps cannot be compared, nor can those of a run of format 1. They are taken to
  // repeat if the last run of this workflow had some of the same input.
  const latest = await store.latest(agentId, workflow.name);
  const uncertain: (typeof paid)[] = [];
  const sameLineage = { agent_id: agentId, name: workflow.name, lineage: latest?.lineage };
  for (const run of latest ? await store.list(sameLineage, { limit: Number.MAX_SAFE_INTEGER }) : []) {
    const places = run.tallies.flatMap(({ id }, place) => (unknownSteps.has(id) ? place : []));
    const results = paid
      .where('run', '=', run.seq)
      .where((row) => row.or([row('request', 'is', null), row('run_results.step', 'in', [-1, ...places])]));
    if (await results.select('run').limit(1).executeTakeFirst()) uncertain.push(results);
  }
  if (latest && uncertain.length > 0 && (await sharesAnInput(parts, latest, job)))
    for (const results of uncertain) await add(results, false);

  const unfinished = latest?.status === 'completed' ? undefined : latest?.lineage;
  const rank = ({ lineage, agent_id }: Repeats) =>
    Number(lineage === unfinished) + Number(agent_id === agentId);
  return [...found.values()].sort(
    (one, other) => rank(other) - rank(one) || Number(other.amount - one.amount) || other.seq - one.seq,
  )[0];
}
