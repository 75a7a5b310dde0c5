import { z } from 'zod';
import { identifier, instant } from '../../../shared/fields.ts';
import { networkName } from '../../../shared/networks.ts';
import { progressView } from '../../../shared/progress.ts';
import { ok } from '../../../shared/reply.ts';
import type { LongJobs } from '../../platform/operations/long-jobs.ts';
import { operationNeeding } from '../../platform/operations/operation.ts';
import { filePath } from '../../platform/operations/paths.ts';
import type { Reports } from './report-files.ts';
import { statementOperations } from './statement-operations.ts';

const operation = operationNeeding<{ reports: Reports; longJobs: LongJobs }>();

const path = filePath.optional().describe("Where to write it; the data directory's reports folder otherwise");
const written = z.object({ path: z.string() });

export const reportOperations = [
  ...statementOperations,

  operation({
    name: 'export_session',
    description:
      'Writes a session to a file: as JSON with every attempt and event, or as CSV with what was settled.',
    roles: ['operator'],
    effect: 'read',
    input: z.strictObject({ session_id: identifier, format: z.enum(['json', 'csv']).default('json'), path }),
    output: written,
    run: ({ session_id, format, path }, { reports, longJobs }, call) =>
      longJobs.run('export_session', call, async (reportProgress) =>
        ok({ path: await reports.session(session_id, format, path, reportProgress) }),
      ),
  }),

  operation({
    name: 'export_expenses',
    description:
      'Writes what was settled, across sessions, to a CSV file with time, agent, payee, network and explorer link.',
    roles: ['operator'],
    effect: 'read',
    input: z.strictObject({
      network: networkName.optional().describe('All networks otherwise, play money included'),
      since: instant.optional().describe('From this time on'),
      until: instant.optional().describe('Up to this time'),
      path,
    }),
    output: written,
    run: ({ path, ...filter }, { reports, longJobs }, call) =>
      longJobs.run('export_expenses', call, async (reportProgress) =>
        ok({ path: await reports.expenses(filter, reportProgress, path) }),
      ),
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
