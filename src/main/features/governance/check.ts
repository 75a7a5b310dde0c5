// Drift checks, and the log of their reports.
import type { Logic } from '../logic/logic.ts';
import { OPERATOR, type World } from '../logic/types.ts';
import { ALL_CONTEXTS, contextOf, listContexts, worldIn } from './contexts.ts';
import { type Drift, hasDrift, lastSeen, mergeDrift, checkDrift } from './drift.ts';
import type { JobParts } from './scan.ts';
import { baselinesOf, declaredVersion } from './schema/versions.ts';
import { tablesOf } from './tables.ts';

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
export async function runCheck(parts: JobParts, only: World | null, by: string, signal?: AbortSignal) {
  const { logic, jobs, now } = parts;
  const version = await declaredVersion(logic);
  const context = only ? contextOf(only) : ALL_CONTEXTS;
  // A context that is now empty is checked once more, so that its old drift facts are removed.
  const drifted = [...(await lastSeen(logic))].filter(([, { drift }]) => hasDrift(drift)).map(([id]) => id);
  const passes = [...new Set([...(await listContexts(parts)).map((one) => one.context), ...drifted])]
    .filter((id) => !only || id === context)
    .map((id) => worldIn(id, OPERATOR));

  return jobs.run({ kind: 'check', world: only, by, passes, signal }, async (scan) => {
    const found: Drift[] = [];
    for (const world of passes) found.push(await checkDrift(parts, scan, version, world));
    const { name, hash } = version;
    const baseline = (await baselinesOf(logic, version))(context);
    return saveReport(logic, { name, context, hash, baseline, captured_at: now(), drift: mergeDrift(found) });
  });
}

function saveReport(logic: Logic, report: Omit<Report, 'seq'>): Promise<Report> {
  const db = tablesOf(logic);
  return logic.transact(async () => {
    const row = { ...report, drift: JSON.stringify(report.drift) };
    const { seq } = await db
      .insertInto('drift_reports')
      .values(row)
      .returning('seq')
      .executeTakeFirstOrThrow();
    await db
      .deleteFrom('drift_reports')
      .where('seq', '<=', seq - REPORTS_KEPT)
      .execute();
    return { ...report, seq };
  });
}

/** Newest first, and only those of the schema that is now declared. */
export async function listReports(
  logic: Logic,
  context: string,
  page: { limit: number; since?: number; before?: number },
): Promise<Report[]> {
  const { limit, since = 0, before = Number.MAX_SAFE_INTEGER } = page;
  const { name } = await declaredVersion(logic);
  const rows = await tablesOf(logic)
    .selectFrom('drift_reports')
    .selectAll()
    .where((row) => row.and({ name, context }))
    .where('captured_at', '>=', since)
    .where('seq', '<', before)
    .orderBy('seq', 'desc')
    .limit(limit)
    .execute();
  return rows.map((row) => ({ ...row, drift: JSON.parse(row.drift) as Drift }));
}
