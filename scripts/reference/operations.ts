import { z } from 'zod';
import { operations } from '../../src/main/api.ts';
import type { Operation, Role } from '../../src/main/platform/operations/operation.ts';
import { AMOUNT_PATTERN } from '../../src/shared/amount.ts';
import { code, prose, table } from './markdown.ts';

type Schema = z.core.JSONSchema.JSONSchema;

export const ROLES: Role[] = ['agent', 'operator', 'vendor'];

const EFFECTS = { read: 'Only reads.', write: 'Changes state.', spend: 'May spend.' };

const schemaOf = (type: z.ZodType): Schema => z.toJSONSchema(type, { io: 'input' });
const asSchema = (part: unknown): Schema => (typeof part === 'object' && part !== null ? { ...part } : {});

/** A bound that is only the number type's own says nothing. */
function rangeOf(least: number | undefined, most: number | undefined, unit = ''): string {
  if (most === undefined || most >= Number.MAX_SAFE_INTEGER) return '';
  return `, ${least !== undefined && least > Number.MIN_SAFE_INTEGER ? `${least} to` : 'up to'} ${most}${unit}`;
}

function typeOf(schema: Schema): string {
  const choices = schema.anyOf ?? schema.oneOf;
  if (choices) return [...new Set(choices.map(typeOf))].join(' or ');
  const values = schema.enum ?? (schema.const === undefined ? undefined : [schema.const]);
  if (values) return values.map((value) => code(String(value))).join(', ');
  if (schema.pattern === AMOUNT_PATTERN.source) return 'amount';
  if (schema.type === 'array') return `list of ${typeOf(asSchema(schema.items))}`;
  if (schema.type === 'string') return `string${rangeOf(schema.minLength, schema.maxLength, ' characters')}`;
  if (schema.properties) return `{ ${Object.keys(schema.properties).map(code).join(', ')} }`;
  return `${[schema.type ?? 'any JSON'].flat().join(' or ')}${rangeOf(schema.minimum, schema.maximum)}`;
}

function fieldsOf(title: string, type: z.ZodType): string[] {
  const schema = schemaOf(type);
  if (!schema.properties) return [`${title}: ${typeOf(schema)}.`];
  const rows = Object.entries(schema.properties).map(([name, part]) => {
    const field = asSchema(part);
    const usual = field.default === undefined ? '' : `Default: ${code(JSON.stringify(field.default))}`;
    const meaning = [prose(field.description ?? '').replace(/\.$/, ''), usual].filter(Boolean).join('. ');
    return [code(schema.required?.includes(name) ? name : `${name}?`), typeOf(field), meaning];
  });
  return table([title, 'Type', 'Means'], rows);
}

function sectionOf({ name, description, roles, grant, effect, command, input, output }: Operation): string[] {
  const facts = [
    `For the ${roles.join(' or ')}.`,
    grant && `An agent needs the ${code(grant)} grant.`,
    EFFECTS[effect],
    command && `As a command: ${code(`governor ${command}`)}.`,
  ];
  return [
    `## ${name}`,
    prose(description),
    facts.filter(Boolean).join(' '),
    ...fieldsOf('Input', input),
    ...fieldsOf('Data', output),
  ];
}

export function operationsPage(role: Role): string[] {
  const listed: Operation[] = operations.filter(({ roles }) => roles.includes(role));
  // One that several may call is described once, on the page of the first.
  const pageOf = ({ roles }: Operation) => ROLES.find((one) => roles.includes(one));
  const linkTo = (one: Operation) =>
    `${pageOf(one) === role ? '' : `${pageOf(one)}-operations.md`}#${one.name}`;
  return [
    `# The ${role}'s operations`,
    '`npm run reference` writes this page from the registry. Call each as `POST /v1/NAME` ([HTTP API](../agents.md#the-http-api)); ' +
      '`/openapi.json` has the whole schemas. An amount is a string of atomic USDC, and a field with `?` may be absent.',
    listed.map((one) => `[${code(one.name)}](${linkTo(one)})`).join(', '),
    ...listed.filter((one) => pageOf(one) === role).flatMap(sectionOf),
  ];
}
