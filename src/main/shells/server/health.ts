import { Hono } from 'hono';
import { ok, refused, type Reply } from '../../../shared/reply.ts';
import type { Governor } from '../../governor.ts';
import { waitAtMost } from '../../platform/timing/waiting.ts';
import { respond } from './respond.ts';

/** These avoid /healthz, because Cloud Run reserves paths that end in "z". */
export const HEALTH_PATHS = { live: '/health/live', ready: '/health/ready' };

const LEDGER_WAIT_MS = 2000;

export type Health = ReturnType<typeof createHealth>;

/** Probes need no token, so a failure gives no details and concurrent probes share one ledger read. */
export function createHealth(governor: Pick<Governor, 'readLedger'>) {
  let isDraining = false;
  let reading: Promise<boolean | undefined> | undefined;

  async function readiness(): Promise<Reply> {
    if (isDraining) return refused('SHUTTING_DOWN', 'Governor is shutting down.');
    reading ??= waitAtMost(
      LEDGER_WAIT_MS,
      governor.readLedger().then(
        () => true,
        () => false,
      ),
    ).finally(() => (reading = undefined));
    return (await reading) ? ok({}) : refused('STORAGE_UNAVAILABLE', 'The ledger cannot be read.');
  }

  return {
    readiness,
    startDraining: () => void (isDraining = true),
    routes: new Hono()
      .get(HEALTH_PATHS.live, () => respond(ok({})))
      .get(HEALTH_PATHS.ready, async () => respond(await readiness())),
  };
}
