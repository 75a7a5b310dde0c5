// One model call, from its request to its cost.
//
//   find the route → read the request → price it
//   → COMMIT the hold, and with it the output limit
//   → forward the request → pass the reply on, and read its usage
//   → COMMIT the cost
//
// After the first commit, only the provider's usage or its refusal makes a call cost less than its hold.
import type { IncomingHttpHeaders } from 'node:http';
import { GovernorError, hasCode, isStorageFailure, shuttingDown } from '../../../shared/errors.ts';
import type { Problem } from '../../../shared/model-problems.ts';
import { type ChainNetwork, isPublic } from '../../../shared/networks.ts';
import type { TrustedRead } from '../../core/gate/catalogue.ts';
import { createOutcomeBatcher } from '../../core/gate/outcome-batcher.ts';
import { type Refusal, refusalError } from '../../core/ledger/refusal.ts';
import { APIS, routeOf } from '../../payments/models/apis.ts';
import { outcomeOf, outcomeWithoutUsage } from '../../payments/models/bound.ts';
import { type Context, FIELD_NAME, type Format, UnknownField } from '../../payments/models/format.ts';
import { loadPrices, type Prices } from '../../payments/models/prices.ts';
import {
  type Destination,
  type Ending,
  type Forwarding,
  type Recipient,
  relay,
} from '../../payments/models/relay.ts';
import { type PricedRequest, priceRequest } from '../../payments/models/request.ts';
import { createConnections } from '../../platform/http/client.ts';
import { newId } from '../../platform/ids.ts';
import { systemClock } from '../../platform/timing/clock.ts';
import { waitAtMost } from '../../platform/timing/waiting.ts';
import type { SecretsParts } from '../gateway/secrets.ts';
import { type AdmissionParts, createAdmission, type Held } from './admission.ts';
import { createOpenHolds, type OpenHoldParts } from './open-holds.ts';
import { createProviderKeys } from './provider-keys.ts';
import { findProvider, hasProblem, type Provider, providerNamed, providersIn } from './providers.ts';

export interface MeterParts extends AdmissionParts, SecretsParts, OpenHoldParts {
  trusted: TrustedRead;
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

/** A call whose provider and route are known. */
interface Routed {
  asked: MeteredCall;
  provider: Provider;
  destination: Destination;
  recipient: Recipient;
}

/** A call that is cut off costs its whole hold, so those under way get this long to finish when Governor stops. */
const CLOSING_MS = 20_000;

export type Meter = ReturnType<typeof createMeter>;

export function createMeter(parts: MeterParts) {
  const { ledger, trusted, keyring, presence, now, onUnfinished } = parts;
  const keys = createProviderKeys(parts);
  const holds = createOpenHolds(parts);
  const admit = createAdmission(parts);
  const connections = createConnections();
  const batched = createOutcomeBatcher(systemClock);
  const calls = new Set<Promise<void>>();
  const stops = new Set<() => void>();
  let loadedPrices: Promise<Prices> | undefined;
  let isClosing = false;

  /** The list is large, so it is loaded on first use. */
  const prices = () => (loadedPrices ??= loadPrices(now));

  async function call(asked: MeteredCall, recipient: Recipient): Promise<void> {
    const { agentId, providerId, method, headers } = asked;
    const stored = providerNamed(await providersIn(ledger), providerId);
    const provider = isPublic(stored.network)
      ? providerNamed(await providersIn(trusted(stored.network)), providerId)
      : stored;
    // Any other refusal is met in the agent's session, and recorded there.
    const refusal = await ledger.refusalOfProvider(agentId, providerId, provider.network);
    if (refusal?.code === 'PROVIDER_NOT_GRANTED') {
      await report(provider, { code: 'PROVIDER_NOT_GRANTED', about: agentId });
      throw refusalError(refusal);
    }

    const { target, format, named } = routeOf(provider.api, method, asked.path);
    const text = await keyOf(provider);
    const key = text === null ? null : { text, headers: APIS[provider.api].keyHeaders(text) };
    const routed = {
      asked,
      provider,
      recipient,
      destination: { url: provider.base_url + target, method, headers, key },
    };
    const context = {
      ...named,
      betas: headers['anthropic-beta']?.toString(),
      extraFields: provider.extra_fields,
    };
    const { status } = format
      ? await purchase(routed, format, await read(provider, { format, context }, asked.body))
      : await callForFree(routed);
    if (status === 401) await report(provider, { code: 'PROVIDER_KEY_REJECTED', about: '' });
  }

  async function read(provider: Provider, as: { format: Format; context: Context }, body: Buffer) {
    try {
      return priceRequest(await prices(), provider, as, body);
    } catch (error) {
      if (error instanceof UnknownField && FIELD_NAME.test(error.field))
        await report(provider, { code: 'MODEL_FIELD_UNKNOWN', about: error.field });
      throw error;
    }
  }

  async function purchase(routed: Routed, format: Format, priced: PricedRequest): Promise<Ending> {
    const { provider, destination, recipient } = routed;
    const { request, bound } = priced;
    if ('code' in bound && bound.code === 'MODEL_NOT_PRICED')
      await report(provider, { code: 'MODEL_NOT_PRICED', about: request.model });

    const attemptId = newId(now());
    holds.underWay.add(attemptId);
    try {
      const { purchase: held, limit } = await hold(routed, priced, attemptId);
      const replyHeaders = {
        'governor-attempt': held.id,
        ...(priced.isLowered(limit) && { 'governor-output-limit': `${limit}` }),
      };
      const forwarding = {
        ...destination,
        body: priced.bodyWith(limit),
        metered: { format, request },
        replyHeaders,
      };
      const ending = await batched(() => forward(forwarding, recipient));
      const outcome = ending.report
        ? outcomeOf(await prices(), provider, request, ending.report)
        : outcomeWithoutUsage(ending);
      // The reply has been paid for, so it is delivered even if its cost cannot be stored yet.
      const ended = await holds.end(held.id, outcome);
      if ('wanted' in bound && limit < bound.wanted && (ending.report?.tokens.output ?? 0) >= limit)
        await report(provider, { code: 'MODEL_REPLY_CUT', about: held.agent_id });
      return deliver(ending, ended?.status === 'SETTLED' ? { 'governor-cost': `${ended.amount}` } : {});
    } catch (error) {
      // A commit that reports failure may have landed all the same.
      if (isStorageFailure(error) || !(error instanceof GovernorError)) onUnfinished();
      throw error;
    } finally {
      holds.underWay.delete(attemptId);
    }
  }

  /** The first commit, and the last look before the call is sent. */
  async function hold(
    { asked, provider, recipient }: Routed,
    { request, bound }: PricedRequest,
    attemptId: string,
  ): Promise<Held> {
    function assertWanted(): void {
      if (isClosing) throw shuttingDown();
      if (recipient.isGone())
        throw new GovernorError('MODEL_CALL_CANCELLED', 'Its caller left before it was sent.');
    }
    const { agentId, providerId } = asked;
    const { network } = provider;
    const [sessionId, holder] = await Promise.all([asked.sessionOn(network), presence.announce()]);
    const held = await admit(
      { attemptId, sessionId, agentId, providerId, network, model: request.model, bound, holder },
      assertWanted,
    );
    try {
      await checkAgain(held, provider);
      assertWanted();
      return held;
    } catch (error) {
      await holds.end(held.purchase.id, { state: 'unbilled', ...refusalFrom(error) });
      throw error;
    }
  }

  /** The call may have waited. And where the money is real, its hold must stand in the verified replica too. */
  async function checkAgain({ purchase: { id }, ruling }: Held, provider: Provider): Promise<void> {
    const { provider_id, network, secrets_digest, base_url } = provider;
    const current = providerNamed(await providersIn(ledger), provider_id);
    if (current.secrets_digest !== secrets_digest || current.base_url !== base_url)
      throw new GovernorError(
        'PROVIDER_UNAVAILABLE',
        'The provider was replaced while the call waited. Send it again.',
      );
    if (!isPublic(network)) return;
    const { refusal, keys: state } = await trusted(network).checkModelCall(id, provider_id, ruling);
    if (refusal) throw refusalError(refusal);
    keyring.obeyLock(state);
    await keyOf(provider);
  }

  async function callForFree({ asked, provider, destination, recipient }: Routed): Promise<Ending> {
    const { provider_id, network } = provider;
    const queries = trusted(network);
    const refusal =
      (await queries.freezeRefusal()) ??
      (await queries.refusalOfProvider(asked.agentId, provider_id, network));
    if (refusal) throw refusalError(refusal);
    const body = asked.method === 'GET' ? null : asked.body;
    return deliver(await forward({ ...destination, body, metered: null, replyHeaders: {} }, recipient), {});
  }

  function forward(forwarding: Forwarding, recipient: Recipient): Promise<Ending> {
    const { ended, stop } = relay(connections, forwarding, recipient);
    stops.add(stop);
    return ended.finally(() => stops.delete(stop));
  }

  const keyOf = (provider: Provider) =>
    keys.keyOf(provider).catch(async (error: unknown) => {
      for (const code of ['VAULT_LOCKED', 'PROVIDER_KEY_REJECTED'] as const)
        if (hasCode(error, code)) await report(provider, { code, about: '' });
      throw error;
    });

  /** Puts it under Needs you. A failure to do so must not hide the refusal itself. */
  async function report(provider: Provider, problem: Problem): Promise<void> {
    if (hasProblem(provider, problem)) return;
    const data = { provider_id: provider.provider_id, ...problem };
    await ledger.record({ entries: [{ kind: 'PROVIDER_PROBLEM', data }] }).catch(() => {});
  }

  return {
    /** Ends once the call's cost is in the ledger. It throws only if the recipient has been given nothing. */
    async call(asked: MeteredCall, recipient: Recipient): Promise<void> {
      if (isClosing) throw shuttingDown();
      const work = call(asked, recipient);
      calls.add(work);
      try {
        await work;
      } finally {
        calls.delete(work);
      }
    },
    apiOf: async (providerId: string) => findProvider(await providersIn(ledger), providerId)?.api,
    prices,
    keys,
    endAbandoned: holds.endAbandoned,
    async close(): Promise<void> {
      isClosing = true;
      await waitAtMost(CLOSING_MS, Promise.allSettled(calls));
      for (const stop of stops) stop();
      await Promise.allSettled(calls);
    },
  };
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
