import type { IncomingMessage } from 'node:http';
import type { HttpBindings } from '@hono/node-server';
import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response';
import { Hono } from 'hono';
import { streamSSE } from 'hono/streaming';
import { GovernorError, invalid } from '../../../shared/errors.ts';
import { POSITION_HEADER } from '../../../shared/headers.ts';
import { refused } from '../../../shared/reply.ts';
import { operations } from '../../api.ts';
import { isSignInToken } from '../../features/access/sign-ins.ts';
import type { Governor } from '../../governor.ts';
import { replyToFailure } from '../../platform/operations/dispatch.ts';
import type { Caller } from '../../platform/operations/operation.ts';
import { PATHS } from '../remote/protocol.ts';
import { operatorCall, type RequestContext, tokenIn } from './credentials.ts';
import { type EventStream, streamChanges, streamEvents } from './event-stream.ts';
import type { Health } from './health.ts';
import type { McpEndpoint } from './mcp/http.ts';
import type { Metrics } from './metrics.ts';
import { callModel } from './models.ts';
import { describeApi } from './openapi.ts';
import type { RemoteOperators } from './operator/routes.ts';
import { createPayRoutes } from './pay/routes.ts';
import { createRateLimit, REQUESTS_PER_SECOND } from './rate-limit.ts';
import { LARGER_BODIES, readJson } from './read-json.ts';
import { HEADERS, respond } from './respond.ts';

const MOST_STREAMS_PER_CALLER = 64;

export const METRICS_PATH = '/metrics';

export interface AppParts {
  governor: Governor;
  health: Health;
  metrics: Metrics | null;
  remoteOperators: RemoteOperators;
  /** Resolves the CLI's operator and vendor tokens. */
  localCaller: (token: string) => Caller | undefined;
  closing: AbortSignal;
  requestsPerSecond?: number;
}

export function createApp({
  governor,
  health,
  metrics,
  remoteOperators,
  localCaller,
  closing,
  requestsPerSecond = REQUESTS_PER_SECOND,
}: AppParts) {
  const isWithinRate = createRateLimit(requestsPerSecond);
  const streams = new Map<string, number>();
  const descriptions = new Map<boolean, string>();
  let mcp: Promise<McpEndpoint> | undefined;

  async function identify(incoming: IncomingMessage, token = tokenIn(incoming)): Promise<Caller> {
    const caller =
      localCaller(token) ??
      (await (isSignInToken(token) ? remoteOperators.identify(token) : governor.authenticate(token)));
    if (isWithinRate(nameOf(caller))) return caller;
    throw new GovernorError(
      'RATE_LIMITED',
      `A caller may send ${requestsPerSecond} requests a second. Slow down.`,
    );
  }

  async function callOperation(context: RequestContext): Promise<Response> {
    const { incoming } = context.env;
    const caller = await identify(incoming);
    const name = context.req.param('operation') ?? '';
    const input = await readJson(incoming, LARGER_BODIES.get(name));
    // A purchase over HTTP must know whether its caller is still there.
    const signal = name === 'paid_fetch' ? context.req.raw.signal : undefined;
    if (caller.role !== 'operator') return respond(await governor.dispatch(name, input, { caller, signal }));
    const call = operatorCall(context);
    const isRemote = isSignInToken(tokenIn(incoming));
    return respond(
      await (isRemote
        ? remoteOperators.call(incoming, name, input, call)
        : governor.dispatch(name, input, call)),
    );
  }

  /** The MCP SDK is loaded on first use, to keep start-up fast. */
  const mcpEndpoint = () =>
    (mcp ??= import('./mcp/http.ts').then(({ createMcpEndpoint }) => createMcpEndpoint(governor, closing)));

  async function callMcp(context: RequestContext): Promise<Response> {
    const { env, req } = context;
    const caller = await identify(env.incoming);
    if (caller.role !== 'agent')
      throw new GovernorError(
        'FORBIDDEN',
        "MCP takes an agent's token. Make one with: governor agent add NAME",
      );
    const [body, endpoint] = await Promise.all([readJson(env.incoming), mcpEndpoint()]);
    if (req.method !== 'GET' || !req.header('accept')?.includes('text/event-stream'))
      return endpoint.answer(req.raw, caller, body);
    return streamTo(context, caller, (events) => endpoint.streamToolChanges(events, caller.agentId));
  }

  /** The description is public. It includes governance and upstream tools only for an agent that was granted them. */
  async function describe({ env }: RequestContext): Promise<Response> {
    const caller = await identify(env.incoming).catch(() => null);
    const mayGovern = caller?.role === 'agent' && (await governor.hasGovernanceTools(caller.agentId));
    const own = operations.filter(({ grant }) => !grant || mayGovern);
    const granted = caller?.role === 'agent' ? await governor.upstreamToolsFor(caller.agentId) : [];
    if (granted.length > 0) return Response.json(describeApi([...own, ...granted]), { headers: HEADERS });
    // It is cached because anyone may ask for it, and it is slow to build.
    const description = descriptions.get(mayGovern) ?? JSON.stringify(describeApi(own));
    descriptions.set(mayGovern, description);
    return new Response(description, { headers: HEADERS });
  }

  async function openStream(context: RequestContext): Promise<Response> {
    const { incoming } = context.env;
    const caller = await identify(incoming);
    if (caller.role === 'vendor') return respond(refused('FORBIDDEN', "The journal is the buyer's."));

    const resumeFrom = context.req.header('last-event-id') ?? context.req.query('after');
    if (resumeFrom !== undefined && !/^\d{1,15}$/.test(resumeFrom))
      throw invalid("after and Last-Event-ID must be an event's id, or 0 for all history.");
    const [latest] = await governor.journal.entries({ before: undefined, limit: 1 });

    const after = Number(resumeFrom ?? latest?.seq ?? 0);
    // A client that is cut off before its first event resumes from here.
    context.header(POSITION_HEADER, String(after));
    const agentId = caller.role === 'agent' ? caller.agentId : null;
    return streamTo(context, caller, (events) => streamEvents(events, governor.journal, after, agentId));
  }

  async function openChanges(context: RequestContext): Promise<Response> {
    const caller = await identify(context.env.incoming);
    if (caller.role !== 'operator') return respond(refused('FORBIDDEN', 'This is for the operator.'));
    return streamTo(context, caller, (events) => streamChanges(events, governor));
  }

  function streamTo(
    context: RequestContext,
    caller: Caller,
    write: (events: EventStream) => Promise<void>,
  ): Response {
    const name = nameOf(caller);
    if (streams.get(name) === MOST_STREAMS_PER_CALLER)
      throw new GovernorError(
        'RATE_LIMITED',
        `A caller may have ${MOST_STREAMS_PER_CALLER} event streams open. Close one.`,
      );
    const isStillAllowed = () => identify(context.env.incoming).then(Boolean, () => false);
    // Without this header, nginx buffers the events.
    context.header('x-accel-buffering', 'no');
    const count = (change: number) => streams.set(name, (streams.get(name) ?? 0) + change);
    return streamSSE(context, (stream) => {
      count(1);
      return write({ stream, isStillAllowed, closing }).finally(() => count(-1));
    });
  }

  const app = new Hono<{ Bindings: HttpBindings }>();
  if (metrics) app.use(metrics.measure).get(METRICS_PATH, metrics.scrape);
  app
    .route('/', health.routes)
    .route('/', remoteOperators.routes)
    .all('/models/*', async ({ env: { incoming, outgoing } }) => {
      await callModel(governor, (token) => identify(incoming, token), incoming, outgoing);
      return RESPONSE_ALREADY_SENT;
    })
    .get(PATHS.changes, openChanges)
    .get('/openapi.json', describe)
    .get('/v1/events', openStream)
    .post('/v1/:operation{.+}', callOperation)
    .all('/mcp', callMcp)
    .notFound(() =>
      respond(
        refused(
          'UNKNOWN_OPERATION',
          'Call POST /v1/OPERATION. GET /openapi.json lists them. The control room is in the desktop app, and not on this port.',
        ),
      ),
    )
    .onError((error) => respond(replyToFailure(error, governor.log)));
  return Object.assign(app, { takes: createPayRoutes(governor, identify, metrics) });
}

function nameOf(caller: Caller): string {
  return caller.role === 'agent' ? `agent ${caller.agentId}` : caller.role;
}
