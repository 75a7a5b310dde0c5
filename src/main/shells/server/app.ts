import type { HttpBindings } from '@hono/node-server';
import { Hono } from 'hono';
import { streamSSE } from 'hono/streaming';
import { GovernorError, invalid } from '../../../shared/errors.ts';
import { POSITION_HEADER } from '../../../shared/headers.ts';
import { refused } from '../../../shared/reply.ts';
import { operations } from '../../api.ts';
import { isSignInToken } from '../../features/access/sign-ins.ts';
import type { Governor } from '../../governor.ts';
import { canonicalName, replyToFailure } from '../../platform/operations/dispatch.ts';
import type { Caller, Operation, Slot } from '../../platform/operations/operation.ts';
import { PATHS } from '../remote/protocol.ts';
import { createAdmit } from './admission.ts';
import { operatorCall, type RequestContext, tokenIn } from './credentials.ts';
import { type EventStream, streamChanges, streamEvents } from './event-stream.ts';
import type { Health } from './health.ts';
import type { McpEndpoint } from './mcp/http.ts';
import type { Metrics } from './metrics.ts';
import { describeApi } from './openapi.ts';
import type { RemoteOperators } from './operator/routes.ts';
import { LARGER_BODIES, MOST_BODY_BYTES, readJson } from './read-json.ts';
import { HEADERS, respond } from './respond.ts';
import { streamingRoutes } from './streaming-routes.ts';

export const METRICS_PATH = '/metrics';

export interface AppParts {
  governor: Governor;
  health: Health;
  metrics: Metrics | null;
  remoteOperators: RemoteOperators;
  /** Resolves the CLI's operator and vendor tokens. */
  localCaller: (token: string) => Caller | undefined;
  closing: AbortSignal;
}

export function createApp({ governor, health, metrics, remoteOperators, localCaller, closing }: AppParts) {
  const admit = createAdmit(governor.shares);
  const descriptions = new Map<boolean, string>();
  let mcp: Promise<McpEndpoint> | undefined;

  async function identify(token: string): Promise<Caller> {
    try {
      return (
        localCaller(token) ??
        (await (isSignInToken(token) ? remoteOperators.identify(token) : governor.authenticate(token)))
      );
    } catch (error) {
      await governor.shares.spaceRefusal(null);
      throw error;
    }
  }

  /** A route for known callers, each within its share. */
  const admitted =
    (route: (context: RequestContext, caller: Caller, slot: Slot | undefined) => Promise<Response>) =>
    async (context: RequestContext) => {
      const caller = await identify(tokenIn(context.env.incoming));
      return admit(caller, context.env.outgoing, (slot) => route(context, caller, slot));
    };

  async function callOperation(context: RequestContext, caller: Caller, slot?: Slot): Promise<Response> {
    const { incoming } = context.env;
    const name = context.req.param('operation') ?? '';
    const input = await readJson(incoming, LARGER_BODIES.get(canonicalName(name)), slot);
    // A purchase over HTTP must know whether its caller is still there.
    const signal = canonicalName(name) === 'paid_fetch' ? context.req.raw.signal : undefined;
    if (caller.role !== 'operator')
      return respond(await governor.dispatch(name, input, { caller, signal, slot }), slot);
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

  async function callMcp(context: RequestContext, caller: Caller, slot?: Slot): Promise<Response> {
    const { env, req } = context;
    if (caller.role !== 'agent' || !slot)
      throw new GovernorError(
        'FORBIDDEN',
        "MCP takes an agent's token. Make one with: governor agent add NAME",
      );
    const endpoint = await mcpEndpoint();
    const body = await readJson(env.incoming, MOST_BODY_BYTES, slot);
    if (req.method !== 'GET' || !req.header('accept')?.includes('text/event-stream'))
      return endpoint.answer(context, caller, body, slot);
    return streamTo(context, slot, (events) => endpoint.streamToolChanges(events, caller.agentId));
  }

  /** The description is public. It includes governance and upstream tools only for an agent that was granted them. */
  async function describe({ env }: RequestContext): Promise<Response> {
    const token = tokenIn(env.incoming);
    const caller = token ? await identify(token).catch(() => null) : null;
    if (caller?.role !== 'agent') {
      await governor.shares.spaceRefusal(null);
      return describeFor(false, []);
    }
    return admit(caller, env.outgoing, async (slot) => {
      await slot?.turn();
      const { agentId } = caller;
      return describeFor(
        await governor.hasGovernanceTools(agentId),
        await governor.upstreamToolsFor(agentId),
      );
    });
  }

  function describeFor(mayGovern: boolean, granted: Operation[]): Response {
    const own = operations.filter(({ grant }) => !grant || mayGovern);
    if (granted.length > 0) return Response.json(describeApi([...own, ...granted]), { headers: HEADERS });
    // It is cached because anyone may ask for it, and it is slow to build.
    const description = descriptions.get(mayGovern) ?? JSON.stringify(describeApi(own));
    descriptions.set(mayGovern, description);
    return new Response(description, { headers: HEADERS });
  }

  async function openStream(context: RequestContext, caller: Caller, slot?: Slot): Promise<Response> {
    if (caller.role === 'vendor') return respond(refused('FORBIDDEN', "The journal is the buyer's."));

    const resumeFrom = context.req.header('last-event-id') ?? context.req.query('after');
    if (resumeFrom !== undefined && !/^\d{1,15}$/.test(resumeFrom))
      throw invalid("after and Last-Event-ID must be an event's id, or 0 for all history.");
    await slot?.turn();
    const [latest] = await governor.journal.entries({ before: undefined, limit: 1 });

    const after = Number(resumeFrom ?? latest?.seq ?? 0);
    // A client that is cut off before its first event resumes from here.
    context.header(POSITION_HEADER, String(after));
    const agentId = caller.role === 'agent' ? caller.agentId : null;
    return streamTo(context, slot, (events) => streamEvents(events, governor.journal, after, agentId));
  }

  async function openChanges(context: RequestContext, caller: Caller): Promise<Response> {
    if (caller.role !== 'operator') return respond(refused('FORBIDDEN', 'This is for the operator.'));
    return streamTo(context, undefined, (events) => streamChanges(events, governor));
  }

  function streamTo(
    context: RequestContext,
    slot: Slot | undefined,
    write: (events: EventStream) => Promise<void>,
  ): Response {
    const isStillAllowed = () => identify(tokenIn(context.env.incoming)).then(Boolean, () => false);
    // Without this header, nginx buffers the events.
    context.header('x-accel-buffering', 'no');
    return streamSSE(context, (stream) => write({ stream, slot, isStillAllowed, closing }));
  }

  const app = new Hono<{ Bindings: HttpBindings }>();
  if (metrics) app.use(metrics.measure).get(METRICS_PATH, metrics.scrape);
  app
    .route('/', health.routes)
    .route('/', remoteOperators.routes)
    .get(PATHS.changes, admitted(openChanges))
    .get('/openapi.json', describe)
    .get('/v1/events', admitted(openStream))
    .post('/v1/:operation{.+}', admitted(callOperation))
    .all('/mcp', admitted(callMcp))
    .notFound(() =>
      respond(
        refused(
          'UNKNOWN_OPERATION',
          'Call POST /v1/OPERATION. GET /openapi.json lists them. The control room is in the desktop app, and not on this port.',
        ),
      ),
    )
    .onError((error) => respond(replyToFailure(error, governor.log)));
  return Object.assign(app, { takes: streamingRoutes({ governor, identify, admit }, metrics) });
}
