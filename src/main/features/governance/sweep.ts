// Quarantines the facts of one context that a lossy schema change affects. It deletes nothing.
import { GovernorError } from '../../../shared/errors.ts';
import type { AuthorizedCall } from '../../platform/operations/operation.ts';
import { syncGuardFactStatus } from '../guards/guard-facts.ts';
import type { Logic } from '../logic/logic.ts';
import { selectRows } from '../logic/store/reads.ts';
import type { World } from '../logic/types.ts';
import { ALL_CONTEXTS, contextOf, listContexts } from './contexts.ts';
import { observe, publish } from './drift.ts';
import { recordQuarantine } from './fact-flags.ts';
import type { JobParts } from './scan.ts';
import { vocabularyOf } from './schema/declaration.ts';
import { baselineOf, type Version } from './schema/versions.ts';
import { countsSchema, noCounts, classifyFacts } from './classify.ts';

export function unfinishedSweeps(logic: Logic) {
  return logic.read([], (sql) =>
    sql.all<{ context: string; plan: string; after_seq: number; counts: string }>(
      'SELECT * FROM unfinished_sweeps',
    ),
  );
}

/** Records the context's new baseline, and that of all contexts if this was the last one behind. */
function finish(parts: JobParts, version: Version, world: World): Promise<void> {
  const { logic } = parts;
  const context = contextOf(world);
  const isLast = listContexts(parts).every(
    (other) => other.context === context || baselineOf(logic, version, other.context) === version.hash,
  );
  return logic.edit(world, (_, sql) => {
    sql.run('DELETE FROM unfinished_sweeps WHERE context = ?', context);
    for (const scope of isLast ? [context, ALL_CONTEXTS] : [context])
      sql.run('INSERT OR REPLACE INTO baselines VALUES (?, ?, ?)', version.name, scope, version.hash);
  });
}

/** Each page is committed together with the sweep's position, so an interrupted sweep can resume. */
export function sweep(parts: JobParts, call: AuthorizedCall, version: Version, world: World) {
  const { logic, jobs, now } = parts;
  const context = contextOf(world);
  if (jobs.progress().some(({ kind, context_id }) => kind === 'sweep' && context_id === context))
    throw new GovernorError('SWEEP_RUNNING', `${context} is being swept already. Wait for that to end.`);

  const plan = JSON.stringify([version.name, version.hash, baselineOf(logic, version, context)]);
  const earlier = unfinishedSweeps(logic).find((one) => one.context === context && one.plan === plan);
  const counts = earlier ? countsSchema.parse(JSON.parse(earlier.counts)) : noCounts();
  const job = { world, passes: [world, world, world], signal: call.signal };

  return jobs.run({ kind: 'sweep', ...job }, async (scan) => {
    for await (const page of classifyFacts(logic, scan, version, world, earlier?.after_seq)) {
      const last = page.at(-1);
      if (!last) continue;
      for (const { group } of page) counts[group]++;
      const held = new Map(
        page
          .filter(({ group }) => group === 'quarantined')
          .map(({ fact, reasons }) => [fact.handle, reasons]),
      );
      const handles = [...held.keys()];
      await syncGuardFactStatus(parts, call, world, handles, 'quarantined');
      await logic.edit(world, (editor, sql) => {
        for (const row of selectRows(sql, editor.world, { handles, status: 'active' })) {
          editor.setStatus(row, 'quarantined');
          recordQuarantine(sql, row.handle, held.get(row.handle) ?? [], now());
        }
        const place = [context, plan, last.fact.seq, JSON.stringify(counts)];
        sql.run('INSERT OR REPLACE INTO unfinished_sweeps VALUES (?, ?, ?, ?)', ...place);
      });
    }
    await publish(logic, world, await observe(scan(world), vocabularyOf(version.declaration)), now());
    await finish(parts, version, world);
    return { ...counts, resumed: earlier !== undefined };
  });
}
