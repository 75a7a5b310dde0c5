// Buys a caller's own HTTP request, for /pay and paid_fetch alike.
import { createReadStream } from 'node:fs';
import { MOST_TRANSFER_BYTES, type Service, type Quote } from '../../../shared/commerce.ts';
import { GovernorError, hasCode, invalid, messageOf } from '../../../shared/errors.ts';
import { isObject, parseExact } from '../../../shared/json.ts';
import { servicesOn } from '../../core/gate/catalogue.ts';
import { handOver, type HttpCall, type Recipient } from '../../core/gate/channel.ts';
import type { Gate, HttpPurchase, Outcome } from '../../core/gate/gate.ts';
import { type GoodsStore, loadGoods } from '../../core/gate/goods-store.ts';
import type { OpenNetwork } from '../../core/gate/payment-network.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import type { Session } from '../../core/ledger/records.ts';
import { hostOf } from '../../core/ledger/url-pattern.ts';
import { endpointFor } from '../../payments/x402/endpoint.ts';
import { jsonOf } from '../../platform/http/json.ts';
import { matchRequest } from '../sellers/matching.ts';
import { createRequestDigest } from './digest.ts';
import { type CallerHeaders, hasToken, headersForSeller } from './headers.ts';

const MOST_URL_CHARACTERS = 8_000;
const MOST_BODY_BYTES_IN_MEMORY = 1024 * 1024;
const METHOD = /^(?!CONNECT$)[A-Z][A-Z-]{0,19}$/;

export interface Buyer {
  sessionId: string;
  ownerId: string | null;
  mayPayRealMoney: boolean;
}

export interface CallerRequest extends Pick<HttpCall, 'recipient' | 'signal'> {
  url: string;
  method: string;
  headers: CallerHeaders;
  /** It is kept only if the request is permitted. */
  body: AsyncIterable<Buffer> | Buffer[] | null;
  idempotencyKey: string | null;
  maxAmount: bigint | null;
}

interface RequestParts {
  ledger: Ledger;
  gate: Gate;
  goodsStore: GoodsStore;
  openNetwork: OpenNetwork;
}

export type Requests = ReturnType<typeof createRequests>;

export function createRequests(parts: RequestParts) {
  const { ledger, gate, goodsStore } = parts;

  /** Throws as `Gate.purchase` does. */
  async function buy(buyer: Buyer, asked: CallerRequest): Promise<Outcome> {
    const { recipient, signal, idempotencyKey, maxAmount } = asked;
    const [url, method] = [urlFrom(asked.url), asked.method.toUpperCase()];
    if (!METHOD.test(method)) throw invalid('method must be an HTTP method, such as GET or POST.');
    const headers = headersForSeller(asked.headers);
    const session = await ledger.session(buyer.sessionId, buyer.ownerId);
    const { match, permits } = await coverOf(session, url, method);
    const isPermitted = permits.length > 0;
    const isCovered = isPermitted || match !== undefined;

    const digest = createRequestDigest({ url, method, headers });
    const spool = goodsStore.uploadSpool(session.agent_id, MOST_BODY_BYTES_IN_MEMORY);
    try {
      let size = 0;
      for await (const chunk of asked.body ?? []) {
        if ((size += chunk.length) > MOST_TRANSFER_BYTES) throw bodyTooLarge();
        digest.add(chunk);
        if (isCovered) spool.write(chunk);
      }
      const { bytes, file } = await spool.end();
      if (file?.error)
        throw new GovernorError(
          'STORAGE_UNAVAILABLE',
          `The body could not be stored: ${messageOf(file.error)}`,
        );
      if (size > 0) headers['content-length'] = String(size);
      const body = file ? () => createReadStream(file.path) : size > 0 ? bytes : null;

      const address = url.origin + url.pathname;
      const http: HttpPurchase = {
        request: { url, method, headers, body: isCovered ? body : neverSent },
        digest: digest.end(),
        preview: `${method} ${address}`,
        recipient,
        signal,
        maxAmount,
        isNamed: idempotencyKey !== null,
      };
      if (match) {
        const input = () => inputFor(match.service, match.input, file ? null : bytes);
        try {
          return await gate.purchase({
            ...buyer,
            serviceId: match.service.id,
            input: input(),
            idempotencyKey,
            http,
          });
        } catch (error) {
          // A permit has no schema to break.
          if (!isPermitted || !hasCode(error, 'INVALID_ARGUMENTS')) throw error;
        }
      }
      const serviceId = hostOf(address) ?? url.host;
      const allowPrivate = isPermitted && endpointFor(url.origin, 'GET').allowPrivate;
      const endpoint = { url: address, method, allowPrivate };
      const seller = {
        id: serviceId,
        description: '',
        payTo: null,
        maxAmount: 0n,
        inputSchema: null,
        endpoint,
        allows: ({ amount, payTo }: Pick<Quote, 'amount' | 'payTo'>) =>
          amount <= (maxAmount ?? amount) &&
          permits.some(({ max_amount, pay_to }) => amount <= max_amount && payTo === (pay_to ?? payTo)),
      };
      return await gate.purchase({
        ...buyer,
        serviceId,
        input: {},
        idempotencyKey,
        http: { ...http, seller },
      });
    } finally {
      spool.discard();
    }
  }

  /** Of an approved service and the permits, the one that allows the higher price is meant. */
  async function coverOf({ id, network, agent_id }: Session, url: URL, method: string) {
    if (network === 'sandbox')
      throw invalid('The sandbox reaches no seller. Use a session on another network, such as local.');
    const permits = await ledger.permitsFor({ network, agent_id, url: url.href });
    const { builtIn, approved } = await servicesOn(parts, network, url.origin);
    const there = [...builtIn, ...approved].filter(({ endpoint }) => endpoint?.url.startsWith(url.origin));
    const granted = there.length > 0 ? (await ledger.sessionState(id)).services : null;
    const match = matchRequest(
      there.filter((service) => granted?.includes(service.id) ?? true),
      url,
      method,
    );
    const isService = match && permits.every(({ max_amount }) => max_amount < match.service.maxAmount);
    return { match: isService ? match : undefined, permits };
  }

  return {
    buy,

    /** Sends the stored goods of one of an agent's purchases. An `ownerId` of null is the operator. */
    async sendGoods(attemptId: string, ownerId: string | null, recipient: Recipient): Promise<void> {
      const purchase = await ledger.findPurchase(attemptId);
      const goods =
        purchase &&
        (ownerId ?? purchase.agent_id) === purchase.agent_id &&
        (await loadGoods(ledger, purchase));
      if (!goods)
        throw new GovernorError('GOODS_UNAVAILABLE', `You have no goods under attempt ${attemptId}.`);
      const head = { status: 200, headers: { 'content-type': goods.mediaType } };
      await handOver(goodsStore, { ...goods, head }, recipient, { attemptId, isReplay: true });
    },

    /** Passes on a seller's reply that was not recorded. */
    passOn: (reply: Parameters<typeof handOver>[1], recipient: Recipient) =>
      handOver(goodsStore, reply, recipient, { attemptId: null, isReplay: false }),

    /** An agent may know its session by a name that another agent had taken. */
    async sessionNamed(agentId: string, name: string): Promise<string> {
      if ((await ledger.findSession(name))?.agent_id === agentId) return name;
      const ownId = await ledger.ownSessionId(agentId, name);
      return (await ledger.findSession(ownId)) ? ownId : name;
    },
  };
}

/** For a request that nothing covered. A permit that comes meanwhile must not send it without its body. */
function neverSent(): never {
  throw new Error('was not permitted when the request began');
}

export const bodyTooLarge = () =>
  new GovernorError('BODY_TOO_LARGE', `The body must be at most ${MOST_TRANSFER_BYTES} bytes.`);

function urlFrom(text: string): URL {
  const url = text.length <= MOST_URL_CHARACTERS ? URL.parse(text) : null;
  if (!url || !['https:', 'http:'].includes(url.protocol))
    throw invalid(
      `Give the seller's whole URL, starting with https://, in at most ${MOST_URL_CHARACTERS} characters.`,
    );
  if (url.username || url.password)
    throw invalid('Send a user name and password in a header, and not in the URL.');
  if (hasToken(text)) throw invalid('The URL holds a Governor token, which must not reach a seller.');
  url.hash = '';
  return url;
}

/** What the schema of an approved service is checked against. */
function inputFor(
  { id, inputSchema, endpoint }: Service,
  fromUrl: Record<string, unknown>,
  body: Buffer | null,
) {
  if (!inputSchema) return {};
  if (endpoint?.method === 'GET') return fromUrl;
  const json = body?.length === 0 ? {} : body && jsonOf(body, parseExact);
  if (isObject(json) && !Array.isArray(json)) return { ...json, ...fromUrl };
  throw invalid(`The service ${id} takes a JSON object that fits its schema. Any other body needs a permit.`);
}
