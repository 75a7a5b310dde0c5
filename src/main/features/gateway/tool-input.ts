// Turns a tool's JSON Schema into an operation's input, adding the session and the idempotency key.
import { z } from 'zod';
import { GovernorError } from '../../../shared/errors.ts';
import { boundedText, identifier, jsonObject } from '../../../shared/fields.ts';
import { isNumber, isUnsafeFloat } from '../../../shared/json.ts';
import { compileInputSchema } from '../../payments/x402/input-schema.ts';
import { isTooDeep, MAX_NESTING } from '../../platform/nesting.ts';
import { fieldNames } from './names.ts';

type Json = Record<string, unknown>;

const objectSchema = z.looseObject({
  properties: jsonObject.default({}),
  required: z.array(z.string()).default([]),
});

const fieldSchema = z.looseObject({ description: z.string().optional() }).catch({});
const choices = z.array(z.string()).min(1);

/** This has no JSON Schema type, so a model sends the number as JSON text, which its API cannot round. */
const anyNumber = z
  .unknown()
  .refine(
    (value) => isNumber(value) && !isUnsafeFloat(value),
    'must be a number, in JSON text if it is beyond 2^53',
  );

const SCALARS = new Map<unknown, z.ZodType>([
  ['string', z.string()],
  ['number', anyNumber],
  ['integer', anyNumber],
  ['boolean', z.boolean()],
]);

const SESSION = identifier.describe('The session to journal the call in, and to pay from');
const KEY = boundedText(200).describe('A new key buys the same thing again on purpose');

/** Reduces a schema to what every model's API accepts. Input is still checked against the full schema. */
function outlineOf(schema: unknown): z.ZodType {
  const { description, ...form } = fieldSchema.parse(schema);
  const scalar = ({ type, enum: values }: Json) => {
    const listed = type === 'string' ? choices.safeParse(values).data : undefined;
    return listed ? z.enum(listed) : SCALARS.get(type);
  };
  const item = form.type === 'array' && !form.prefixItems ? scalar(fieldSchema.parse(form.items)) : undefined;
  const plain = form.nullable === true ? undefined : item ? z.array(item) : scalar(form);
  if (plain && plain !== anyNumber && item !== anyNumber)
    return description ? plain.describe(description) : plain;
  return (plain ?? z.unknown()).describe(
    `${description ?? 'A value'}, of this schema: ${JSON.stringify(form)}`,
  );
}

export function toolInput(schema: Json, isPaid: boolean) {
  // Claude's API refuses these three at the top of a schema.
  const { properties, required, anyOf, oneOf, allOf, ...rest } = objectSchema.parse(schema);
  const names = fieldNames([...new Set([...Object.keys(properties), ...required])]);
  const originals = new Map([...names].map(([original, name]) => [name, original]));
  const fields = [...names].map(([original, name]) => ({
    name,
    schema: Object.hasOwn(properties, original) ? properties[original] : {},
    isRequired: required.includes(original),
  }));
  const own = isPaid
    ? { session_id: SESSION, idempotency_key: KEY.optional() }
    : { session_id: SESSION.optional() };

  /** Removes Governor's own fields, and restores the original field names. */
  function argumentsIn({ session_id, idempotency_key, ...given }: Json): Json {
    return Object.fromEntries(
      Object.entries(given).map(([name, value]) => [originals.get(name) ?? name, value]),
    );
  }

  let check: ((input: string) => void) | undefined;
  function validate(input: Json): string | null {
    if (isTooDeep(input)) return `The input must be nested at most ${MAX_NESTING} levels deep`;
    try {
      check ??= compileInputSchema(schema);
    } catch {
      // The server checks its input too.
      check = () => {};
    }
    try {
      check(JSON.stringify(argumentsIn(input)));
      return null;
    } catch (error) {
      if (error instanceof GovernorError) return error.message.replace(/\.$/, '');
      throw error;
    }
  }

  const outlines = fields.map(({ name, schema, isRequired }) => {
    const outline = outlineOf(schema);
    return [name, isRequired ? outline : outline.optional()] as const;
  });
  const ownSchema = z.toJSONSchema(z.object(own));
  return {
    argumentsIn,
    validate,
    outline: z.looseObject({ ...Object.fromEntries(outlines), ...own }),
    schema: {
      ...rest,
      type: 'object',
      properties: {
        ...Object.fromEntries(fields.map(({ name, schema }) => [name, schema])),
        ...ownSchema.properties,
      },
      required: [
        ...fields.flatMap(({ name, isRequired }) => (isRequired ? name : [])),
        ...(ownSchema.required ?? []),
      ],
    },
  };
}
