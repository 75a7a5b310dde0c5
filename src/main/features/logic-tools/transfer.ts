// Exports and imports a namespace.
import { z } from 'zod';
import { GovernorError, invalid } from '../../../shared/errors.ts';
import { boundedText } from '../../../shared/fields.ts';
import { ok } from '../../../shared/reply.ts';
import { counted } from '../../../shared/words.ts';
import type { ReportProgress } from '../../platform/operations/long-jobs.ts';
import type { AuthorizedCall } from '../../platform/operations/operation.ts';
import { filePath } from '../../platform/operations/paths.ts';
import { readTextFile } from '../../platform/operations/text-file.ts';
import { createFile } from '../../platform/storage/replace-file.ts';
import { worldFields } from '../logic/owners.ts';
import { entryOf } from '../logic/store/rows.ts';
import type { Entry, World } from '../logic/types.ts';
import { batchesOf, item, itemsIn } from './import-file.ts';
import { label, type TypedFact, typedFact, typedOf } from '../logic/typed-facts.ts';
import { change, operation, type ToolNeeds, worldToChange, worldToRead } from './access.ts';

const MOST_IN_A_REPLY = 100_000;
const MOST_FILE_BYTES = 400_000_000;
/** Pages are small because V8 grows its heap by how much survives each garbage collection, and one page always does. */
const EXPORTED_AT_ONCE = 100;

function assertMayUseFiles({ caller }: AuthorizedCall): void {
  if (caller.role !== 'operator')
    throw new GovernorError('FORBIDDEN', 'Only the operator may give path. Leave it out.');
}

const exported = (entry: Entry) => ({
  ...typedOf(entry),
  ...(entry.status !== 'active' && { status: entry.status }),
});

/** Facts and then rules, oldest first. `counts` grows as it goes. */
async function* exportOf(
  { logic, reserved }: ToolNeeds,
  [world, tag]: [World, string | undefined],
  counts: { count: number; left_out: number },
  reportProgress: ReportProgress,
): AsyncGenerator<TypedFact[]> {
  const total = await logic.count(world, { tag });
  for (const kind of ['fact', 'rule'] as const) {
    for await (const page of logic.pages(world, { tag, kind }, {}, EXPORTED_AT_ONCE)) {
      const facts = page
        .filter(({ predicate }) => !reserved.includes(predicate))
        .map((row) => exported(entryOf(world, row)));
      counts.count += facts.length;
      counts.left_out += page.length - facts.length;
      if (facts.length > 0) yield facts;
      await reportProgress('Exporting facts', counts.count + counts.left_out, total);
    }
  }
}

async function* fileOf(namespace: string, pages: AsyncIterable<TypedFact[]>): AsyncGenerator<string> {
  yield `{\n  "namespace": ${JSON.stringify(namespace)},\n  "facts": [`;
  let separator = '\n';
  for await (const facts of pages) {
    yield separator + facts.map((fact) => `    ${JSON.stringify(fact)}`).join(',\n');
    separator = ',\n';
  }
  yield '\n  ]\n}\n';
}

export const transferOperations = [
  operation({
    name: 'logic_export',
    description:
      "Gives a namespace's facts and then its rules, with their tags, in the form that logic_import takes.",
    roles: ['agent', 'operator'],
    effect: 'read',
    command: 'logic export [path]',
    input: z.strictObject({
      tag: label.optional().describe('Only what has this tag'),
      path: filePath.optional().describe('For the operator: a new JSON file to write them to'),
      ...worldFields,
    }),
    output: z.object({
      namespace: z.string(),
      facts: z.array(typedFact).optional(),
      path: z.string().optional(),
      count: z.int(),
      left_out: z.int().describe('Facts that only Governor may state, such as tool_executed/4'),
    }),
    async run({ tag, path, ...named }, needs, call) {
      if (path) assertMayUseFiles(call);
      const world = await worldToRead(needs, call, named);
      if (!path && (await needs.logic.count(world, { tag })) > MOST_IN_A_REPLY) {
        throw invalid(
          `One reply holds ${MOST_IN_A_REPLY} facts at most. Export by tag, or have the operator export to a file.`,
        );
      }
      const { namespace } = world;
      const counts = { count: 0, left_out: 0 };
      return needs.longJobs.run('logic_export', call, async (reportProgress) => {
        const pages = exportOf(needs, [world, tag], counts, reportProgress);
        if (path) await createFile(path, fileOf(namespace, pages));
        const content = path ? { path } : { facts: (await Array.fromAsync(pages)).flat() };
        return ok({ namespace, ...content, ...counts });
      });
    },
  }),

  operation({
    name: 'logic_import',
    description:
      'Adds facts and rules to a namespace, from an export, JSON or Prolog. What is there stays, and nothing is doubled.',
    roles: ['agent', 'operator'],
    effect: 'write',
    command: 'logic import <path>',
    input: z
      .strictObject({
        facts: z.array(item).max(MOST_IN_A_REPLY).optional().describe('As logic_export gives them'),
        content: boundedText(10_000_000)
          .optional()
          .describe('The text of a file: JSON, JSON Lines or Prolog'),
        path: filePath.optional().describe('For the operator: such a file'),
        tag: label.default('import').describe('For those that have no tag of their own'),
        ...worldFields,
      })
      .refine(({ facts, content, path }) => [facts, content, path].filter(Boolean).length === 1, {
        error: 'give exactly one of facts, content and path',
      }),
    output: z.object({ count: z.int(), added: z.int(), message: z.string() }),
    async run({ facts, content, path, tag, ...named }, needs, call) {
      if (path) assertMayUseFiles(call);
      const world = await worldToChange(needs, call, named);
      const batches = batchesOf(
        facts ?? itemsIn(content ?? (await readTextFile(path ?? '', MOST_FILE_BYTES))),
      );
      if (batches.length === 0 && !facts) throw invalid('It holds no facts or rules.');

      let [count, added] = [0, 0];
      for (const write of batches) {
        const { entries } = await change(needs, call, world, { ...write, tag }).catch((error: unknown) => {
          if (!(error instanceof GovernorError) || count === 0) throw error;
          throw new GovernorError(
            error.code,
            `${error.message} The first ${count} are stored, and importing again is safe.`,
          );
        });
        count += entries.length;
        added += entries.filter(({ isNew }) => isNew).length;
      }
      return ok({
        count,
        added,
        message: `Read ${counted(count, 'item')} into "${world.namespace}": ${added} new.`,
      });
    },
  }),
];
