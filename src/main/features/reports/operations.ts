import { z } from 'zod';
import { boundedText, identifier, instant } from '../../../shared/fields.ts';
import { networkName } from '../../../shared/networks.ts';
import { progressView } from '../../../shared/progress.ts';
import { ok } from '../../../shared/reply.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import type { LongJobs } from '../../platform/operations/long-jobs.ts';
import { operationNeeding } from '../../platform/operations/operation.ts';
import { waitAtMost } from '../../platform/timing/waiting.ts';
import { readDateRange } from '../statements/period.ts';
import type { RefundWatch } from '../wallets/refund-watch.ts';
import { reportPath, type Reports } from './report-files.ts';
import { statementOperations } from './statement-operations.ts';

const operation = operationNeeding<{
  ledger: Ledger;
  reports: Reports;
  refunds: RefundWatch;
  longJobs: LongJobs;
  now: () => number;
}>();

/** An export looks for refunds first, and goes ahead without them if the node is slow. */
const REFUNDS_WAIT_MS = 5000;

const written = z.object({ path: z.string() });

/** Days are this machine's, and one that ends a period is part of it. */
async function timeIn(typed: string | undefined, edge: 'start' | 'end', now: number) {
  if (typed === undefined) return undefined;
  const zone = new Intl.DateTimeFormat().resolvedOptions().timeZone;
  return instant.safeParse(typed).data ?? (await readDateRange(typed, zone, now))[edge];
}

export const reportOperations = [
  ...statementOperations,

  operation({
    name: 'export_session',
    description:
      'Writes a session to a file: as JSON with every attempt and event, or as CSV with what was settled.',
    roles: ['operator'],
    effect: 'read',
    input: z.strictObject({
      session_id: identifier,
      format: z.enum(['json', 'csv']).default('json'),
      path: reportPath,
    }),
    output: written,
    run: ({ session_id, format, path }, { ledger, reports, refunds, longJobs }, call) =>
      longJobs.run('export_session', call, async (reportProgress) => {
        await waitAtMost(REFUNDS_WAIT_MS, refunds.check((await ledger.session(session_id)).network));
        return ok({ path: await reports.session(session_id, format, path, reportProgress) });
      }),
  }),

  operation({
    name: 'export_expenses',
    description:
      'Writes what was settled, across sessions, to a CSV file with time, agent, payee, network and explorer link.',
    roles: ['operator'],
    effect: 'read',
    input: z.strictObject({
      network: networkName.optional().describe('All networks otherwise, play money included'),
      since: boundedText(60).optional().describe('From this time or day on, such as 2027-01-15 or yesterday'),
      until: boundedText(60).optional().describe('Up to this time, or to the end of this day'),
      path: reportPath,
    }),
    output: written,
    async run({ path, network, since, until }, { reports, refunds, longJobs, now }, call) {
      const filter = {
        network,
        since: await timeIn(since, 'start', now()),
        until: await timeIn(until, 'end', now()),
      };
      await waitAtMost(REFUNDS_WAIT_MS, refunds.check(network));
      return longJobs.run('export_expenses', call, async (reportProgress) =>
        ok({ path: await reports.expenses(filter, reportProgress, path) }),
      );
    },
  }),

  operation({
    name: 'get_progress',
    description: 'Says how far each export and audit under way has got.',
    roles: ['operator'],
    effect: 'read',
    input: z.strictObject({}),
    output: progressView,
    run: async (_input, { longJobs }) => ok(longJobs.progress()),
  }),
];
