// Builds schema governance. It keeps its state in the fact store, and creates no file until a schema is declared.
import { repeat, type Repeater } from '../../platform/timing/repeater.ts';
import type { Logic } from '../logic/logic.ts';
import { listReports, runCheck } from './check.ts';
import { ALL_CONTEXTS } from './contexts.ts';
import { createJobs, type JobParts } from './scan.ts';
import { declaredVersion } from './schema/versions.ts';
import { tablesOf, upsert } from './tables.ts';

const MINUTE_MS = 60_000;

interface GovernanceParts extends Omit<JobParts, 'jobs'> {
  driver: { whileDriving(start: () => () => Promise<void>): void };
  onChange: () => void;
  log: (message: string) => void;
}

export type Governance = ReturnType<typeof createGovernance>;

export async function checkEveryMinutes(logic: Logic): Promise<number | null> {
  return (
    (await tablesOf(logic).selectFrom('drift_schedule').selectAll().executeTakeFirst())?.every_minutes ?? null
  );
}

export function createGovernance(given: GovernanceParts) {
  const { logic, driver, now, log } = given;
  const parts = { ...given, jobs: createJobs(given) };
  let schedule: Repeater | undefined;

  /** The time of the last check comes from the stored reports, so a restart neither skips a check nor repeats one. */
  async function checkIfDue(): Promise<number> {
    const minutes = await checkEveryMinutes(logic);
    if (minutes === null) return MINUTE_MS;
    const [last] = await listReports(logic, ALL_CONTEXTS, { limit: 1 });
    if (!last || now() - last.captured_at >= minutes * MINUTE_MS) await runCheck(parts, null, '@schedule');
    return MINUTE_MS;
  }

  driver.whileDriving(() => {
    const started = (schedule = repeat('The scheduled drift check', checkIfDue, log));
    return () => started.close();
  });

  return {
    ...parts,
    async setSchedule(every_minutes: number | null): Promise<void> {
      await declaredVersion(logic);
      await logic.transact(() => upsert(logic, 'drift_schedule', ['id'], [{ id: 1, every_minutes }]));
      schedule?.wake();
    },
  };
}
