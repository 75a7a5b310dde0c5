// Governor's own calls to Gemini. With a provider they are purchases like any agent's. On a bare key they are only priced.
import { BUILT_IN_AGENTS } from '../../../shared/built-in-agents.ts';
import { hasCode } from '../../../shared/errors.ts';
import { DEFAULT_BASE_URLS } from '../../../shared/model-calls.ts';
import { providerFor } from '../../../shared/model-clients.ts';
import type { ChainNetwork } from '../../../shared/networks.ts';
import { aboutAgent } from '../../core/ledger/journal.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { MODELS_RUNNER } from '../../core/ledger/model-inputs.ts';
import { outcomeOf } from '../../payments/models/bound.ts';
import type { Json } from '../../payments/models/format.ts';
import { generateContent } from '../../payments/models/gemini.ts';
import type { PriceSource } from '../../payments/models/prices.ts';
import type { Recipient } from '../../payments/models/relay.ts';
import { digestOf } from '../../platform/digest.ts';
import type { Meter } from './meter.ts';
import { type Provider, providersIn } from './providers.ts';

/** Whose caps a call counts against. */
export interface Payer {
  agentId: string;
  /** The session that it is made for, if there is one. */
  sessionId?: string | null;
}

export interface Metering {
  /** Null on a bare key. */
  provider: { id: string; baseUrl: string; fetch: typeof fetch } | null;
  /** What a reply has cost by this chunk of it. Null if that is not known. */
  costOf(model: string, chunk: Json): Promise<bigint | null>;
  /** Told of each whole reply that has a cost. */
  onMeasured(tokens: number, cost: string): void;
}

const GOOGLE: PriceSource = { api: 'gemini', base_url: DEFAULT_BASE_URLS.gemini, prices: [] };

export function createOwnCalls(ledger: Ledger, meter: Meter, now: () => number) {
  /** One that the agent may use comes first. If it may use none, its call is refused with the cure. */
  async function providerOf({ agentId }: Payer): Promise<Provider | undefined> {
    const all = (await providersIn(ledger)).filter(({ api }) => api === 'gemini');
    if (all.length === 0 || BUILT_IN_AGENTS.includes(agentId)) return providerFor('gemini', all);
    const { providers } = await ledger.grantInForce(agentId);
    return (
      providerFor(
        'gemini',
        all.filter(({ provider_id }) => providers.includes(provider_id)),
      ) ?? all[0]
    );
  }

  /**
   * The payer's own session, if that is on the provider's network. Play and real money never mix, so otherwise its
   * model calls have a session beside it. Calls that are made for no session share one for each day.
   */
  async function sessionOf({ agentId, sessionId }: Payer, network: ChainNetwork): Promise<string> {
    const own = sessionId ? await ledger.findSession(sessionId) : undefined;
    if (own?.network === network && own.status === 'OPEN') return own.id;
    const { token_digest } = await ledger.agent(agentId);
    const purpose = own ? `session ${own.id}` : new Date(now()).toISOString().slice(0, 10);
    const id = `models-${digestOf(`${token_digest} ${agentId} ${network} ${purpose}`).slice(0, 12)}`;
    if ((await ledger.findSession(id)) === undefined) {
      const task = `Governor's own model calls for ${purpose}`;
      await ledger
        .startSession({ id, agent_id: agentId, network, task, runner: MODELS_RUNNER, limits: {} })
        .catch((error: unknown) => {
          if (!hasCode(error, 'SESSION_EXISTS')) throw error;
        });
    }
    return id;
  }

  /** A refusal is thrown as it is. */
  const fetchThrough =
    ({ provider_id: providerId, base_url }: Provider, payer: Payer): typeof fetch =>
    async (target, init) => {
      const { agentId } = payer;
      if (BUILT_IN_AGENTS.includes(agentId)) await ledger.ensureAgent({ name: agentId, network: 'local' });
      const request = new Request(target, init);
      const asked = {
        providerId,
        agentId,
        sessionOn: (network: ChainNetwork) => sessionOf(payer, network),
        method: request.method,
        path: request.url.slice(base_url.length),
        headers: Object.fromEntries(request.headers),
        body: Buffer.from(await request.arrayBuffer()),
      };
      return new Promise((resolve, reject) => {
        meter.call(asked, asResponse(resolve, init?.signal)).catch(reject);
      });
    };

  return async function meteringFor(
    payer: Payer,
    { mayUseProvider }: { mayUseProvider: boolean },
  ): Promise<Metering> {
    const provider = mayUseProvider ? await providerOf(payer) : undefined;
    return {
      provider: provider
        ? { id: provider.provider_id, baseUrl: provider.base_url, fetch: fetchThrough(provider, payer) }
        : null,
      async costOf(model, chunk) {
        const report = generateContent.readUsage(chunk, null);
        const outcome = report && outcomeOf(await meter.prices(), provider ?? GOOGLE, { model }, report);
        return outcome?.state === 'reported' ? outcome.amount : null;
      },
      onMeasured(tokens, cost) {
        // A purchase is measured as it settles.
        if (provider) return;
        const subject = aboutAgent(payer.agentId);
        ledger
          .record({ entries: [{ kind: 'MODEL_CALL_MEASURED', data: { tokens, cost } }], subject })
          .catch(() => {});
      },
    };
  };
}

export type OwnCalls = ReturnType<typeof createOwnCalls>;

/** As with `fetch`, the signal breaks off the reply. The call itself goes on to its usage. */
function asResponse(give: (response: Response) => void, signal: AbortSignal | null | undefined): Recipient {
  let body: ReadableStreamDefaultController<Uint8Array> | undefined;
  const stream = new ReadableStream<Uint8Array>({
    start: (controller) => void (body = controller),
    cancel: () => (body = undefined),
  });
  function end(error?: unknown): void {
    signal?.removeEventListener('abort', onAbort);
    if (error === undefined) body?.close();
    else body?.error(error);
    body = undefined;
  }
  const onAbort = () => end(signal?.reason);
  signal?.addEventListener('abort', onAbort);
  return {
    head: (status, headers) =>
      give(new Response([204, 205, 304].includes(status) ? null : stream, { status, headers })),
    write: (chunk) => (body?.enqueue(chunk), true),
    end(last) {
      if (last?.length) body?.enqueue(last);
      end(last ? undefined : new TypeError('terminated', { cause: new Error('the reply broke off') }));
    },
    isGone: () => body === undefined || signal?.aborted === true,
  };
}
