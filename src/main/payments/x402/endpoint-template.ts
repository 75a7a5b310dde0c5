// A service's URL may have path parameters, which each purchase fills from its input.
import { invalid } from '../../../shared/errors.ts';
import { jsonObject } from '../../../shared/fields.ts';
import { isNumber, isObject, parseExact } from '../../../shared/json.ts';
import { quoted } from '../../../shared/quoted.ts';
import { isAmbiguous } from '../../core/ledger/url-pattern.ts';

/** `/:id`, `/[id]` or `{id}`, whose braces `URL` has encoded. */
const PARAMETER = /(?<=\/):([a-z_]\w*)|(?<=\/)\[([a-z_][\w-]*)\](?=\/|$)|%7B([a-z_][\w-]*)%7D/gi;
const MOST_VALUE_CHARACTERS = 1_000;

type Schema = Record<string, unknown>;

const nameIn = (groups: unknown[]) => String(groups.slice(0, 3).find(Boolean));
const namesIn = (path: string) => [...path.matchAll(PARAMETER)].map(([, ...groups]) => nameIn(groups));

export const pathParametersOf = (url: string) => [...new Set(namesIn(new URL(url).pathname))];

/** A URL's text, with the braces of its parameters as people write them. */
export const templateText = (url: URL) =>
  url.href.replace(/^[^?]*/, (path) => path.replaceAll(/%7B([a-z_][\w-]*)%7D/gi, '{$1}'));

/** Moves the path parameters from the input into the URL. Throws INVALID_ARGUMENTS. */
export function withPathParameters(template: string, input: string): { url: URL; input: string } {
  const url = new URL(template);
  const names = namesIn(url.pathname);
  if (names.length === 0) return { url, input };

  const fields = new Map(Object.entries(jsonObject.parse(parseExact(input))));
  url.pathname = url.pathname.replace(PARAMETER, (_whole, ...groups: unknown[]) =>
    segmentFor(nameIn(groups), fields.get(nameIn(groups))),
  );
  for (const name of names) fields.delete(name);
  return { url, input: JSON.stringify(Object.fromEntries(fields)) };
}

function segmentFor(name: string, value: unknown): string {
  const refuse = (rule: string) =>
    invalid(`The input field ${quoted(name)} goes in the URL's path, so it ${rule}.`);
  if (value === undefined || value === null) throw refuse('is required');
  if (typeof value !== 'string' && !isNumber(value)) throw refuse('must be text or a number');
  const text = String(value).toWellFormed();
  if (text.length > MOST_VALUE_CHARACTERS)
    throw refuse(`must be at most ${MOST_VALUE_CHARACTERS} characters`);
  // Sellers route on a colon as it stands, as in eip155:8453, and it cannot end a segment.
  const segment = encodeURIComponent(text).replaceAll(/(?!^)%3A/g, ':');
  if (/^\.*$/.test(segment) || isAmbiguous(`/${segment}`))
    throw refuse('cannot be empty or "..", or hold a slash');
  return segment;
}

/** The values with which a template gives this path, or null if it cannot. */
export function pathParametersIn(template: string, path: string): Record<string, string> | null {
  const [wanted, given] = [template.split('/'), path.split('/')];
  if (wanted.length !== given.length) return null;
  const values = new Map<string, string>();
  for (const [index, pattern] of wanted.entries()) {
    const segment = `/${given[index]}`;
    const [found] = `/${pattern}`.matchAll(PARAMETER);
    const before = found ? found.input.slice(0, found.index) : `/${pattern}`;
    const after = found?.input.slice(found.index + found[0].length) ?? '';
    if (!found && segment === before) continue;
    if (!found || !segment.startsWith(before) || !segment.endsWith(after)) return null;
    const [name, value] = [
      nameIn(found.slice(1)),
      decoded(segment.slice(before.length, segment.length - after.length)),
    ];
    if (!value || isAmbiguous(segment) || (values.get(name) ?? value) !== value) return null;
    values.set(name, value);
  }
  return Object.fromEntries(values);
}

function decoded(text: string): string | null {
  try {
    return decodeURIComponent(text);
  } catch {
    return null;
  }
}

/** A schema that also asks for a URL's path parameters, so that agents see all of the input in one place. */
export function schemaWithPath(schema: Schema | null, url: string, published?: Schema): Schema | null {
  const names = pathParametersOf(url);
  if (names.length === 0) return schema;
  const propertiesOf = (of?: Schema | null) => (isObject(of?.properties) ? of.properties : {});
  const known = new Map(Object.entries(propertiesOf(published)));
  const added = names.map((name) => [name, known.get(name) ?? { type: ['string', 'number'] }] as const);
  const required: unknown[] = Array.isArray(schema?.required) ? schema.required : [];
  return {
    type: 'object',
    ...schema,
    properties: { ...Object.fromEntries(added), ...propertiesOf(schema) },
    required: [...new Set([...names, ...required])],
  };
}
