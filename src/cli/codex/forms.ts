// The fields of a form that an MCP server puts to Codex's user.
import { z } from 'zod';
import type { Asker } from './asker.ts';

const options = z.array(z.object({ const: z.string() })).optional();
const choiceList = z.object({ enum: z.array(z.string()).optional(), oneOf: options, anyOf: options });

const fieldSchema = choiceList.extend({
  type: z.enum(['string', 'boolean', 'number', 'integer', 'array']),
  title: z.string().nullish(),
  description: z.string().nullish(),
  items: choiceList.optional(),
});

export const formSchema = z.object({
  properties: z.record(z.string(), fieldSchema),
  required: z.array(z.string()).nullish(),
});

const WANTED = { string: 'some text', boolean: 'yes or no', number: 'a number', integer: 'a whole number' };

type Ask = Asker['ask'];

const choicesOf = (list: z.output<typeof choiceList> = {}) =>
  list.enum ?? (list.oneOf ?? list.anyOf ?? []).map((one) => one.const);

/** Null if the user dismissed it. Undefined if they left it empty. */
async function valueOf(name: string, field: z.output<typeof fieldSchema>, isRequired: boolean, ask: Ask) {
  const { type } = field;
  const asked = { title: field.title ?? name, details: field.description ?? '' };
  if (type === 'array') {
    const chosen: string[] = [];
    for (const choice of choicesOf(field.items)) {
      const given = await ask({ ...asked, title: `${asked.title}: ${choice}?`, choices: ['No', 'Yes'] });
      if (given === null) return null;
      if (given === 'Yes') chosen.push(choice);
    }
    return chosen;
  }

  const choices = type === 'boolean' ? ['No', 'Yes'] : choicesOf(field);
  for (let title = asked.title; ; title = `${asked.title} (give ${WANTED[type]})`) {
    const given = await ask({ ...asked, title, choices, typed: choices.length === 0 ? 'open' : undefined });
    if (given === null) return null;
    if (given === '') {
      if (!isRequired) return undefined;
    } else if (type === 'string') return given;
    else if (type === 'boolean') return given === 'Yes';
    else if ((type === 'integer' ? Number.isInteger : Number.isFinite)(Number(given))) return Number(given);
  }
}

/** Null if the user dismissed any field. */
export async function fillIn(form: z.output<typeof formSchema> | undefined, ask: Ask) {
  const content: Record<string, unknown> = {};
  for (const [name, field] of Object.entries(form?.properties ?? {})) {
    const value = await valueOf(name, field, form?.required?.includes(name) ?? false, ask);
    if (value === null) return null;
    if (value !== undefined) content[name] = value;
  }
  return content;
}
