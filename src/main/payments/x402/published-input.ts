import { z } from 'zod';
import { jsonObject } from '../../../shared/fields.ts';
import type { Challenge } from './challenge.ts';
import type { Offer } from './offer.ts';

const JSON_TYPES = ['string', 'number', 'integer', 'boolean', 'array', 'object'] as const;

const optionalObject = jsonObject.optional().catch(undefined);
const method = z
  .string()
  .toUpperCase()
  .pipe(z.enum(['GET', 'POST']))
  .optional()
  .catch(undefined);

const bazaarListing = z.object({
  info: z.object({ input: z.object({ method }) }),
  schema: z.object({
    properties: z.object({
      input: z.object({ properties: z.object({ queryParams: optionalObject, body: optionalObject }) }),
    }),
  }),
});

const v1Listing = z.object({
  input: z.object({ method, queryParams: optionalObject, bodyFields: optionalObject, body: optionalObject }),
});

const v1Field = z
  .object({
    type: z.enum(JSON_TYPES).optional().catch(undefined),
    description: z.string().optional(),
    enum: z.array(z.unknown()).optional(),
    required: z.boolean().catch(false),
  })
  .catch({ required: false });

/** What a seller says about calling it. Any part may be missing. */
interface PublishedInput {
  method?: 'GET' | 'POST';
  /** The JSON Schema of the input, by method. */
  GET?: Record<string, unknown>;
  POST?: Record<string, unknown>;
}

export function publishedInput(challenge: Challenge, offer: Offer): PublishedInput {
  if (challenge.x402Version === 2) {
    const listing = bazaarListing.safeParse(challenge.extensions?.bazaar).data;
    const schemas = listing?.schema.properties.input.properties;
    return { method: listing?.info.input.method, GET: schemas?.queryParams, POST: schemas?.body };
  }
  const input = v1Listing.safeParse(offer.written.outputSchema).data?.input;
  const [query, body] = [input?.queryParams, input?.bodyFields ?? input?.body];
  return { method: input?.method, GET: query && schemaOfFields(query), POST: body && schemaOfFields(body) };
}

/** Version 1 fixes no form. Sellers give a JSON Schema, or each field's name with a description or an example. */
function schemaOfFields(published: Record<string, unknown>): Record<string, unknown> {
  if (published.type === 'object' && published.properties) return published;
  const fields = Object.entries(published).map(([name, field]) => ({ name, ...v1Field.parse(field) }));
  return {
    type: 'object',
    properties: Object.fromEntries(fields.map(({ name, required, ...schema }) => [name, schema])),
    required: fields.filter((field) => field.required).map((field) => field.name),
  };
}
