// /pay/URL passes any request on to a seller, pays for it, and streams the seller's reply back.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { unescape } from 'node:querystring';
import { z } from 'zod';
import { positiveAmount } from '../../../../shared/amount.ts';
import { MOST_TRANSFER_BYTES } from '../../../../shared/commerce.ts';
import { GovernorError, invalid } from '../../../../shared/errors.ts';
import { attemptId, boundedText, identifier } from '../../../../shared/fields.ts';
import { httpStatusOf } from '../../../../shared/outcomes.ts';
import { GOODS_PATH, isHarmlessHeader, PAY_HEADERS, PAY_PATH } from '../../../../shared/pay-route.ts';
import type { Reply } from '../../../../shared/reply.ts';
import { NoQuote } from '../../../core/gate/rail.ts';
import { bodyTooLarge } from '../../../features/requests/requests.ts';
import { refusalFor } from '../../../features/spending/purchase-views.ts';
import type { Governor } from '../../../governor.ts';
import { digestOf } from '../../../platform/digest.ts';
import { replyToFailure } from '../../../platform/operations/dispatch.ts';
import { describeIssues } from '../../../platform/operations/issues.ts';
import type { AgentCaller, Slot } from '../../../platform/operations/operation.ts';
import type { RouteParts } from '../admission.ts';
import { requestLog, tokenIn } from '../credentials.ts';
import { headersFor } from '../respond.ts';
import { recipientOn } from './recipient.ts';
import { REDIRECT_PREFIXES, type Target } from './reply-headers.ts';

/** The rest of a refused request's body is read for this long, so that nobody can keep sending one. */
const DISCARD_MS = 10_000;

/** The part of a request's body that waits in memory, and not in a file. */
const BODY_IN_MEMORY = 1024 * 1024;

const options = z.object({
  [PAY_HEADERS.session]: identifier.optional(),
  [PAY_HEADERS.maxAmount]: positiveAmount.optional(),
  [PAY_HEADERS.idempotencyKey]: boundedText(200).optional(),
});

/** Authorization may be meant for the seller, so Governor's own header comes first. */
const tokenOf = (incoming: IncomingMessage) =>
  String(incoming.headers[PAY_HEADERS.token] ?? tokenIn(incoming)).replace(/^Bearer +/i, '');

export async function pay(
  { governor, identify, admit }: RouteParts,
  incoming: IncomingMessage,
  outgoing: ServerResponse,
): Promise<void> {
  try {
    const caller = await identify(tokenOf(incoming));
    if (caller.role !== 'agent') throw new GovernorError('FORBIDDEN', "/pay takes an agent's token.");
    await admit(caller, outgoing, (slot) => buy(governor, caller, outgoing, slot));
  } catch (error) {
    const reply = replyToFailure(error, requestLog(governor.log, incoming));
    if (!outgoing.headersSent) refuse(outgoing, reply);
    else if (!outgoing.writableEnded) outgoing.destroy();
  }
}

async function buy(
  governor: Governor,
  { agentId }: AgentCaller,
  outgoing: ServerResponse,
  slot?: Slot,
): Promise<void> {
  const { requests } = governor;
  const incoming = outgoing.req;
  const given = options.safeParse(incoming.headers);
  if (!given.success) throw invalid(describeIssues(given.error));
  const declared = Number(incoming.headers['content-length'] ?? BODY_IN_MEMORY);
  if (declared > MOST_TRANSFER_BYTES) throw bodyTooLarge();
  if (hasBody(incoming)) slot?.reserve(2 * Math.min(declared, BODY_IN_MEMORY));
  await slot?.turn();

  const target = targetOf(incoming);
  const { recipient, signal, isOpen } = recipientOn(outgoing, target, slot);
  const { [PAY_HEADERS.session]: named, [PAY_HEADERS.idempotencyKey]: key = null } = given.data;
  try {
    const sessionId = await (named
      ? requests.sessionNamed(agentId, named)
      : governor.impliedSession(agentId, { needsSeller: true }));
    const outcome = await requests.buy(
      { sessionId, ownerId: agentId, mayPayRealMoney: true },
      {
        url: target.url,
        method: incoming.method ?? 'GET',
        headers: headersOf(incoming, target),
        body: hasBody(incoming) ? bodyOf(incoming, slot) : null,
        // The key itself names the request that was redirected.
        idempotencyKey: key !== null && target.redirectPrefix ? digestOf(`${key} ${target.url}`) : key,
        maxAmount: given.data[PAY_HEADERS.maxAmount] ?? null,
        recipient,
        signal,
      },
    );
    if (!isOpen()) return refuse(outgoing, refusalFor(outcome));
  } catch (error) {
    if (!(error instanceof NoQuote)) throw error;
    if (!isOpen()) await requests.passOn(error.reply, recipient);
  }
  recipient.abort();
}

export async function sendGoods(
  { governor, identify, admit }: RouteParts,
  incoming: IncomingMessage,
  outgoing: ServerResponse,
): Promise<void> {
  try {
    const caller = await identify(tokenOf(incoming));
    if (caller.role === 'vendor') throw new GovernorError('FORBIDDEN', "The goods are the buyer's.");
    const id = attemptId.safeParse(incoming.url?.slice(GOODS_PATH.length));
    if (!id.success) throw invalid(`Put an attempt_id after ${GOODS_PATH}`);
    await admit(caller, outgoing, async (slot) => {
      await slot?.turn();
      const { recipient } = recipientOn(outgoing, null, slot);
      await governor.requests.sendGoods(id.data, caller.role === 'agent' ? caller.agentId : null, recipient);
    });
  } catch (error) {
    const reply = replyToFailure(error, governor.log);
    const status = reply.code.startsWith('GOODS_') ? 404 : httpStatusOf(reply);
    if (!outgoing.headersSent) refuse(outgoing, reply, status);
    else if (!outgoing.writableEnded) outgoing.destroy();
  }
}

function targetOf({ url: path = '', headers }: IncomingMessage): Target {
  const rest = path.slice(PAY_PATH.length);
  const redirectPrefix = Object.values(REDIRECT_PREFIXES).find((one) => rest.startsWith(one)) ?? '';
  const written = rest.slice(redirectPrefix.length);
  // Some clients encode the whole URL as one segment of the path.
  return {
    url: /^https?%3a/i.test(written) ? unescape(written) : written,
    redirectPrefix,
    hasKey: PAY_HEADERS.idempotencyKey in headers,
  };
}

function headersOf({ headers }: IncomingMessage, { redirectPrefix }: Target) {
  if (redirectPrefix !== REDIRECT_PREFIXES.otherOrigin) return headers;
  return Object.fromEntries(Object.entries(headers).filter(([name]) => isHarmlessHeader(name)));
}

const hasBody = ({ headers }: IncomingMessage) =>
  'transfer-encoding' in headers || Number(headers['content-length']) > 0;

async function* bodyOf(incoming: IncomingMessage, slot?: Slot): AsyncGenerator<Buffer> {
  try {
    // The connection must outlive a refusal, in order to carry it.
    for await (const chunk of incoming.iterator({ destroyOnReturn: false })) {
      await slot?.pauseIfAhead();
      yield chunk;
    }
  } catch {
    throw invalid('The body was cut off.');
  }
}

/** `error` is where SDKs look for a message. The rest is a reply as operations give it. */
function refuse(response: ServerResponse, reply: Reply, usualStatus = 402): void {
  const { code, message, data } = reply;
  // Clients retry by themselves after these statuses, and ask for another token after 401.
  const status = [401, 429, 500, 503].find((one) => one === httpStatusOf(reply)) ?? usualStatus;
  const attempt = z.object({ attempt_id: z.string() }).safeParse(data).data?.attempt_id;
  response.writeHead(status, {
    ...headersFor(status, reply),
    [PAY_HEADERS.code]: code,
    ...(attempt && { [PAY_HEADERS.attempt]: attempt }),
  });
  // A client may not read the reply until it has sent its whole body.
  const request = response.req.resume();
  if (!request.complete) setTimeout(() => request.complete || request.destroy(), DISCARD_MS).unref();
  response.end(JSON.stringify({ error: { message, type: 'governor_refusal', code }, ...reply }));
}
