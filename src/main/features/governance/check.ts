// Drift checks, and the log of their reports.
import type { Logic } from '../logic/logic.ts';
import { OPERATOR, type World } from '../logic/types.ts';
import { ALL_CONTEXTS, contextOf, listContexts, OWN_WORLD, worldIn } from './contexts.ts';
import { type Drift, hasDrift, lastSeen, observe, publish, mergeDrift } from './drift.ts';
import type { JobParts } from './scan.ts';
import { vocabularyOf } from './schema/declaration.ts';
import { baselineOf, declaredVersion } from './schema/versions.ts';

const REPORTS_KEPT = 20_000;

export interface Report {
  seq: number;
  name: string;
  context: string;
  hash: string;
  baseline: string | null;
  captured_at: number;
  drift: Drift;
}

/** Checks one world, or every world if `only` is null. */
export function runCheck(parts: JobParts, only: World | null, by: string, signal?: AbortSignal) {
  const { logic, jobs, now } = parts;
  const version = declaredVersion(logic);
  const vocabulary = vocabularyOf(version.declaration);
  const context = only ? contextOf(only) : ALL_CONTEXTS;
  // A context that is now empty is checked once more, so that its old drift facts are removed.
  const drifted = [...lastSeen(logic)].filter(([, { drift }]) => hasDrift(drift)).map(([id]) => id);
  const passes = [...new Set([...listContexts(parts).map((one) => one.context), ...drifted])]
    .filter((id) => !only || id === context)
    .map((id) => worldIn(id, OPERATOR));

  return jobs.run({ kind: 'check', world: only, by, passes, signal }, async (scan) => {
    const found: Drift[] = [];
    for (const world of passes) {
      const drift = await observe(scan(world), vocabulary);
      await publish(logic, world, drift, now());
      found.push(drift);
    }
    const { name, hash } = version;
    const baseline = baselineOf(logic, version, context);
    return saveReport(logic, { name, context, hash, baseline, captured_at: now(), drift: mergeDrift(found) });
  });
}

function saveReport(logic: Logic, report: Omit<Report, 'seq'>): Promise<Report> {
  return logic.edit(OWN_WORLD, (_, sql) => {
    const { lastInsertRowid } = sql.run(
      'INSERT INTO drift_reports VALUES (NULL, @name, @context, @hash, @baseline, @captured_at, @drift)',
      { ...report, drift: JSON.stringify(report.drift) },
    );
    const seq = Number(lastInsertRowid);
    sql.run('DELETE FROM drift_reports WHERE seq <= ?', seq - REPORTS_KEPT);
    return { ...report, seq };
  });
}

/** Newest first, and only those of the schema that is now declared. */
export function listReports(
  logic: Logic,
  context: string,
  page: { limit: number; since?: number; before?: number },
): Report[] {
  const { limit, since = 0, before = Number.MAX_SAFE_INTEGER } = page;
  const { name } = declaredVersion(logic);
  const rows = logic.read([], (sql) =>
    sql.all<Omit<Report, 'drift'> & { drift: string }>(
      `SELECT * FROM drift_reports WHERE name = ? AND context = ? AND captured_at >= ? AND seq < ?
       ORDER BY seq DESC LIMIT ?`,
      name,
      context,
      since,
      before,
      limit,
    ),
  );
  return rows.map((row) => ({ ...row, drift: JSON.parse(row.drift) as Drift }));
}
