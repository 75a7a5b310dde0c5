import { z } from 'zod';
import { boundedText } from '../../../shared/fields.ts';
import { ok } from '../../../shared/reply.ts';
import { counted } from '../../../shared/words.ts';
import { agentOfWorld } from '../automation/runtime/agents.ts';
import { deleteGuard } from '../guards/manage.ts';
import { guardOwnerOf, worldFields } from '../logic/owners.ts';
import type { Entry, World } from '../logic/types.ts';
import { plainLanguage } from './plain-language.ts';
import { understoodView } from './translator.ts';
import { entryView, label, viewEntry } from '../logic/typed-facts.ts';
import { change, entriesOf, operation, type ToolNeeds, worldToChange } from './access.ts';

/** Bounds the reply, which lists everything that the call removed. */
const MOST_FORGOTTEN = 10_000;

/** The triggers named after a rule that has no clause left once these are gone. */
async function orphanedBy({ logic }: ToolNeeds, world: World, going: Entry[]): Promise<string[]> {
  const predicates = await logic.predicates(world);
  const byName = Map.groupBy(
    going.filter(({ kind }) => kind === 'rule'),
    ({ name }) => name,
  );
  const clausesOf = (name: string) =>
    predicates.reduce(
      (sum, one) => sum + (one.kind === 'rule' && one.predicate.startsWith(`${name}/`) ? one.count : 0),
      0,
    );
  return [...byName].filter(([name, clauses]) => clauses.length >= clausesOf(name)).map(([name]) => name);
}

export const forgetOperation = operation({
  name: 'logic_forget',
  description:
    'Removes facts, rules, triggers or your own guards. It takes whatever any of handles, tag, predicate and pattern ' +
    'names, and the reply lists all that went.',
  roles: ['agent', 'operator'],
  effect: 'write',
  command: 'logic forget [handles]',
  input: z
    .strictObject({
      handles: z
        .array(boundedText(200))
        .max(MOST_FORGOTTEN)
        .optional()
        .describe('As logic_reflect lists them'),
      tag: label.optional().describe('Everything that has this tag'),
      predicate: boundedText(100)
        .optional()
        .describe('The rule of this name, such as vip or vip/1. Its facts stay'),
      pattern: boundedText(2000).optional().describe('What to forget, in plain language'),
      preview: z.boolean().default(false).describe('Only show what would be removed'),
      ...worldFields,
    })
    .refine(
      ({ handles, tag, predicate, pattern }) => Boolean(handles?.length || tag || predicate || pattern),
      {
        error: 'give at least one of handles, tag, predicate and pattern',
      },
    ),
  output: z.object({
    retracted: z.int(),
    handles: z.array(z.string()),
    facts: z.array(entryView),
    not_found: z.array(z.string()),
    more: z.boolean().describe(`One call removes ${MOST_FORGOTTEN} of a tag at most, and some may be left`),
    understood: understoodView,
    message: z.string(),
  }),
  async run({ handles = [], tag, predicate, pattern, preview, ...named }, needs, call) {
    const { logic, ledger, triggerHook } = needs;
    const world = await worldToChange(needs, call, named);
    const read = pattern ? await plainLanguage(needs, call, world).toForget(pattern) : null;
    const tagged = tag ? await entriesOf(logic, world, { tag }, MOST_FORGOTTEN) : [];
    const rules = predicate ? await entriesOf(logic, world, { kind: 'rule' }, MOST_FORGOTTEN) : [];
    const chosen = [
      ...(await logic.list(world, { handles }, { limit: MOST_FORGOTTEN })),
      ...tagged,
      ...rules.filter((rule) => rule.name === predicate || rule.predicate === predicate),
      ...(read?.result ?? []),
    ];
    const entries = [...new Map(chosen.map((entry) => [entry.handle, entry])).values()];

    const orphaned = await orphanedBy(needs, world, entries);
    const triggers = (await triggerHook.list(world)).filter(
      ({ name }) => orphaned.includes(name) || handles.includes(`trigger:${name}`),
    );
    const ownerId = guardOwnerOf(call, world);
    const { guards: kept } = await ledger.guards(ownerId);
    const guards = kept.filter(({ name }) => handles.includes(`guard:${name}`));

    const stored = entries.map(({ handle }) => handle);
    if (!preview) {
      for (const { name } of guards) await deleteGuard(needs, call, ownerId, name);
      if (stored.length > 0) await change(needs, call, world, { remove: { handles: stored } });
      for (const { name } of triggers) await triggerHook.remove(agentOfWorld(world), name);
    }
    const gone = new Set([
      ...stored,
      ...triggers.map(({ name }) => `trigger:${name}`),
      ...guards.map(({ name }) => `guard:${name}`),
    ]);
    return ok({
      retracted: preview ? 0 : gone.size,
      handles: [...gone],
      facts: entries.map(viewEntry),
      not_found: handles.filter((handle) => !gone.has(handle)),
      more: tagged.length === MOST_FORGOTTEN,
      understood: read?.understood ?? null,
      message: `${preview ? 'This would remove' : 'Removed'} ${counted(gone.size, 'item')} from "${world.namespace}".`,
    });
  },
});
