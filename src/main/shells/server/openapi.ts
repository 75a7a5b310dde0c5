import { z } from 'zod';
import { budgetSchema } from '../../../shared/reply.ts';
import { runwaySchema } from '../../../shared/runway.ts';
import type { Operation } from '../../platform/operations/operation.ts';
import { eventView } from '../../core/ledger/event-view.ts';

export function schemaOf(schema: z.ZodType): object {
  const { $schema, ...described } = z.toJSONSchema(schema, { io: 'input' });
  return described;
}

const json = (schema: z.ZodType) => ({ 'application/json': { schema: schemaOf(schema) } });

export const replyOf = (data: z.ZodType) =>
  z.object({
    ok: z.boolean(),
    code: z.string(),
    data: data.nullable(),
    message: z.string().optional().describe('The cause, and the next step'),
    budget: budgetSchema.optional(),
    runway: runwaySchema.optional(),
    cache_ref: z.string().optional().describe('While the loop is on: governor_result gives this data again'),
  });

const FAILURES = {
  400: 'The body is not JSON, or breaks a rule of the input',
  401: 'The token is missing, unknown, expired or revoked',
  403: 'The caller may not do this, or the request came from a web page',
  404: 'There is no such operation, session or attempt',
  413: 'The body is too large',
  429: 'Too many requests',
  503: 'The ledger cannot be used, or Governor is shutting down',
};

/** What an agent's token can call. The operator's operations are reached through the CLI and the control room. */
export function describeApi(operations: readonly Operation[]): object {
  const failures = Object.fromEntries(
    Object.keys(FAILURES).map((status) => [status, { $ref: `#/components/responses/${status}` }]),
  );
  const paths = operations
    .filter(({ roles }) => roles.includes('agent'))
    .map(({ name, description, input, output, upstream }) => {
      const answered = { description: 'Done, or refused with `ok: false`', content: json(replyOf(output)) };
      const content = upstream ? { 'application/json': { schema: upstream.inputSchema } } : json(input);
      const requestBody = { required: true, content };
      return [
        `/v1/${name}`,
        { post: { operationId: name, description, requestBody, responses: { 200: answered, ...failures } } },
      ] as const;
    });

  const events = {
    operationId: 'events',
    description:
      "The agent's own journal entries as server-sent events. Resume with Last-Event-ID, or with `after`.",
    parameters: [
      {
        name: 'after',
        in: 'query',
        description: '0 for all history; from now if left out',
        schema: { type: 'integer', minimum: 0 },
      },
      { name: 'Last-Event-ID', in: 'header', schema: { type: 'integer', minimum: 0 } },
    ],
    responses: {
      200: { description: 'Each event', content: { 'text/event-stream': { schema: schemaOf(eventView) } } },
      ...failures,
    },
  };

  return {
    openapi: '3.1.0',
    info: {
      title: 'Governor',
      version: '1',
      description: 'Amounts are strings of atomic USDC: 1 USDC is "1000000".',
    },
    security: [{ token: [] }],
    paths: { ...Object.fromEntries(paths), '/v1/events': { get: events } },
    components: {
      securitySchemes: { token: { type: 'http', scheme: 'bearer' } },
      responses: Object.fromEntries(
        Object.entries(FAILURES).map(([status, description]) => [
          status,
          { description, content: json(replyOf(z.unknown())) },
        ]),
      ),
    },
  };
}
