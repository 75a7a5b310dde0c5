// From a request that a program would make to the service and input that make the same one.
import { z } from 'zod';
import type { Service } from '../../../shared/commerce.ts';
import { normalDecimal } from '../../../shared/decimal.ts';
import { jsonObject } from '../../../shared/fields.ts';
import { numberFrom } from '../../../shared/json.ts';
import { pathParametersIn } from '../../payments/x402/endpoint-template.ts';

const fieldSchema = z.object({ type: z.unknown().optional(), items: z.unknown().optional() });
const objectSchema = z.object({ properties: jsonObject });

/** The request must have all of the approved query. Of several services, the one that fixes most of it is meant. */
export function matchRequest(services: Service[], url: URL, method: string) {
  const matches = services.flatMap((service) => {
    if (service.endpoint?.method !== method) return [];
    const approved = new URL(service.endpoint.url);
    const inPath = approved.origin === url.origin && pathParametersIn(approved.pathname, url.pathname);
    if (!inPath) return [];

    const rest = new URLSearchParams(url.search);
    for (const name of new Set(approved.searchParams.keys())) {
      if (JSON.stringify(rest.getAll(name)) !== JSON.stringify(approved.searchParams.getAll(name))) return [];
      rest.delete(name);
    }
    // A POST's input is its body, so the rest of its query would be lost.
    if (method === 'POST' && rest.size > 0) return [];
    if (Object.keys(inPath).some((name) => rest.has(name))) return [];
    for (const [name, value] of Object.entries(inPath)) rest.append(name, value);
    return [{ service, rest }];
  });
  const [best] = matches.sort((left, right) => left.rest.size - right.rest.size);
  return best && { service: best.service, input: inputFrom(best.rest, best.service.inputSchema) };
}

/** A query is all text, and the seller's schema may ask for numbers, booleans and lists. */
function inputFrom(query: URLSearchParams, schema: Service['inputSchema']): Record<string, unknown> {
  const properties = objectSchema.safeParse(schema).data?.properties ?? {};
  const fields = [...new Set(query.keys())].map((name) => {
    const field = fieldSchema.safeParse(properties[name]).data;
    const isList = field?.type === 'array';
    const type = isList ? fieldSchema.safeParse(field.items).data?.type : field?.type;
    const values = query.getAll(name).map((text) => valueOf(text, type));
    return [name, isList || values.length > 1 ? values : values[0]] as const;
  });
  return Object.fromEntries(fields);
}

/** Only where it will be written back as the same text. */
function valueOf(text: string, type: unknown): unknown {
  if (type === 'boolean' && ['true', 'false'].includes(text)) return text === 'true';
  if ((type !== 'number' && type !== 'integer') || !/^-?\d+(\.\d+)?(e[-+]?\d+)?$/.test(text)) return text;
  const number = numberFrom(text);
  return (typeof number === 'number' ? String(number) : normalDecimal(text)) === text ? number : text;
}
