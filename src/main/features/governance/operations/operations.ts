import { z } from 'zod';
import { boundedInteger, timeText } from '../../../../shared/fields.ts';
import { ok } from '../../../../shared/reply.ts';
import type { World } from '../../logic/types.ts';
import { listContexts } from '../contexts.ts';
import { lastSeen, NO_DRIFT, undeclared } from '../drift.ts';
import { checkEveryMinutes } from '../governance.ts';
import { progressSchema } from '../scan.ts';
import { vocabularyOf } from '../schema/declaration.ts';
import { baselinesOf, currentVersion } from '../schema/versions.ts';
import { unfinishedSweeps } from '../sweep.ts';
import { operation } from './common.ts';
import { quarantineOperations } from './quarantine.ts';
import { schemaOperations } from './schema.ts';
import { governanceTools } from './tools.ts';

const MINUTES_IN_A_WEEK = 10_080;

const contextView = z.object({
  context_id: z.string(),
  facts: z.int(),
  quarantined: z.int(),
  checked_at: z.iso.datetime().nullable(),
  changed_since_check: z
    .boolean()
    .describe('Its facts or the schema have changed, so the drift may have too'),
  drifted_entity_types: z.array(z.string()),
  drifted_relationship_types: z.array(z.string()),
  swept_version_hash: z.string().nullable(),
  sweep_unfinished: z.boolean(),
});

export const governanceOperations = [
  ...governanceTools,
  ...schemaOperations,
  ...quarantineOperations,

  operation({
    name: 'get_governance',
    description: 'Shows each context with the drift last seen in it, and how far checks and sweeps have got.',
    roles: ['operator'],
    effect: 'read',
    command: 'drift status',
    input: z.strictObject({}),
    output: z.object({
      content_hash: z.string().nullable().describe('Null while no schema is declared'),
      check_every_minutes: z.int().nullable(),
      contexts: z.array(contextView),
      running: z.array(progressSchema),
    }),
    async run(_, { governance }) {
      const { logic, jobs } = governance;
      const [version, running] = [await currentVersion(logic), jobs.progress()];
      if (!version) return ok({ content_hash: null, check_every_minutes: null, contexts: [], running });

      const [vocabulary, seen] = [vocabularyOf(version.declaration), await lastSeen(logic)];
      const unfinished = new Set((await unfinishedSweeps(logic)).map(({ context }) => context));
      for (const { kind, context_id } of running) if (kind === 'sweep') unfinished.delete(context_id ?? '');
      const baselineOf = await baselinesOf(logic, version);
      const hasChanged = async (world: World, seq: number) =>
        (await logic.changesSince(seq, world)).changes.some(
          ({ kind, predicate }) => kind === 'fact' && !governance.reserved.includes(predicate),
        );
      const contexts = (await listContexts(governance)).map(
        async ({ world, context, facts, quarantined }) => {
          const last = seen.get(context);
          // A name that was declared after that check no longer counts as drift.
          const { types, relationships } = undeclared(last?.drift ?? NO_DRIFT, vocabulary);
          return {
            context_id: context,
            facts,
            quarantined,
            checked_at: last ? timeText(last.checked_at) : null,
            changed_since_check:
              last !== undefined &&
              (last.checked_hash !== version.hash || (await hasChanged(world, last.checked_seq))),
            drifted_entity_types: types,
            drifted_relationship_types: relationships,
            swept_version_hash: baselineOf(context),
            sweep_unfinished: unfinished.has(context),
          };
        },
      );
      return ok({
        content_hash: version.hash,
        check_every_minutes: await checkEveryMinutes(logic),
        contexts: await Promise.all(contexts),
        running,
      });
    },
  }),

  operation({
    name: 'schedule_drift_checks',
    description: 'Checks every context at an interval, while the app or `governor serve` runs.',
    roles: ['operator'],
    effect: 'write',
    command: 'drift schedule <every_minutes>',
    input: z.strictObject({ every_minutes: boundedInteger(1, MINUTES_IN_A_WEEK).nullable() }),
    output: z.object({ every_minutes: z.int().nullable() }),
    async run({ every_minutes }, { governance }) {
      await governance.setSchedule(every_minutes);
      return ok({ every_minutes });
    },
  }),
];
