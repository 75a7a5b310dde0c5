// Builds schema governance. It keeps its state in the fact store, and creates no file until a schema is declared.
import { repeat, type Repeater } from '../../platform/timing/repeater.ts';
import type { Logic } from '../logic/logic.ts';
import { listReports, runCheck } from './check.ts';
import { ALL_CONTEXTS, OWN_WORLD } from './contexts.ts';
import { createJobs, type JobParts } from './scan.ts';
import { declaredVersion } from './schema/versions.ts';

const MINUTE_MS = 60_000;

interface GovernanceParts extends Omit<JobParts, 'jobs'> {
  driver: { whileDriving(start: () => () => Promise<void>): void };
  onChange: () => void;
  log: (message: string) => void;
}

export type Governance = ReturnType<typeof createGovernance>;

export function checkEveryMinutes(logic: Logic): number | null {
  const query = 'SELECT every_minutes FROM drift_schedule';
  return logic.read(null, (sql) => sql.get<{ every_minutes: number | null }>(query)?.every_minutes ?? null);
}

export function createGovernance(given: GovernanceParts) {
  const { logic, driver, now, log } = given;
  const parts = { ...given, jobs: createJobs(given) };
  let schedule: Repeater | undefined;

  /** The time of the last check comes from the stored reports, so a restart neither skips a check nor repeats one. */
  async function checkIfDue(): Promise<number> {
    const minutes = checkEveryMinutes(logic);
    if (minutes === null) return MINUTE_MS;
    const [last] = listReports(logic, ALL_CONTEXTS, { limit: 1 });
    if (!last || now() - last.captured_at >= minutes * MINUTE_MS) await runCheck(parts, null, '@schedule');
    return MINUTE_MS;
  }

  driver.whileDriving(() => {
    const started = (schedule = repeat('The scheduled drift check', checkIfDue, log));
    return () => started.close();
  });

  return {
    ...parts,
    async setSchedule(everyMinutes: number | null): Promise<void> {
      declaredVersion(logic);
      await logic.edit(OWN_WORLD, (_, sql) =>
        sql.run('INSERT OR REPLACE INTO drift_schedule VALUES (1, ?)', everyMinutes),
      );
      schedule?.wake();
    },
  };
}
