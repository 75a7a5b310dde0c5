// What a sweep would hold, and what reads it.
import { z } from 'zod';
import { GUARD_NAMESPACE, VERDICT_GOAL } from '../guards/vocabulary.ts';
import { anyFactOf } from '../logic/language/terms.ts';
import { entryOf } from '../logic/store/rows.ts';
import { type Goal, OPERATOR, type Source, type World } from '../logic/types.ts';
import type { Version } from './schema/versions.ts';
import { classifyFacts, countsSchema, noCounts } from './classify.ts';
import type { JobParts } from './scan.ts';

const hitFacts = z.array(z.object({ proposition_id: z.string(), text: z.string(), reason: z.string() }));

export const previewSchema = z.object({
  counts: countsSchema,
  would_hold: hitFacts.describe('The oldest, up to the limit'),
  pinned: hitFacts.describe('Those that only a pin spares'),
  readers: z
    .array(
      z.object({ kind: z.enum(['rule', 'trigger', 'guard']), name: z.string(), reads: z.array(z.string()) }),
    )
    .describe('Whatever reads a predicate that would lose facts, directly or through other rules'),
});
type Preview = z.output<typeof previewSchema>;
type Reader = Preview['readers'][number];

async function readersOf({ logic, ledger, triggerHook }: JobParts, world: World, losing: Set<string>) {
  const reader = async (
    kind: Reader['kind'],
    name: string,
    goal: Goal['goal'],
    ...more: Source[]
  ): Promise<Reader> => {
    const reached = await logic.dependencies(goal, [...more, { world }]);
    return { kind, name, reads: [...reached.intersection(losing)] };
  };
  const rules = (await logic.predicates(world)).filter(({ kind }) => kind === 'rule');
  const { guards } = await ledger.guards(world.owner === OPERATOR ? null : world.owner);
  const triggers = await triggerHook.list(world);
  const readers = await Promise.all([
    ...(world.namespace === GUARD_NAMESPACE ? guards : []).map(({ name, rule }) =>
      reader('guard', name, VERDICT_GOAL, { rules: rule }),
    ),
    ...triggers.map(({ name, when }) => reader('trigger', name, when)),
    ...rules.map(({ predicate }) => reader('rule', predicate, anyFactOf(predicate))),
  ]);
  return readers.filter(({ reads }) => reads.length > 0);
}

export function preview(
  parts: JobParts,
  version: Version,
  world: World,
  limit: number,
  signal?: AbortSignal,
) {
  const job = { world, passes: [world, world], signal };
  return parts.jobs.run({ kind: 'preview', ...job }, async (scan): Promise<Preview> => {
    const counts = noCounts();
    const shown: Record<'quarantined' | 'protected', Preview['pinned']> = { quarantined: [], protected: [] };
    const losing = new Set<string>();
    for await (const page of classifyFacts(parts.logic, scan, version, world)) {
      for (const { fact, group, reasons } of page) {
        counts[group]++;
        if (group === 'quarantined') losing.add(fact.predicate);
        if ((group !== 'quarantined' && group !== 'protected') || counts[group] > limit) continue;
        const { text } = entryOf(world, fact);
        shown[group].push({ proposition_id: fact.handle, text, reason: reasons.join(' ') });
      }
    }
    const readers = await readersOf(parts, world, losing);
    return { counts, would_hold: shown.quarantined, pinned: shown.protected, readers };
  });
}
