import { z } from 'zod';
import { GovernorError, invalid } from '../../../shared/errors.ts';
import { quoted } from '../../../shared/quoted.ts';
import {
  createConnections,
  exchange,
  headerOf,
  HttpFailure,
  type HttpReply,
} from '../../platform/http/client.ts';
import { jsonOf } from '../../platform/http/json.ts';
import { type CallBudget, callBudgetFor, createCallBudget, type Priority } from './call-budget.ts';
import type { Clock } from '../../platform/timing/clock.ts';

const TIMEOUT_MS = 12_000;
const MAX_REPLY_BYTES = 4 * 1024 * 1024;
/** Some providers give an ordinary JSON-RPC error with one of these. */
const REFUSING = new Set([400, 413]);
const MAX_TRIES = 3;
const FIRST_BACKOFF_MS = 250;
/** How long a call waits out a rate limit. While a node asks for a longer pause, calls fail at once. */
const MAX_WAIT_MS = 45_000;

/** Posts one JSON-RPC body to a node. Throws `HttpFailure` when no reply comes. */
export type RpcTransport = (body: string) => Promise<HttpReply>;

/** Its message never holds the node's URL, whose path and query may carry an API key. */
export class RpcError extends GovernorError {
  /** The JSON-RPC error, when the node understood the call and refused it. */
  readonly refusal: NodeError | null;

  constructor(problem: string, refusal: RpcError['refusal'] = null) {
    super('RPC_UNAVAILABLE', `The RPC node ${problem}.`);
    this.refusal = refusal;
  }
}

export const withheld = (id: string) => new RpcError(`lists transaction ${id} but does not give it`);

/** The node's reply was more than we read. */
export class ReplyTooLarge extends RpcError {}

export function httpTransport(nodeUrl: string, maxBodyBytes = MAX_REPLY_BYTES): RpcTransport {
  const url = URL.parse(nodeUrl);
  if (!url || !['http:', 'https:'].includes(url.protocol) || url.username || url.password) {
    throw invalid('An RPC URL starts with https:// or http://, and has no user name or password.');
  }
  const connections = createConnections();
  const headers = { 'content-type': 'application/json' };
  const secrets = [...url.pathname.split('/'), ...url.searchParams.values()].filter(isKeySized);

  return async (body) => {
    const limits = { timeoutMs: TIMEOUT_MS, maxBodyBytes };
    const reply = await exchange(connections, { url, method: 'POST', headers, body, ...limits });
    // Some providers repeat the key in the text of an error.
    if (secrets.length === 0 || reply.body.includes('"result"')) return reply;
    const masked = secrets.reduce((text, secret) => text.replaceAll(secret, '…'), reply.body.toString());
    return { ...reply, body: Buffer.from(masked) };
  };
}

function isKeySized(text: string): boolean {
  return text.length >= 8;
}

const envelope = z.object({
  result: z.unknown().optional(),
  error: z.object({ code: z.number(), message: z.string(), data: z.unknown().optional() }).optional(),
});

type Envelope = z.output<typeof envelope>;

export type NodeError = NonNullable<Envelope['error']>;

/** What the errors of one family's nodes mean. */
export interface NodeErrors {
  /** The same call may succeed once the node has caught up, which takes about `catchUpMs`. */
  mayBeTooSoon(error: NodeError): boolean;
  catchUpMs: number;
  isBehind(error: NodeError): boolean;
  /** For nodes that say so in the body, with HTTP 200. */
  isRateLimit?(error: NodeError): boolean;
}

/** Calls a method within the node's rate limits, with bounded retries, and gives its validated result. */
export function createCaller(
  transport: RpcTransport,
  clock: Clock,
  errors: NodeErrors,
  budget: CallBudget = createCallBudget(clock),
  priority: Priority = 'foreground',
) {
  async function post(method: string, body: string): Promise<Envelope | undefined> {
    const deadline = budget.now() + MAX_WAIT_MS;
    let [failures, refusals] = [0, 0];
    while (await budget.admit(method, priority, deadline)) {
      const reply = await transport(body).catch(failureOf);
      const askedMs = reply instanceof HttpFailure ? 0 : retryAfterMs(reply, clock.now());
      const answer = reply instanceof HttpFailure ? undefined : envelope.safeParse(jsonOf(reply.body)).data;
      const isTooMany = !(reply instanceof HttpFailure) && reply.status === 429;
      if (askedMs > 0 || isTooMany || (answer?.error && errors.isRateLimit?.(answer.error))) {
        budget.pause(method, Math.max(askedMs, FIRST_BACKOFF_MS * 2 ** refusals++));
      } else if (isPassing(reply) && ++failures < MAX_TRIES) {
        await clock.sleep(FIRST_BACKOFF_MS * 2 ** (failures - 1));
      } else if (reply instanceof HttpFailure) {
        throw reply.kind === 'size' ? new ReplyTooLarge(reply.message) : new RpcError(reply.message);
      } else if (reply.status === 200 || (answer?.error && REFUSING.has(reply.status))) return answer;
      else throw new RpcError(`answered with HTTP ${reply.status}`);
    }
    throw new RpcError('is limiting our request rate (HTTP 429)');
  }

  /** The nodes behind one URL are a few blocks apart, so one may not have reached what another has just told us. */
  async function ask(method: string, body: string): Promise<Envelope | undefined> {
    for (let tries = 1; ; tries++) {
      const answer = await post(method, body);
      if (tries === MAX_TRIES || !answer?.error || !errors.mayBeTooSoon(answer.error)) return answer;
      await clock.sleep(tries * errors.catchUpMs);
    }
  }

  return async <Result>(method: string, params: unknown[], schema: z.ZodType<Result>): Promise<Result> => {
    const answer = await ask(method, JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }));
    if (answer?.error) {
      throw new RpcError(
        errors.isBehind(answer.error)
          ? 'is behind the chain'
          : `refused ${method}: ${quoted(answer.error.message)}`,
        answer.error,
      );
    }
    const result = schema.safeParse(answer?.result);
    if (!result.success) throw new RpcError(`gave a malformed answer to ${method}`);
    return result.data;
  };
}

export type Caller = ReturnType<typeof createCaller>;

export type NodeClient<Methods> = Methods & {
  /** The same node, for work that no purchase waits on. Under a rate limit its calls go last. */
  readonly background: NodeClient<Methods>;
  /** Whether the node is known to limit calls, so that they are being paced. */
  isLimited: () => boolean;
};

/** A family's methods on one node, given as a URL or a transport. `now` never runs backwards. */
export function createNodeClient<Methods>(
  node: string | RpcTransport,
  clock: Clock,
  { maxReplyBytes, ...errors }: NodeErrors & { maxReplyBytes?: number },
  methodsOf: (call: Caller, now: () => number) => Methods,
): NodeClient<Methods> {
  const transport = typeof node === 'string' ? httpTransport(node, maxReplyBytes) : node;
  const budget = typeof node === 'string' ? callBudgetFor(node, clock) : createCallBudget(clock);
  const { isLimited, now } = budget;
  const background: NodeClient<Methods> = {
    ...methodsOf(createCaller(transport, clock, errors, budget, 'background'), now),
    isLimited,
    get background() {
      return background;
    },
  };
  return { ...methodsOf(createCaller(transport, clock, errors, budget), now), isLimited, background };
}

function failureOf(error: unknown): HttpFailure {
  return error instanceof HttpFailure ? error : new HttpFailure('connection', 'could not be reached');
}

function isPassing(reply: HttpReply | HttpFailure): boolean {
  if (reply instanceof HttpFailure) return reply.kind === 'connection';
  return reply.status >= 500;
}

/** Retry-After is either seconds or a date. */
function retryAfterMs(reply: HttpReply, now: number): number {
  const asked = [429, 503].includes(reply.status) ? headerOf(reply, 'retry-after') : undefined;
  if (asked === undefined) return 0;
  return /^\d+$/.test(asked) ? Number(asked) * 1000 : Date.parse(asked) - now || 0;
}
