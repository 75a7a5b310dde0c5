// The operator's files. No agent can call these, so none can make Governor read or write a path.
import { basename } from 'node:path';
import { z } from 'zod';
import { invalid } from '../../../../shared/errors.ts';
import { identifier } from '../../../../shared/fields.ts';
import { isObject } from '../../../../shared/json.ts';
import { ok } from '../../../../shared/reply.ts';
import type { Reports } from '../../reports/report-files.ts';
import type { LongJobs } from '../../../platform/operations/long-jobs.ts';
import { operationNeeding } from '../../../platform/operations/operation.ts';
import { filePath } from '../../../platform/operations/paths.ts';
import { readTextFile, withoutWrapping } from '../../../platform/operations/text-file.ts';
import { exportRun, formatOf } from './export.ts';
import { columns, listed, MOST_FILE_CHARACTERS, MOST_INPUT_CHARACTERS } from '../steps/format.ts';
import { readTable } from './file/read-inputs.ts';
import type { Workflows } from './workflows.ts';
import { content } from './job.ts';

const operation = operationNeeding<{ workflows: Workflows; reports: Reports; longJobs: LongJobs }>();

const EXPORTED_AT_ONCE = 100;

export const oneRun = z.strictObject({
  run_id: identifier.describe("The run's id, from workflow_run or workflow_list"),
});

const roles = ['operator'] as const;
const written = z.object({ path: z.string() });

export const fileOperations = [
  operation({
    name: 'open_workflow',
    description: "Gives a workflow file's text, whatever its mistakes. Any other kind of file is refused.",
    roles,
    effect: 'read',
    input: z.strictObject({ path: filePath }),
    output: z.object({ file_name: z.string(), content: z.string() }),
    async run({ path }) {
      const text = withoutWrapping(await readTextFile(path, MOST_FILE_CHARACTERS));
      // A key file that was picked by mistake must not reach a window.
      if (/\bsteps["']?\s*:/.test(text)) return ok({ file_name: basename(path), content: text });
      throw invalid(`${basename(path)} is not a workflow: it has no steps.`);
    },
  }),

  operation({
    name: 'open_workflow_table',
    description: 'Reads a CSV file as a table with these columns, and gives its rows and its text.',
    roles,
    effect: 'read',
    input: z.strictObject({ path: filePath, columns }),
    output: z.object({ file_name: z.string(), rows: z.array(z.unknown()), text: z.string() }),
    async run({ path, ...table }) {
      const text = await readTextFile(path, MOST_INPUT_CHARACTERS);
      const rows = await readTable(table.columns, text);
      // A key file that was picked by mistake would pass as a table whose columns may all be empty.
      if (rows.some((row) => isObject(row) && Object.values(row).some((cell) => cell !== null)))
        return ok({ file_name: basename(path), rows, text });
      throw invalid(
        `${basename(path)} has nothing in any of these columns: ${listed(Object.keys(table.columns))}.`,
      );
    },
  }),

  operation({
    name: 'save_workflow',
    description: "Writes a workflow's text to a file.",
    roles,
    effect: 'read',
    input: z.strictObject({
      content,
      path: filePath.regex(/\.(json|ya?ml)$/i, 'must end in .json, .yaml or .yml'),
    }),
    output: written,
    run: async (file, { reports }) => ok({ path: await reports.text(file.path, [file.content]) }),
  }),

  operation({
    name: 'get_workflow_content',
    description: 'Gives the text of the workflow that a run began with.',
    roles,
    effect: 'read',
    command: 'workflows file <run_id>',
    input: oneRun,
    output: z.object({ content: z.string() }),
    run: async ({ run_id }, { workflows }, call) =>
      ok({ content: (await workflows.store.file(await workflows.find(run_id, call))).content }),
  }),

  operation({
    name: 'export_workflow_run',
    description: "Writes a run's results to a file, as JSON or as CSV that is safe in a spreadsheet.",
    roles,
    effect: 'read',
    command: 'workflows export <run_id> <path>',
    input: oneRun.extend({
      path: filePath,
      format: z.enum(['json', 'csv']).optional().describe('CSV if the path ends in .csv, and JSON otherwise'),
    }),
    output: written,
    async run({ run_id, path, format = formatOf(path) }, { workflows, reports, longJobs }, call) {
      const run = await workflows.find(run_id, call);
      const view = await workflows.view(run);
      const total = view.steps.reduce((sum, step) => sum + (step.total ?? 0), 0);
      return longJobs.run('export_workflow_run', call, async (reportProgress) => {
        let done = 0;
        const text = exportRun(view, format, async (from) => {
          await reportProgress('Exporting results', done, total);
          const page = await workflows.results(run, { from, limit: EXPORTED_AT_ONCE });
          done += page.results.length;
          return page;
        });
        return ok({ path: await reports.text(path, text) });
      });
    },
  }),
];
