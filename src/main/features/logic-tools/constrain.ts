import { z } from 'zod';
import { invalid } from '../../../shared/errors.ts';
import { boundedText, identifier } from '../../../shared/fields.ts';
import { ok } from '../../../shared/reply.ts';
import { counted } from '../../../shared/words.ts';
import { digestOf } from '../../platform/digest.ts';
import { isVerdict } from '../guards/admit-guard.ts';
import { saveGuard } from '../guards/manage.ts';
import { GUARD_DEFAULTS } from '../guards/vocabulary.ts';
import { triggerInput } from '../automation/loop/triggers.ts';
import { admitProgram, type Clause } from '../logic/language/admit.ts';
import { compound, isVariable } from '../logic/language/terms.ts';
import { termText } from '../logic/language/write.ts';
import { ownerOf, worldFields } from '../logic/owners.ts';
import type { Written } from '../logic/types.ts';
import { looksLikeProlog, plainLanguage } from './plain-language.ts';
import { understoodView } from './translator.ts';
import { label } from '../logic/typed-facts.ts';
import { change, operation, worldToChange } from './access.ts';

/** A goal that every clause of this predicate can answer, under the names that the first gave its variables. */
function goalFor({ head }: Clause): string {
  const names = head.args.map((argument) => (isVariable(argument) ? argument.variable : ''));
  const isUsable = (name: string, index: number) => /^[A-Z]\w*$/.test(name) && names.indexOf(name) === index;
  const args = names.map((name, index) => ({
    variable: isUsable(name, index) ? name : `Argument${index + 1}`,
  }));
  return termText(compound(head.functor, ...args));
}

export const constrainOperation = operation({
  name: 'logic_constrain',
  description:
    'Stores a rule, whose head queries can then use. With trigger, an action also runs once for each new match while ' +
    "the Governor loop is on. A rule for deny('Why') or require_approval('Why') becomes a guard on your purchases.",
  roles: ['agent', 'operator'],
  effect: 'write',
  command: 'logic constrain <rule>',
  input: z.strictObject({
    rule: boundedText(20_000).describe(
      'One or more Prolog clauses, such as "vip(C) :- attribute(C, spend, S), S > 1000." Or plain language',
    ),
    raw: z.boolean().default(false).describe('The rule is Prolog, so never ask a model'),
    name: identifier.optional().describe('For a trigger or a guard. One of the same name is replaced'),
    trigger: triggerInput.optional().describe('What to do when the rule matches: a tool, a plan, or reflect'),
    tag: label.default('constraint').describe('A label by which rules can be listed and forgotten together'),
    ...worldFields,
  }),
  output: z.object({
    kind: z.enum(['rule', 'trigger', 'guard']),
    handle: z.string(),
    handles: z.array(z.string()).describe('Of each clause, and of the trigger. logic_forget takes them'),
    name: z.string(),
    rule: z.string(),
    understood: understoodView,
    message: z.string(),
  }),
  async run(input, needs, call) {
    const world = await worldToChange(needs, call, input);
    const isProlog = input.raw || looksLikeProlog(input.rule);
    const read = isProlog ? null : await plainLanguage(needs, call, world).rule(input.rule);
    const rule = read?.result ?? input.rule;
    const shown = { rule, understood: read?.understood ?? null };
    const clauses = admitProgram(rule, needs.reserved);
    const [first] = clauses;
    if (!first) throw invalid('The rule has no clause.');

    if (clauses.some(isVerdict)) {
      if (input.trigger || world.owner !== ownerOf(call)) {
        throw invalid(
          'This rule is a guard, which takes neither trigger nor agent_id. Name the agent in proposed/7.',
        );
      }
      const name = input.name ?? `guard-${digestOf(rule).slice(0, 8)}`;
      const description = read?.understood.meaning ?? '';
      const { warning } = await saveGuard(needs, call, { ...GUARD_DEFAULTS, name, description, rule });
      const [handle, message] = [
        `guard:${name}`,
        `The guard "${name}" now applies to purchases. ${warning ?? ''}`,
      ];
      return ok({
        kind: 'guard' as const,
        handle,
        handles: [handle],
        name,
        ...shown,
        message: message.trim(),
      });
    }

    const name = input.name ?? first.head.functor;
    const replaced = input.trigger && (await needs.triggerHook.suspend(world, name, clauses, call));
    const outdated = replaced?.outdated ?? [];
    let entries: Written['entries'] | undefined;
    try {
      const remove = outdated.length > 0 ? { handles: outdated.map(({ handle }) => handle) } : undefined;
      ({ entries } = await change(needs, call, world, { rules: [{ text: rule }], remove, tag: input.tag }));
      const handles = entries.map(({ handle }) => handle);
      const stored = { handle: handles[0] ?? '', name, ...shown };
      const earlier =
        (await needs.logic.count(world, { predicate: first.predicate, kind: 'rule' })) -
        entries.filter(({ predicate, kind }) => predicate === first.predicate && kind === 'rule').length;
      const beside =
        earlier > 0 ? `, beside ${counted(earlier, 'earlier clause')} of ${first.predicate}` : '';
      const instead = remove ? `, in place of ${outdated.length}` : '';
      const message = `Stored ${counted(entries.length, 'clause')} in "${world.namespace}"${instead}${beside}.`;
      if (!input.trigger) return ok({ kind: 'rule' as const, ...stored, handles, message });

      const trigger = { ...input.trigger, name, rule, when: input.trigger.when ?? goalFor(first) };
      return ok({
        kind: 'trigger' as const,
        ...stored,
        handles: [...handles, `trigger:${name}`],
        message: `${message} ${await needs.triggerHook.add(world, trigger, call)}`,
      });
    } catch (error) {
      if (entries && input.trigger) {
        const added = entries.filter(({ isNew }) => isNew).map(({ handle }) => handle);
        await change(needs, call, world, { remove: { handles: added } });
        for (const { text, tag } of outdated) await change(needs, call, world, { rules: [{ text }], tag });
      }
      await replaced?.undo();
      throw error;
    }
  },
});
