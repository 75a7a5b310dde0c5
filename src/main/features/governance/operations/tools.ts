// These tools span every context, so an agent gets them only by the operator's grant.
import { z } from 'zod';
import { GovernorError } from '../../../../shared/errors.ts';
import { boundedInteger, instant, nextPage, pageFields, timeText } from '../../../../shared/fields.ts';
import { ok } from '../../../../shared/reply.ts';
import { assertMaySteer } from '../../access/steering.ts';
import { GUARD_NAMESPACE } from '../../guards/vocabulary.ts';
import type { Logic } from '../../logic/logic.ts';
import { ownerOf } from '../../logic/owners.ts';
import { OPERATOR } from '../../logic/types.ts';
import { listReports, type Report, runCheck } from '../check.ts';
import { ALL_CONTEXTS, contextId, contextOf } from '../contexts.ts';
import { hasDrift } from '../drift.ts';
import { release } from '../release.ts';
import { relationshipNamesOf, sorted } from '../schema/declaration.ts';
import { type Diff, diffOf, diffSchema } from '../schema/diff.ts';
import { baselinesOf, declaredVersion, versionWithHash } from '../schema/versions.ts';
import { operation, propositionId, resolveWorld } from './common.ts';

const byGrant = { roles: ['agent', 'operator'], grant: 'governance' } as const;
const names = z.array(z.string());

const reportView = z.object({
  schema_name: z.string(),
  version_hash: z.string(),
  context_id: z.string().nullable().describe('Null for a check of every context'),
  captured_at: z.iso.datetime(),
  drifted_entity_types: names,
  drifted_relationship_types: names,
  truncated: z.boolean().describe('There were more names than a report lists'),
  has_drift: z.boolean(),
  declared_diff: diffSchema.nullable().describe('From the version last swept to; null before any sweep'),
});
const logView = z.object({ reports: z.array(reportView), next: z.int().nullable() });

const logFields = z.strictObject({
  limit: boundedInteger(1, 200).default(20).describe('How many at most, from 1 to 200'),
  since: z
    .string()
    .trim()
    .transform((text) => text || undefined)
    .pipe(instant.optional())
    .optional()
    .describe('Only reports from this ISO 8601 time on, such as 2027-01-31T09:00:00Z'),
  before: pageFields.before,
});

const diffBetween = async (logic: Logic, from: string, to: string) =>
  diffOf((await versionWithHash(logic, from)).declaration, (await versionWithHash(logic, to)).declaration);

/** `diffs` is a cache, because most reports on a page compare the same two versions. */
async function viewReport(logic: Logic, report: Report, diffs = new Map<string, Promise<Diff>>()) {
  const { name, hash, baseline, context, captured_at, drift } = report;
  if (baseline && !diffs.has(baseline + hash)) diffs.set(baseline + hash, diffBetween(logic, baseline, hash));
  return {
    schema_name: name,
    version_hash: hash,
    context_id: context === ALL_CONTEXTS ? null : context,
    captured_at: timeText(captured_at),
    drifted_entity_types: drift.types,
    drifted_relationship_types: drift.relationships,
    truncated: drift.truncated,
    has_drift: hasDrift(drift),
    declared_diff: (await diffs.get(`${baseline}${hash}`)) ?? null,
  };
}

async function readLog(logic: Logic, context: string, page: z.output<typeof logFields>) {
  const reports = await listReports(logic, context, page);
  const diffs = new Map<string, Promise<Diff>>();
  return ok({
    reports: await Promise.all(reports.map((one) => viewReport(logic, one, diffs))),
    next: nextPage(reports, page.limit),
  });
}

export const governanceTools = [
  operation({
    name: 'declared_schema_version',
    description: 'Gives the declared schema: its name, hash, entity types and relationships.',
    ...byGrant,
    effect: 'read',
    command: 'schema version',
    input: z.strictObject({}),
    output: z.object({
      schema_name: z.string(),
      content_hash: z.string(),
      entity_type_names: names,
      relationship_names: names,
      stamped: z.boolean().describe('Whether this version is kept. Declaring keeps it'),
      swept_version_hash: z.string().nullable().describe('The last version that every context was swept to'),
    }),
    async run(_, { governance: { logic } }) {
      const version = await declaredVersion(logic);
      return ok({
        schema_name: version.name,
        content_hash: version.hash,
        entity_type_names: version.declaration.types.map(({ name }) => name),
        relationship_names: relationshipNamesOf(version.declaration),
        stamped: true,
        swept_version_hash: (await baselinesOf(logic, version))(ALL_CONTEXTS),
      });
    },
  }),

  operation({
    name: 'latest_drift_reports',
    description: 'Lists the reports of checks that covered every context, newest first.',
    ...byGrant,
    effect: 'read',
    command: 'drift log',
    input: logFields,
    output: logView,
    run: async (page, { governance }) => readLog(governance.logic, ALL_CONTEXTS, page),
  }),

  operation({
    name: 'drift_reports_in_context',
    description: 'Lists the reports of checks of one context, newest first.',
    ...byGrant,
    effect: 'read',
    command: 'drift context <context_id>',
    input: logFields.extend({ context_id: contextId }),
    output: logView,
    run: async ({ context_id, ...page }, { governance }, call) =>
      readLog(governance.logic, contextOf(resolveWorld(context_id, call)), page),
  }),

  operation({
    name: 'run_drift_check',
    description:
      'Looks for types and relationships that facts use and the schema lacks. It covers one context, or all if ' +
      'none is given. It writes a report, and holds no fact.',
    ...byGrant,
    effect: 'write',
    command: 'drift check [context_id]',
    input: z.strictObject({ context_id: contextId.optional() }),
    output: reportView.extend({
      has_any_change: z.boolean().describe('There is drift, or the schema has changed since the last sweep'),
      sweep_impact: diffSchema.describe('declared_diff, with each undeclared type as a removed one'),
    }),
    async run({ context_id }, { governance }, call) {
      const { logic } = governance;
      const world = context_id === undefined ? null : resolveWorld(context_id, call);
      const report = await viewReport(logic, await runCheck(governance, world, ownerOf(call), call.signal));
      const diff =
        report.declared_diff ?? (await diffBetween(logic, report.version_hash, report.version_hash));
      const has_any_change = report.has_drift || !diff.empty;
      const sweep_impact = {
        ...diff,
        empty: !has_any_change,
        removed_entity_types: sorted([...diff.removed_entity_types, ...report.drifted_entity_types]),
        removed_relationships: sorted([...diff.removed_relationships, ...report.drifted_relationship_types]),
      };
      return ok({ ...report, has_any_change, sweep_impact });
    },
  }),

  operation({
    name: 'release_quarantined_proposition',
    description:
      'Brings one quarantined fact back into use. A later sweep does not hold it again for the same change.',
    ...byGrant,
    effect: 'write',
    command: 'quarantine release <context_id> <proposition_id>',
    input: z.strictObject({ context_id: contextId, proposition_id: propositionId }),
    output: z.object({
      proposition_id: z.string(),
      context_id: z.string(),
      status: z.literal('active'),
      quarantined: z.literal(false),
      quarantine_reason: z.null(),
      metadata_revised: z.iso.datetime(),
    }),
    async run({ context_id, proposition_id }, { governance }, call) {
      const world = resolveWorld(context_id, call);
      if (call.caller.role === 'operator') await assertMaySteer(governance.ledger, call);
      else if (world.owner === OPERATOR || world.namespace === GUARD_NAMESPACE) {
        throw new GovernorError(
          'FORBIDDEN',
          "Only the operator releases the operator's facts, and facts that guards read. Ask the operator.",
        );
      }
      await release(governance, call, world, proposition_id);
      return ok({
        proposition_id,
        context_id: contextOf(world),
        status: 'active',
        quarantined: false,
        quarantine_reason: null,
        metadata_revised: timeText(governance.now()),
      } as const);
    },
  }),
];
