import { Hono } from 'hono';
import { z } from 'zod';
import { messageOf } from '../../shared/errors.ts';
import { limitBody } from '../platform/http/limit-body.ts';

/** A Solana node's own limit. It also bounds a batch. */
const MAX_REQUEST_BYTES = 50 * 1024;

export class JsonRpcError extends Error {
  readonly code: number;
  readonly data: unknown;

  constructor(code: number, message: string, data?: unknown) {
    super(message);
    this.code = code;
    this.data = data;
  }
}

export function invalidParams(message: string): JsonRpcError {
  return new JsonRpcError(-32602, message);
}

type Method = (params: unknown) => unknown;
export type Methods = Record<string, Method>;

/** A method whose positional parameters are checked before it runs. */
export function method<Params extends z.ZodType>(
  schema: Params,
  run: (params: z.output<Params>) => unknown,
): Method {
  return (params) => {
    const parsed = schema.safeParse(params ?? []);
    if (parsed.success) return run(parsed.data);
    throw invalidParams(`Invalid params: ${parsed.error.issues[0]?.message}`);
  };
}

const callSchema = z.object({
  jsonrpc: z.literal('2.0'),
  id: z.union([z.string(), z.number(), z.null()]).optional(),
  method: z.string(),
  params: z.unknown().optional(),
});

type Dispatch = (name: string, params: unknown) => unknown;

export const methodIn =
  (methods: Methods): Dispatch =>
  (name, params) => {
    const run = Object.hasOwn(methods, name) ? methods[name] : undefined;
    if (!run) throw new JsonRpcError(-32601, 'Method not found');
    return run(params);
  };

/** JSON-RPC 2.0 over HTTP, with batches and notifications. */
export function jsonRpcApp(dispatch: Dispatch) {
  /** Undefined for a notification. */
  async function answer(request: unknown) {
    const call = callSchema.safeParse(request).data;
    if (!call) return failure(null, new JsonRpcError(-32600, 'Invalid request'));
    try {
      const result: unknown = await dispatch(call.method, call.params);
      return call.id === undefined ? undefined : { jsonrpc: '2.0', result, id: call.id };
    } catch (error) {
      return call.id === undefined ? undefined : failure(call.id, error);
    }
  }

  return new Hono().post('/', limitBody({ maxSize: MAX_REQUEST_BYTES }), async (context) => {
    if (!context.req.header('content-type')?.toLowerCase().startsWith('application/json')) {
      return context.text('Content-Type: application/json is required.', 415);
    }
    const body = await context.req.json<unknown>().catch(() => undefined);
    if (body === undefined) return context.json(failure(null, new JsonRpcError(-32700, 'Parse error')));

    const isBatch = Array.isArray(body) && body.length > 0;
    const answers = (await Promise.all((isBatch ? body : [body]).map(answer))).filter(Boolean);
    return answers.length === 0 ? context.body(null) : context.json(isBatch ? answers : answers[0]);
  });
}

function failure(id: string | number | null, error: unknown) {
  const { code, message, data } =
    error instanceof JsonRpcError ? error : new JsonRpcError(-32603, `Internal error: ${messageOf(error)}`);
  return { jsonrpc: '2.0', error: { code, message, data }, id };
}
