// Quarantines the facts of one context that a lossy schema change affects. It deletes nothing.
import { GovernorError } from '../../../shared/errors.ts';
import type { AuthorizedCall } from '../../platform/operations/operation.ts';
import type { Logic } from '../logic/logic.ts';
import type { World } from '../logic/types.ts';
import { ALL_CONTEXTS, contextOf, listContexts } from './contexts.ts';
import { checkDrift } from './drift.ts';
import { moveFacts } from './fact-marks.ts';
import type { JobParts } from './scan.ts';
import { baselinesOf, type Version } from './schema/versions.ts';
import { countsSchema, noCounts, classifyFacts } from './classify.ts';
import { tablesOf, upsert } from './tables.ts';

export const unfinishedSweeps = (logic: Logic) =>
  tablesOf(logic).selectFrom('unfinished_sweeps').selectAll().execute();

/** Records the context's new baseline, and that of all contexts if this was the last one behind. */
function finish(parts: JobParts, version: Version, world: World): Promise<void> {
  const { logic } = parts;
  const [db, context, { name, hash }] = [tablesOf(logic), contextOf(world), version];
  return logic.transact(async () => {
    const [contexts, baselineOf] = [await listContexts(parts), await baselinesOf(logic, version)];
    const isLast = contexts.every((other) => other.context === context || baselineOf(other.context) === hash);
    await db.deleteFrom('unfinished_sweeps').where('context', '=', context).execute();
    const rows = (isLast ? [context, ALL_CONTEXTS] : [context]).map((scope) => ({
      name,
      context: scope,
      hash,
    }));
    await upsert(logic, 'baselines', ['name', 'context'], rows);
  });
}

/** Each page is committed together with the sweep's position, so an interrupted sweep can resume. */
export function sweep(parts: JobParts, call: AuthorizedCall, version: Version, world: World) {
  const { logic, jobs, now } = parts;
  const context = contextOf(world);
  if (jobs.progress().some(({ kind, context_id }) => kind === 'sweep' && context_id === context))
    throw new GovernorError('SWEEP_RUNNING', `${context} is being swept already. Wait for that to end.`);

  const job = { world, passes: [world, world, world], signal: call.signal };

  return jobs.run({ kind: 'sweep', ...job }, async (scan) => {
    const held_from = (await baselinesOf(logic, version))(context);
    const plan = JSON.stringify([version.name, version.hash, held_from]);
    const earlier = (await unfinishedSweeps(logic)).find(
      (one) => one.context === context && one.plan === plan,
    );
    const counts = earlier ? countsSchema.parse(JSON.parse(earlier.counts)) : noCounts();
    for await (const page of classifyFacts(logic, scan, version, world, earlier?.after_seq)) {
      const last = page.at(-1);
      if (!last) continue;
      for (const { group } of page) counts[group]++;
      const marks = page
        .filter(({ group }) => group === 'quarantined')
        .map(({ fact, reasons }) => ({
          handle: fact.handle,
          held_at: now(),
          held_for: JSON.stringify(reasons),
          held_from,
        }));
      const position = { context, plan, after_seq: last.fact.seq, counts: JSON.stringify(counts) };
      await moveFacts(parts, call, { world, to: 'quarantined', marks }, () =>
        upsert(logic, 'unfinished_sweeps', ['context'], [position]),
      );
    }
    await checkDrift(parts, scan, version, world);
    await finish(parts, version, world);
    return { ...counts, resumed: earlier !== undefined };
  });
}
