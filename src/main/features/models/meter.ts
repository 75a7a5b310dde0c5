// One model call, from its request to its cost.
//
//   find the route → read the request → price it
//   → COMMIT the hold, and with it the output limit
//   → forward the request → pass the reply on, and read its usage
//   → COMMIT the cost
//
// After the first commit, only the provider's usage or its refusal makes a call cost less than its hold.
import type { IncomingHttpHeaders } from 'node:http';
import { GovernorError, invalid, shuttingDown } from '../../../shared/errors.ts';
import { isObject, parseExact } from '../../../shared/json.ts';
import { type ChainNetwork, isPublic } from '../../../shared/networks.ts';
import type { TrustedRead } from '../../core/gate/catalogue.ts';
import type { ModelOutcome } from '../../core/ledger/model-inputs.ts';
import { type Refusal, refusalError } from '../../core/ledger/refusal.ts';
import { APIS, type Route, routeOf } from '../../payments/models/apis.ts';
import { boundOf, outcomeOf, unpriced } from '../../payments/models/bound.ts';
import type { Format, ModelRequest } from '../../payments/models/format.ts';
import { loadPrices, type Prices } from '../../payments/models/prices.ts';
import { type Ending, type Forwarding, type Recipient, relay } from '../../payments/models/relay.ts';
import { createConnections } from '../../platform/http/client.ts';
import { newId } from '../../platform/ids.ts';
import type { FeatureStorage } from '../../platform/storage/feature-storage.ts';
import { waitAtMost } from '../../platform/timing/waiting.ts';
import { type AdmissionParts, createAdmission, type Held } from './admission.ts';
import { createHolders } from './holders.ts';
import { createProviderKeys, type KeyParts } from './provider-keys.ts';
import { hasProblem, type Problem, problemSchema, type Provider, providerNamed, providersIn } from './providers.ts';

export interface MeterParts extends AdmissionParts, KeyParts {
  trusted: TrustedRead;
  featureStorage: FeatureStorage;
  /** Told when a hold is left that reconciliation must end. */
  onUnfinished: () => void;
}

export interface MeteredCall {
  providerId: string;
  agentId: string;
  /** Gives the agent's session on the provider's network. */
  sessionOn(network: ChainNetwork): Promise<string>;
  method: string;
  /** The provider's own, with its query. */
  path: string;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

export const MOST_CALLS_PER_AGENT = 2_000;
const MOST_BYTES_PER_AGENT = 256 * 1024 * 1024;
/** A call that is cut off costs its whole hold, so those under way get this long to finish when Governor stops. */
const CLOSING_MS = 20_000;
/** These say that the model did not answer in time, and not that it did no work. */
const TIME_OUTS = [504, 524];

export type Meter = ReturnType<typeof createMeter>;

export function createMeter(parts: MeterParts) {
  const { ledger, trusted, keyring, now, onUnfinished } = parts;
  const keys = createProviderKeys(parts);
  const holders = createHolders(ledger, parts.featureStorage);
  const admit = createAdmission(parts);
  const connections = createConnections();
  const calls = new Set<Promise<void>>();
  const stops = new Set<() => void>();
  const load = new Map<string, { calls: number; bytes: number }>();
  let loadedPrices: Promise<Prices> | undefined;
  let isClosing = false;

  /** The list is large, so it is loaded on first use. */
  const prices = () => (loadedPrices ??= loadPrices(now));

  async function providerOf(id: string): Promise<Provider> {
    const stored = providerNamed(await providersIn(ledger), id);
    return isPublic(stored.network) ? providerNamed(await providersIn(trusted(stored.network)), id) : stored;
  }

  async function call(asked: MeteredCall, recipient: Recipient): Promise<void> {
    const provider = await providerOf(asked.providerId);
    const { provider_id, api, network } = provider;
    let about = asked.agentId;
    try {
      const ungranted = await ledger.refusalOfProvider(asked.agentId, provider_id, network);
      if (ungranted) throw refusalError(ungranted);
      about = '';
      const route = routeOf(api, asked.method, asked.path);
      const key = await keys.keyOf(provider);
      const forwarding = {
        url: provider.base_url + route.target,
        method: asked.method,
        headers: asked.headers,
        key: key === null ? null : { text: key, headers: APIS[api].keyHeaders(key) },
      };
      const ending = route.format
        ? await purchase(asked, provider, route, route.format, forwarding, recipient)
        : await callForFree(asked, provider, forwarding, recipient);
      if (ending.status === 401) report(provider, { code: 'PROVIDER_KEY_REJECTED', about: '' });
    } catch (error) {
      const problem = error instanceof GovernorError && problemSchema.safeParse({ code: error.code, about }).data;
      if (problem && problem.code !== 'MODEL_NOT_PRICED') report(provider, problem);
      throw error;
    }
  }

  type Destination = Pick<Forwarding, 'url' | 'method' | 'headers' | 'key'>;

  async function callForFree(asked: MeteredCall, provider: Provider, to: Destination, recipient: Recipient) {
    const queries = trusted(provider.network);
    const refusal =
      (await queries.freezeRefusal()) ??
      (await queries.refusalOfProvider(asked.agentId, provider.provider_id, provider.network));
    if (refusal) throw refusalError(refusal);
    const body = asked.method === 'GET' ? null : asked.body;
    return deliver(await forward({ ...to, body, metered: null, replyHeaders: {} }, recipient), {});
  }

  async function purchase(
    asked: MeteredCall,
    provider: Provider,
    route: Route,
    format: Format,
    to: Destination,
    recipient: Recipient,
  ): Promise<Ending> {
    const request = readRequest(asked, format, route);
    const list = await prices();
    const { price, bound } = priced(list, provider, request, asked.body.length);
    const pinsTier = request.tier === null && price?.hasTiers === true;
    const wanted = 'code' in bound ? 0 : bound.wanted;
    // What is forwarded is what was checked, even if the request repeats a key. A failure here must come before the hold.
    const bodyAsWanted = serialized(() => request.bodyWith(wanted, pinsTier));

    const attemptId = newId(now());
    const { agentId, providerId } = asked;
    const [sessionId, holder] = await Promise.all([asked.sessionOn(provider.network), holders.ownName()]);
    const assertWanted = () => {
      if (isClosing) throw shuttingDown();
      if (recipient.isGone()) throw new GovernorError('MODEL_CALL_CANCELLED', 'Its caller left before it was sent.');
    };
    holders.underWay.add(attemptId);
    let isEnded = false;
    try {
      const held = await admit({ attemptId, sessionId, agentId, providerId, model: request.model, bound, holder }, assertWanted);
      const { purchase: { id }, limit } = held;
      const objection = await lastCheck(held, provider).then(assertWanted).catch(refusalFrom);
      if (objection) {
        await holders.end(id, { state: 'unbilled', ...objection });
        throw refusalError(objection);
      }

      const isLowered = request.output && limit < (request.output.limit ?? price?.maxOutputTokens ?? Infinity);
      const replyHeaders = { 'governor-attempt': id, ...(isLowered && { 'governor-output-limit': String(limit) }) };
      const body = limit === wanted ? bodyAsWanted : JSON.stringify(request.bodyWith(limit, pinsTier));
      const ending = await forward({ ...to, body, metered: { format, request }, replyHeaders }, recipient);
      const outcome = ending.report ? outcomeOf(list, provider, request, ending.report) : outcomeWithoutUsage(ending);
      // The reply has been paid for, so it is delivered even if its cost cannot be stored yet.
      const ended = await holders.end(id, outcome).catch(() => null);
      isEnded = ended !== null;
      return deliver(ending, ended?.status === 'SETTLED' ? { 'governor-cost': ended.amount.toString() } : {});
    } catch (error) {
      // A refusal holds nothing. A commit that reports failure may have landed all the same.
      isEnded ||= error instanceof GovernorError && !/^(STORAGE_|APPROVAL_PENDING)/.test(error.code);
      throw error;
    } finally {
      holders.underWay.delete(attemptId);
      if (!isEnded) onUnfinished();
    }
  }

  function priced(list: Prices, provider: Provider, request: ModelRequest, bytes: number) {
    const price = list.priceOf(provider, request.model, request.tier);
    if (price && (price.generates || !request.output)) return { price, bound: boundOf(request, bytes, price) };
    const isModelKnown = request.tier !== null && list.priceOf(provider, request.model, null) !== null;
    if (!isModelKnown) report(provider, { code: 'MODEL_NOT_PRICED', about: request.model });
    return { price: null, bound: unpriced(request, isModelKnown, provider.provider_id) };
  }

  /** Where the money is real, the hold must stand in the verified replica too, and the vault must still be open. */
  async function lastCheck({ purchase: { id, network }, ruling }: Held, provider: Provider): Promise<void> {
    if (network !== provider.network)
      throw invalid(`The session is on ${network}, and the provider "${provider.provider_id}" is on ${provider.network}.`);
    if (!isPublic(network)) return;
    const { refusal, keys: state } = await trusted(network).checkModelCall(id, provider.provider_id, ruling);
    if (refusal) throw refusalError(refusal);
    keyring.obeyLock(state);
    await keys.keyOf(provider);
  }

  async function forward(forwarding: Forwarding, recipient: Recipient): Promise<Ending> {
    const { ended, stop } = relay(connections, forwarding, recipient);
    stops.add(stop);
    return ended.finally(() => stops.delete(stop));
  }

  /** Puts it under Needs you. */
  function report(provider: Provider, problem: Problem): void {
    if (hasProblem(provider, problem)) return;
    const data = { provider_id: provider.provider_id, ...problem };
    ledger.record({ entries: [{ kind: 'PROVIDER_PROBLEM', data }] }).catch(() => {});
  }

  async function tracked(asked: MeteredCall, recipient: Recipient): Promise<void> {
    if (isClosing) throw shuttingDown();
    const { agentId, body } = asked;
    const used = load.get(agentId) ?? { calls: 0, bytes: 0 };
    if (used.calls >= MOST_CALLS_PER_AGENT || used.bytes + body.length > MOST_BYTES_PER_AGENT) {
      throw new GovernorError(
        'RATE_LIMITED',
        `An agent may have ${MOST_CALLS_PER_AGENT} model calls under way, of ${MOST_BYTES_PER_AGENT} bytes in all. Try again soon.`,
      );
    }
    load.set(agentId, Object.assign(used, { calls: used.calls + 1, bytes: used.bytes + body.length }));
    const work = call(asked, recipient);
    calls.add(work);
    try {
      await work;
    } finally {
      calls.delete(work);
      used.bytes -= body.length;
      if (--used.calls === 0) load.delete(agentId);
    }
  }

  return {
    /** Ends once the call's cost is in the ledger. It throws only if the recipient has been given nothing. */
    call: tracked,
    prices,
    keys,
    endAbandoned: holders.endAbandoned,
    async close(): Promise<void> {
      isClosing = true;
      await waitAtMost(CLOSING_MS, Promise.allSettled(calls));
      for (const stop of stops) stop();
      await Promise.allSettled(calls);
      await holders.close();
    },
  };
}

const UTF8 = new TextDecoder('utf-8', { fatal: true });

function readRequest({ body, headers }: MeteredCall, format: Format, { named }: Route): ModelRequest {
  if ((headers['content-encoding'] ?? 'identity') !== 'identity')
    throw invalid('Governor must read a request to price it, so it must not be compressed.');
  let json: unknown;
  try {
    json = parseExact(UTF8.decode(body));
  } catch {
    json = null;
  }
  if (!isObject(json) || Array.isArray(json)) throw invalid('The body must be a JSON object, in UTF-8.');
  const sent = json;
  return unlessTooDeep(() => format.readRequest(sent, named));
}

const serialized = (body: () => object) => unlessTooDeep(() => JSON.stringify(body()));

function unlessTooDeep<Result>(work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    throw error instanceof RangeError ? invalid('The body is nested too deep.') : error;
  }
}

function outcomeWithoutUsage({ status, wasSent, problem }: Ending): ModelOutcome {
  if (!wasSent) return { state: 'unbilled', code: 'PROVIDER_UNAVAILABLE', reason: `The provider ${problem}.` };
  if (status !== null && status >= 300 && !TIME_OUTS.includes(status))
    return { state: 'unbilled', code: 'PROVIDER_REFUSED', reason: `The provider answered ${status}, and so charges nothing.` };
  return { state: 'unconfirmed', reason: `The provider ${problem ?? `answered ${status} with no usage`}.` };
}

function deliver(ending: Ending, headers: Record<string, string>): Ending {
  if (!ending.deliver) throw new GovernorError('PROVIDER_UNAVAILABLE', `The provider ${ending.problem}.`);
  ending.deliver(headers);
  return ending;
}

/** Nothing has been sent, so even a bug must not cost the hold. */
function refusalFrom(error: unknown): Refusal {
  return error instanceof GovernorError
    ? { code: error.code, reason: error.message }
    : { code: 'INTERNAL_ERROR', reason: 'Governor failed unexpectedly before it sent the call.' };
}
