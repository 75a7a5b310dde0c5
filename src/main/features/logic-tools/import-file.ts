// Parses and validates the input of logic_import.
import { z } from 'zod';
import { invalid } from '../../../shared/errors.ts';
import { parseJson, withoutWrapping } from '../../platform/operations/text-file.ts';
import { admitProgram } from '../logic/language/admit.ts';
import { LIMITS } from '../logic/store/edit.ts';
import { inChunks } from '../logic/store/tables.ts';
import type { Write } from '../logic/types.ts';
import { type TypedFact, typedFact, writeOf } from '../logic/typed-facts.ts';

/** Facts are written in batches, so that purchases can run in between. */
const BATCH = 5000;

export const item = z.union([typedFact, z.string()], 'must be a JSON object, or Prolog text');

/** An export, a JSON list, one JSON fact to a line, or Prolog. */
export function itemsIn(content: string): (TypedFact | string)[] {
  const text = withoutWrapping(content);
  if (!/^\s*([[{]|\/\/)/.test(text)) return admitProgram(text).length > 0 ? [text] : [];

  const isLines = /^\s*\{.*\}[ \t]*\n\s*\{/.test(text);
  const parsed = parseJson(isLines ? `[${text.trimEnd().replace(/(?<=\S)[ \t]*\n/g, ',\n')}]` : text);
  const list = listIn(parsed);
  if (!Array.isArray(list))
    throw invalid('The JSON must be a list of facts, or an object with that list as "facts".');
  if (list.length > LIMITS.entries) throw invalid(`An import has at most ${LIMITS.entries} facts and rules.`);
  // Items are validated one by one, because the errors for a million bad items would fill the memory.
  return list.map((one: unknown, index) => {
    const { data } = item.safeParse(one);
    if (data === undefined) throw invalid(`Fact ${index + 1} must be a JSON object, or Prolog text.`);
    return data;
  });
}

function listIn(parsed: unknown): unknown {
  const whole = typedFact.safeParse(parsed).data;
  if (!whole) return parsed;
  // With `data`, it is the whole reply of logic_export, as a client may have saved it.
  return 'facts' in whole ? whole.facts : (typedFact.safeParse(whole.data).data?.facts ?? [whole]);
}

/** Checks every item before any is stored. Rules go in one write, so that their clauses keep their order. */
export function batchesOf(all: (TypedFact | string)[]): Write[] {
  const checked = all.map((one, index) => {
    if (typeof one === 'string' || one.status !== 'quarantined')
      return { status: 'active' as const, ...writeOf([one], index) };
    const { status: _status, ...fact } = one;
    return { status: 'quarantined' as const, ...writeOf([fact], index) };
  });
  return [...Map.groupBy(checked, ({ status }) => status)].flatMap(([status, group]) => {
    const [facts, rules] = [group.flatMap((one) => one.facts), group.flatMap((one) => one.rules)];
    const writes: Write[] = Array.from(inChunks(facts, BATCH), (batch) => ({ facts: batch, status }));
    return rules.length > 0 ? [...writes, { rules, status }] : writes;
  });
}
