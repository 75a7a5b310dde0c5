import { z } from 'zod';
import { identifier, instant } from '../../../shared/fields.ts';
import { networkName } from '../../../shared/networks.ts';
import { progressView } from '../../../shared/progress.ts';
import { ok } from '../../../shared/reply.ts';
import type { BulkWork } from '../../platform/operations/bulk-work.ts';
import { operationNeeding } from '../../platform/operations/operation.ts';
import { filePath } from '../../platform/operations/paths.ts';
import type { Reports } from './report-files.ts';

const operation = operationNeeding<{ reports: Reports; bulk: BulkWork }>();

const path = filePath.optional().describe("Where to write it; the data directory's reports folder otherwise");
const written = z.object({ path: z.string() });

export const reportOperations = [
  operation({
    name: 'export_session',
    description:
      'Writes a session to a file: as JSON with every attempt and event, or as CSV with what was settled.',
    roles: ['operator'],
    effect: 'read',
    input: z.strictObject({ session_id: identifier, format: z.enum(['json', 'csv']).default('json'), path }),
    output: written,
    run: ({ session_id, format, path }, { reports, bulk }, call) =>
      bulk.run('export_session', call, async (pace) =>
        ok({ path: await reports.session(session_id, format, path, pace) }),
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
    run: ({ path, ...filter }, { reports, bulk }, call) =>
      bulk.run('export_expenses', call, async (pace) =>
        ok({ path: await reports.expenses(filter, pace, path) }),
      ),
  }),

  operation({
    name: 'get_progress',
    description: 'Says how far each export and audit under way has got.',
    roles: ['operator'],
    effect: 'read',
    input: z.strictObject({}),
    output: progressView,
    run: async (_input, { bulk }) => ok(bulk.progress()),
  }),
];
