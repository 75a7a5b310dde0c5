// Facts as JSON: how they are given, asked for by pattern, and shown.
import { z } from 'zod';
import { invalid, within } from '../../../shared/errors.ts';
import { boundedText, timeText } from '../../../shared/fields.ts';
import { hasExactNumber } from '../../../shared/json.ts';
import { isTooDeep, MAX_NESTING } from '../../platform/nesting.ts';
import { admitProgram } from './language/admit.ts';
import { compound, termProblem, isValue, PLAIN_NAME } from './language/terms.ts';
import { assertExactDecimals } from './language/tokens.ts';
import type { Compound, Entry, Fact, Term, Value, Write } from './types.ts';

/** Each type's fields, in the order of its arguments. A field's other names follow it. */
const SHAPES = new Map<string, string[][]>([
  ['attribute', [['entity'], ['attribute', 'attr', 'property'], ['value', 'val', 'amount']]],
  [
    'relation',
    [
      ['subject', 'src', 'from'],
      ['relation', 'predicate'],
      ['object', 'dst', 'to'],
    ],
  ],
  ['metric', [['entity'], ['metric', 'name'], ['value', 'val', 'amount']]],
  ['context', [['key'], ['value', 'val', 'amount']]],
  ['entity', [['name', 'entity']]],
  ['tag', [['entity'], ['tag', 'value']]],
]);

/** Fields that replies add to a fact. They are ignored on input, so that a listed fact can be sent back unchanged. */
const SHOWN_FIELDS = ['handle', 'text', 'created_at', 'status'];

export const STRUCTURED_FORM =
  'Give facts, such as [{"type": "attribute", "entity": "acme", "attribute": "tier", "value": 2}, ' +
  '{"type": "relation", "subject": "acme", "relation": "supplies", "object": "us"}].';

export const label = boundedText(100);
export const typedFact = z.record(z.string(), z.unknown(), { error: 'must be a JSON object' });
export type TypedFact = z.output<typeof typedFact>;

export const prologValue: z.ZodType<Value> = z.union([
  z.string(),
  z.number(),
  z.literal([true, false, null]).transform(String),
  z.array(z.lazy(() => prologValue)),
  z.strictObject({ functor: z.string(), args: z.array(z.lazy(() => prologValue)).min(1) }),
]);

const named = (name: unknown) => JSON.stringify(name).slice(0, 60);

function valueOf(field: string, given: unknown): Value {
  if (hasExactNumber(given))
    throw invalid(`${named(field)} has a number with more digits than Prolog can keep. Give it as text.`);
  const data = z.validate(prologValue, given) ? prologValue.parse(given) : undefined;
  if (data === undefined) {
    throw invalid(
      `${named(field)} must be text, a number, true, false or a list. Give an object's fields as attributes.`,
    );
  }
  const problem = termProblem(data);
  if (problem) throw invalid(problem);
  return data;
}

function typeOf(fact: TypedFact): string {
  if (typeof fact.type === 'string') return fact.type.toLowerCase();
  if ('args' in fact) return 'fact';
  if ('head' in fact || 'rule' in fact) return 'rule';
  const has = (names: string[] = []) => names.some((name) => name in fact);
  if (has(['attribute', 'attr', 'property'])) return 'attribute';
  if (has(SHAPES.get('relation')?.flat())) return 'relation';
  if (has(['metric'])) return 'metric';
  if (has(['key'])) return 'context';
  return has(['value', 'val', 'amount']) ? 'attribute' : 'entity';
}

/** Reads one typed fact field by field. What is left over at the end was not understood, and is refused. */
function reader(fact: TypedFact) {
  if (isTooDeep(fact)) throw invalid(`It is nested more than ${MAX_NESTING} deep.`);
  const type = typeOf(fact);
  const left = new Map(
    Object.entries(fact).filter(([name]) => !('handle' in fact && SHOWN_FIELDS.includes(name))),
  );
  if (typeof fact.type === 'string') left.delete('type');

  function take(...names: string[]): unknown {
    const name = names.find((one) => left.has(one)) ?? '';
    const value = left.get(name);
    left.delete(name);
    return value;
  }

  return {
    type,
    take,
    /** The fact's name and arguments. `read` is called for missing fields too. */
    term: <Argument>(
      read: (field: string, given: unknown) => Argument,
    ): { name: string; args: Argument[] } => {
      const shape = SHAPES.get(type);
      if (shape) return { name: type, args: shape.map((names) => read(names[0] ?? '', take(...names))) };
      if (type !== 'fact') {
        throw invalid(
          `There is no type ${named(type)}. The types are ${[...SHAPES.keys()].join(', ')}, fact and rule.`,
        );
      }
      const [name, args] = [take('predicate', 'name'), take('args')];
      if (typeof name !== 'string' || !PLAIN_NAME.test(name) || !Array.isArray(args)) {
        throw invalid('A fact has a predicate, which is a name like "owes", and a list of args.');
      }
      return { name, args: args.map((argument: unknown) => read('args', argument)) };
    },
    finish: (): void => {
      const [extra] = left.keys();
      if (extra !== undefined)
        throw invalid(`${named(extra)} is not a field of the type ${type}, or repeats one.`);
    },
  };
}

function additionsOf(fact: TypedFact | string): Pick<Write, 'facts' | 'rules'> {
  if (typeof fact === 'string') return { rules: [{ text: fact }] };
  const { type, take, term, finish } = reader(fact);
  function tagOf() {
    const tag = label.nullish().safeParse(take(type === 'tag' ? 'label' : 'tag'));
    if (!tag.success) throw invalid('"tag" must be text of 1 to 100 characters.');
    finish();
    return tag.data;
  }

  if (type === 'rule' || type === 'constraint') {
    const [head, body = 'true'] = [take('rule', 'head'), take('body')];
    if (typeof head !== 'string' || head.trim() === '' || typeof body !== 'string')
      throw invalid('A rule has head and body, or rule, as Prolog text.');
    return { rules: [{ text: 'body' in fact ? `${head} :- ${body}` : head, tag: tagOf() }] };
  }

  const first = term((field, given) => {
    const isMissing = given === undefined || (given === null && field !== 'value' && field !== 'args');
    if (isMissing) throw invalid(`The type ${type} needs ${named(field)}.`);
    return valueOf(field, given);
  });
  const attributes = typedFact.safeParse((type === 'entity' && take('attributes')) || {}).data;
  if (!attributes) throw invalid('"attributes" must be a JSON object.');
  const more = Object.entries(attributes).map(([name, value]) => ({
    name: 'attribute',
    args: [...first.args, name, valueOf(name, value)],
  }));
  const tag = tagOf();
  return { facts: [first, ...more].map((one) => ({ ...one, tag })) };
}

/** `skipped` is how many items came before these, for errors to count from. */
export function writeOf(
  items: readonly (TypedFact | string)[],
  skipped = 0,
): Required<Pick<Write, 'facts' | 'rules'>> {
  const additions = items.map((item, index) =>
    within(`Fact ${skipped + index + 1}: `, () => {
      const added = additionsOf(item);
      for (const { text } of added.rules ?? []) admitProgram(text);
      return added;
    }),
  );
  return {
    facts: additions.flatMap(({ facts = [] }) => facts),
    rules: additions.flatMap(({ rules = [] }) => rules),
  };
}

/** Prolog text that must hold nothing but facts without variables. */
export function groundFacts(text: string, reserved: readonly string[], otherwise: string): Fact[] {
  return admitProgram(text, reserved).map(({ head: { functor, args }, body, text: source }) => {
    if (body !== 'true' || !args.every(isValue)) throw invalid(otherwise);
    assertExactDecimals(source);
    return { name: functor, args };
  });
}

/** "?Name" is a variable. A field that is left out becomes one under its own name, numbered after the first pattern. */
export function goalOf(patterns: readonly TypedFact[]): Compound {
  const goals = patterns.map((pattern, index) =>
    within(`Pattern ${index + 1}: `, () => {
      const { term, finish } = reader(pattern);
      const { name, args } = term((field, given): Term => {
        if (given === undefined)
          return { variable: `${field[0]?.toUpperCase()}${field.slice(1)}${index ? index + 1 : ''}` };
        return typeof given === 'string' && /^\?[A-Za-z_]\w*$/.test(given)
          ? { variable: given.slice(1) }
          : valueOf(field, given);
      });
      finish();
      return compound(name, ...args);
    }),
  );
  return goals.reduceRight((rest, goal) => compound(',', goal, rest));
}

/** The entry as a typed fact that can be stored again. */
export function typedOf({ kind, name, args, text, tag }: Entry): TypedFact & { type: string } {
  if (kind === 'rule') return { type: 'rule', rule: text, tag };
  const shape = SHAPES.get(name);
  if (shape?.length !== args.length) return { type: 'fact', predicate: name, args, tag };
  const fields = Object.fromEntries(shape.map(([field = ''], index) => [field, args[index]]));
  return { type: name, ...fields, [name === 'tag' ? 'label' : 'tag']: tag };
}

export const entryView = z.looseObject({
  handle: z.string(),
  type: z.string(),
  text: z.string().describe('As Prolog'),
  status: z.enum(['active', 'quarantined']),
  created_at: z.iso.datetime(),
});

export function viewEntry(entry: Entry): z.input<typeof entryView> {
  const { handle, text, status, created_at } = entry;
  return { handle, ...typedOf(entry), text, status, created_at: timeText(created_at) };
}
