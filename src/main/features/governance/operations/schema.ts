// Declaring a schema, and comparing its versions.
import { z } from 'zod';
import { boundedText, nextPage, pageFields, timeText } from '../../../../shared/fields.ts';
import { ok } from '../../../../shared/reply.ts';
import { filePath } from '../../../platform/operations/paths.ts';
import { readTextFile } from '../../../platform/operations/text-file.ts';
import { createFile } from '../../../platform/storage/replace-file.ts';
import { contextId } from '../contexts.ts';
import { draft } from '../draft.ts';
import { changeSchema, changesIn } from '../schema/changes.ts';
import { hashOf } from '../schema/declaration.ts';
import { diffOf, diffSchema } from '../schema/diff.ts';
import { MOST_DECLARATION_CHARACTERS, readDeclaration } from '../schema/read-declaration.ts';
import {
  currentVersion,
  declaredVersion,
  saveVersion,
  listVersions,
  type Version,
  versionWithHash,
} from '../schema/versions.ts';
import { operation, versionHash, resolveWorld } from './common.ts';

const versionView = z.object({
  schema_name: z.string(),
  content_hash: z.string(),
  declared_at: z.iso.datetime(),
});

const viewVersion = ({ name, hash, declared_at }: Pick<Version, 'name' | 'hash' | 'declared_at'>) => ({
  schema_name: name,
  content_hash: hash,
  declared_at: timeText(declared_at),
});

export const schemaOperations = [
  operation({
    name: 'declare_schema',
    description: 'Declares what facts should look like, in YAML or JSON. It changes no fact.',
    roles: ['operator'],
    effect: 'write',
    command: 'schema declare [path]',
    input: z
      .strictObject({
        path: filePath.optional().describe('A YAML or JSON file'),
        content: boundedText(MOST_DECLARATION_CHARACTERS).optional().describe('The text of such a file'),
        preview: z.boolean().default(false).describe('Only check it, and show what would change'),
      })
      .refine(({ path, content }) => (path === undefined) !== (content === undefined), {
        error: 'give exactly one of path and content',
      }),
    output: z.object({
      schema_name: z.string(),
      content_hash: z.string(),
      changes: z.array(changeSchema).describe('From the version that was in force'),
    }),
    async run(input, { governance: { logic, now } }) {
      const typed = input.content ?? (await readTextFile(input.path ?? '', MOST_DECLARATION_CHARACTERS));
      const { content, declaration } = readDeclaration(typed);
      const before = (await currentVersion(logic))?.declaration ?? { name: '', types: [], relationships: [] };
      if (!input.preview) await saveVersion(logic, content, declaration, now());
      const changes = changesIn(diffOf(before, declaration));
      return ok({ schema_name: declaration.name, content_hash: hashOf(declaration), changes });
    },
  }),

  operation({
    name: 'draft_schema',
    description: 'Proposes a declaration in YAML from the facts at hand. It declares nothing.',
    roles: ['operator'],
    effect: 'read',
    command: 'schema draft [path]',
    input: z.strictObject({
      path: filePath.optional().describe('A new file to write it to'),
      context_id: contextId.optional(),
    }),
    output: z.object({ content: z.string() }),
    async run({ path, context_id }, { governance }, call) {
      const world = context_id === undefined ? null : resolveWorld(context_id, call);
      const content = await draft(governance, world, call.signal);
      if (path) await createFile(path, [content]);
      return ok({ content });
    },
  }),

  operation({
    name: 'get_schema',
    description: 'Gives a declaration as it was written: the one in force, unless a hash is given.',
    roles: ['operator'],
    effect: 'read',
    command: 'schema show [hash]',
    input: z.strictObject({ hash: versionHash.optional() }),
    output: versionView.extend({ content: z.string() }),
    async run({ hash }, { governance: { logic } }) {
      const version = await (hash ? versionWithHash(logic, hash) : declaredVersion(logic));
      return ok({ ...viewVersion(version), content: version.content });
    },
  }),

  operation({
    name: 'list_schema_versions',
    description: 'Lists the versions of the schema, newest first.',
    roles: ['operator'],
    effect: 'read',
    command: 'schema versions',
    input: z.strictObject(pageFields),
    output: z.object({ versions: z.array(versionView), next: z.int().nullable() }),
    async run(page, { governance }) {
      const versions = await listVersions(governance.logic, page);
      return ok({ versions: versions.map(viewVersion), next: nextPage(versions, page.limit) });
    },
  }),

  operation({
    name: 'compare_schema_versions',
    description: 'Shows what changed between two versions, and which changes are lossy.',
    roles: ['operator'],
    effect: 'read',
    command: 'schema diff <from> [to]',
    input: z.strictObject({
      from: versionHash,
      to: versionHash.optional().describe('By default, the one in force'),
    }),
    output: z.object({ changes: z.array(changeSchema), diff: diffSchema }),
    async run({ from, to }, { governance: { logic } }) {
      const after = await (to ? versionWithHash(logic, to) : declaredVersion(logic));
      const diff = diffOf((await versionWithHash(logic, from)).declaration, after.declaration);
      return ok({ changes: changesIn(diff), diff });
    },
  }),
];
