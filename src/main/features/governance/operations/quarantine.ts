// Operations for sweeps, pins and the list of quarantined facts.
// Quarantining or releasing a fact can fire a trigger or loosen a guard, so each change needs the passphrase.
import { z } from 'zod';
import { GovernorError } from '../../../../shared/errors.ts';
import { nextPage, pageFields, timeText } from '../../../../shared/fields.ts';
import { ok } from '../../../../shared/reply.ts';
import { assertMaySteer } from '../../access/steering.ts';
import type { AuthorizedCall } from '../../../platform/operations/operation.ts';
import { contextId, contextOf, listContexts } from '../contexts.ts';
import type { Governance } from '../governance.ts';
import { marksOf, setPinned } from '../fact-marks.ts';
import { preview, previewSchema } from '../preview.ts';
import { releaseFitting } from '../release.ts';
import { declaredVersion } from '../schema/versions.ts';
import { countsSchema } from '../classify.ts';
import { sweep } from '../sweep.ts';
import { operation, propositionId, versionHash, resolveWorld } from './common.ts';

/** A mistyped context must not pass for a clean one. */
async function worldWithFacts({ logic }: Governance, context: string, call: AuthorizedCall) {
  const world = resolveWorld(context, call);
  if ((await logic.count(world)) > 0) return world;
  throw new GovernorError(
    'UNKNOWN_NAMESPACE',
    `There are no facts in ${contextOf(world)}. \`governor drift status\` lists the contexts.`,
  );
}

/** The context that is named, or else all that hold facts in quarantine. */
async function withQuarantine(governance: Governance, context: string | undefined, call: AuthorizedCall) {
  if (context !== undefined) return [resolveWorld(context, call)];
  return (await listContexts(governance)).flatMap(({ world, quarantined }) =>
    quarantined > 0 ? [world] : [],
  );
}

function pinOperation<const Name extends string>(name: Name, word: string, description: string) {
  const pinned = word === 'pin';
  return operation({
    name,
    description,
    roles: ['operator'],
    effect: 'write',
    command: `quarantine ${word} <context_id> <proposition_id>`,
    input: z.strictObject({ context_id: contextId, proposition_id: propositionId }),
    output: z.object({ proposition_id: z.string(), pinned: z.boolean() }),
    async run({ context_id, proposition_id }, { governance }, call) {
      await assertMaySteer(governance.ledger, call);
      await setPinned(governance.logic, resolveWorld(context_id, call), proposition_id, pinned);
      return ok({ proposition_id, pinned });
    },
  });
}

const heldView = z.object({
  context_id: z.string(),
  proposition_id: z.string(),
  text: z.string(),
  reason: z.string(),
  held_at: z.iso.datetime(),
});

export const quarantineOperations = [
  operation({
    name: 'preview_sweep',
    description:
      'Shows the facts that a sweep would hold, and the rules, triggers and guards that read them.',
    roles: ['operator'],
    effect: 'read',
    command: 'quarantine preview <context_id>',
    input: z.strictObject({ context_id: contextId, limit: pageFields.limit }),
    output: z.object({ context_id: z.string(), version_hash: z.string(), ...previewSchema.shape }),
    async run({ context_id, limit }, { governance }, call) {
      const version = await declaredVersion(governance.logic);
      const world = await worldWithFacts(governance, context_id, call);
      const found = await preview(governance, version, world, limit, call.signal);
      return ok({ context_id: contextOf(world), version_hash: version.hash, ...found });
    },
  }),

  operation({
    name: 'sweep_context',
    description:
      'Quarantines the facts of one context that no longer fit the schema. It spares pinned facts, deletes ' +
      'nothing, and goes on from where an interrupted sweep stopped.',
    roles: ['operator'],
    effect: 'write',
    command: 'quarantine sweep <context_id>',
    input: z.strictObject({
      context_id: contextId,
      version_hash: versionHash.optional().describe('Refuse unless this version, as previewed, is in force'),
    }),
    output: z.object({ context_id: z.string(), ...countsSchema.shape, resumed: z.boolean() }),
    async run({ context_id, version_hash = '' }, { governance }, call) {
      await assertMaySteer(governance.ledger, call);
      const version = await declaredVersion(governance.logic);
      if (!version.hash.startsWith(version_hash))
        throw new GovernorError(
          'SCHEMA_CHANGED',
          'The schema has changed since that preview. Preview again.',
        );
      const world = await worldWithFacts(governance, context_id, call);
      return ok({ context_id: contextOf(world), ...(await sweep(governance, call, version, world)) });
    },
  }),

  operation({
    name: 'list_quarantined',
    description: 'Lists held facts with their reasons, newest first, in one context or in all.',
    roles: ['operator'],
    effect: 'read',
    command: 'quarantine list [context_id]',
    input: z.strictObject({ context_id: contextId.optional(), ...pageFields }),
    output: z.object({ facts: z.array(heldView), next: z.int().nullable() }),
    async run({ context_id, ...page }, { governance }, call) {
      const { logic } = governance;
      const worlds = await withQuarantine(governance, context_id, call);
      const entries = (
        await Promise.all(worlds.map((world) => logic.list(world, { status: 'quarantined' }, page)))
      )
        .flat()
        .toSorted((left, right) => right.seq - left.seq)
        .slice(0, page.limit);
      const markOf = await marksOf(logic, entries);
      const facts = entries.map((entry) => {
        const { heldFor, heldAt } = markOf(entry, entry.handle);
        return {
          context_id: contextOf(entry),
          proposition_id: entry.handle,
          text: entry.text,
          reason: heldFor.join(' ') || 'It was imported as quarantined.',
          held_at: timeText(heldAt ?? entry.created_at),
        };
      });
      return ok({ facts, next: nextPage(entries, page.limit) });
    },
  }),

  operation({
    name: 'release_fitting_facts',
    description: 'Releases every held fact that fits the schema as it is now, in one context or in all.',
    roles: ['operator'],
    effect: 'write',
    command: 'quarantine release-fitting [context_id]',
    input: z.strictObject({
      context_id: contextId.optional(),
      preview: z.boolean().default(false).describe('Only count them'),
    }),
    output: z.object({ fitting: z.int(), released: z.int(), still_held: z.int() }),
    async run({ context_id, preview }, { governance }, call) {
      const { logic, ledger } = governance;
      if (!preview) await assertMaySteer(ledger, call);
      const version = await declaredVersion(logic);
      if (context_id !== undefined) await worldWithFacts(governance, context_id, call);
      const worlds = await withQuarantine(governance, context_id, call);
      const fitting = await releaseFitting(governance, call, version, worlds, preview);
      let still_held = preview ? -fitting : 0;
      for (const world of worlds) still_held += await logic.count(world, { status: 'quarantined' });
      return ok({ fitting, released: preview ? 0 : fitting, still_held });
    },
  }),

  pinOperation('pin_fact', 'pin', 'Keeps every sweep from holding a fact.'),
  pinOperation('unpin_fact', 'unpin', "Lets a sweep hold a fact. The operator's own facts start pinned."),
];
