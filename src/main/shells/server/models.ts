// `/models/PROVIDER_ID/…`: a provider's own API, with the agent's token in place of the provider's key.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { GovernorError, invalid } from '../../../shared/errors.ts';
import { PAY_HEADERS } from '../../../shared/pay-route.ts';
import type { Network } from '../../../shared/networks.ts';
import { httpStatusOf } from '../../../shared/outcomes.ts';
import type { Reply } from '../../../shared/reply.ts';
import { APIS, apiOfPath } from '../../payments/models/apis.ts';
import type { Recipient } from '../../payments/models/relay.ts';
import { replyToFailure } from '../../platform/operations/dispatch.ts';
import type { RouteParts } from './admission.ts';
import { tokenIn } from './credentials.ts';
import { readBody } from './read-json.ts';
import { headersFor } from './respond.ts';

/** The most that Anthropic takes. */
const MOST_REQUEST_BYTES = 32 * 1024 * 1024;

const PATH = /^\/models\/([\w-]{1,64})(\/.*)$/;

/** Each SDK has its own place for a key, and a client that is signed in may send a credential of its own as well. */
function tokenOf(request: IncomingMessage): string {
  const { headers, url = '' } = request;
  const places = [
    headers[PAY_HEADERS.token],
    tokenIn(request),
    headers['x-api-key'],
    headers['x-goog-api-key'],
    /[?&]key=([\w-]+)/.exec(url)?.[1],
  ];
  return places.find((text) => typeof text === 'string' && text.startsWith('gov_'))?.toString() ?? '';
}

/** Clients show a 402 and stop. They retry most other statuses, and Claude Code tries other models after a 400. */
function statusOf(reply: Reply): number {
  if (reply.code === 'PROVIDER_UNAVAILABLE') return 502;
  // This makes Codex turn to HTTP at once.
  if (reply.code === 'MODEL_WEBSOCKET_UNMETERED') return 426;
  const usual = httpStatusOf(reply);
  return [200, 403, 404].includes(usual) ? 402 : usual;
}

function recipientOf(response: ServerResponse): Recipient {
  let resume: (() => void) | undefined;
  let hasWritten = false;
  const goOn = () => resume?.();
  response.on('drain', goOn).on('close', goOn);
  return {
    head(status, headers) {
      response.writeHead(status, headers);
      // A stream's first event may be long in coming. If it is here already, the two go together.
      if (!('content-length' in headers)) process.nextTick(() => hasWritten || response.flushHeaders());
    },
    write(chunk, whenReady) {
      [resume, hasWritten] = [whenReady, true];
      return response.destroyed || response.write(chunk);
    },
    end(last) {
      hasWritten = true;
      if (last) response.end(last);
      else response.socket?.destroySoon();
    },
    isGone: () => response.destroyed,
  };
}

export async function callModel(
  { governor, identify, admit }: RouteParts,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const { method = 'GET', url = '', headers } = request;
  const [, providerId = '', path = ''] = PATH.exec(url) ?? [];
  try {
    const caller = await identify(tokenOf(request));
    if (caller.role !== 'agent')
      throw new GovernorError(
        'FORBIDDEN',
        "A model call takes an agent's token. Make one with: governor agent add NAME",
      );
    if (!providerId) throw invalid("Call /models/PROVIDER_ID/ and then the provider's own path.");
    if (headers.upgrade?.toLowerCase() === 'websocket')
      throw new GovernorError(
        'MODEL_WEBSOCKET_UNMETERED',
        'Governor meters HTTP only. Call the model without a WebSocket.',
      );

    const { agentId } = caller;
    const named = headers[PAY_HEADERS.session]?.toString();
    const sessionOn = (network: Network) =>
      named ? governor.requests.sessionNamed(agentId, named) : governor.impliedSession(agentId, { network });
    await admit(caller, response, async (slot) => {
      const body = await readBody(request, MOST_REQUEST_BYTES, slot);
      await governor.models.call(
        { providerId, agentId, method, path, headers, body, sessionOn },
        recipientOf(response),
      );
    });
  } catch (error) {
    const reply = replyToFailure(error, governor.log);
    if (response.headersSent) return void response.destroy();
    const status = statusOf(reply);
    const api = (await governor.models.apiOf(providerId).catch(() => undefined)) ?? apiOfPath(path);
    const body = APIS[api].errorBody({
      status,
      code: reply.code,
      message: `Governor (${reply.code}): ${reply.message}`,
    });
    const isFinal = status < 500 && status !== 429;
    response.writeHead(status, {
      ...headersFor(status, reply),
      [PAY_HEADERS.code]: reply.code,
      ...(isFinal && { 'x-should-retry': 'false' }),
    });
    response.end(JSON.stringify(body));
  }
}
