import { z } from 'zod';
import { amount, amountText } from '../../../shared/amount.ts';
import { invalid } from '../../../shared/errors.ts';
import { boundedInteger, identifier } from '../../../shared/fields.ts';
import { API_NAMES, DEFAULT_BASE_URLS } from '../../../shared/model-calls.ts';
import { problemSchema } from '../../../shared/model-problems.ts';
import { chainNetworkName, type ChainNetwork, isPublic } from '../../../shared/networks.ts';
import { ok } from '../../../shared/reply.ts';
import { walletAccount } from '../../core/ledger/keys.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { passphraseNotSet } from '../../core/ledger/refusal.ts';
import { FIELD_NAME, MODEL_NAME } from '../../payments/models/format.ts';
import { overrideSchema, rateAt } from '../../payments/models/prices.ts';
import { endpointFor } from '../../payments/x402/endpoint.ts';
import { operationNeeding } from '../../platform/operations/operation.ts';
import { agentCalling } from '../access/ownership.ts';
import { assertMaySteer } from '../access/steering.ts';
import type { Meter } from './meter.ts';
import { openProblems, type ProblemParts } from './problems.ts';
import { findProvider, type Provider, providerNamed, providersIn } from './providers.ts';

const operation = operationNeeding<ProblemParts & { ledger: Ledger; models: Meter }>();

/** A million USDC for a million tokens. */
const MOST_RATE = 10n ** 12n;

const api = z.enum(API_NAMES);
const provider_id = identifier.describe('Its name in /models/PROVIDER_ID/');
const model = z.string().regex(MODEL_NAME, { error: 'must be the name of a model, as a request gives it' });
const oneProvider = z.strictObject({ provider_id });
const oneModel = oneProvider.extend({ model });

const rate = (what: string) =>
  amount
    .refine((atomic) => atomic <= MOST_RATE, { error: 'must be at most 1000000 USDC' })
    .describe(`For a million tokens ${what}`);

const extraFields = z
  .array(z.string().regex(FIELD_NAME, { error: 'must be the name of a field' }))
  .max(100)
  .describe('Request fields that Governor does not know, and that add nothing to the cost of a call');

const summaryView = z.object({ provider_id: z.string(), api, network: chainNetworkName });
const providerView = summaryView.extend({
  base_url: z.string(),
  has_key: z.boolean(),
  extra_fields: extraFields,
  prices: z.array(overrideSchema).describe('Those that you set. Rates are for a million tokens'),
  problems: z.array(problemSchema).describe('What has stopped a call, and still would'),
});

async function viewProvider(parts: ProblemParts, provider: Provider): Promise<z.input<typeof providerView>> {
  const { secrets_digest, ...shown } = provider;
  return { ...shown, has_key: secrets_digest !== null, problems: await openProblems(parts, provider) };
}

const shown = async (parts: ProblemParts, id: string) =>
  ok(await viewProvider(parts, providerNamed(await providersIn(parts.ledger), id)));

function baseUrlOf(typed: string, network: ChainNetwork): string {
  const { url, allowPrivate } = endpointFor(typed, 'POST', 'base_url');
  if (url.includes('?')) throw invalid('base_url must not have a query.');
  if (network === 'local' && !allowPrivate) {
    throw invalid(
      'A provider on local must be on loopback or a private address, as its calls count as play money. Give such a base_url, or add it on mainnet.',
    );
  }
  // SDKs are given a URL that ends in the version, which is also the start of each path that they send.
  return url.replace(/(\/v1(beta)?)?\/*$/, '');
}

export const modelOperations = [
  operation({
    name: 'add_provider',
    description:
      "Adds a model provider, whose API agents can then call at /models/PROVIDER_ID/. It needs no wallet, and no agent has it until it is granted. It replaces a provider of the same name, and keeps that one's prices and, unless you give others, its extra fields.",
    roles: ['operator'],
    effect: 'write',
    command: 'provider add <provider_id>',
    input: oneProvider.extend({
      api: api.optional().describe('The API that it speaks, if that is not its name'),
      network: chainNetworkName.default('mainnet').describe('Whose caps its calls count against'),
      base_url: z
        .string()
        .optional()
        .describe("What the provider's own paths follow, such as https://api.openai.com"),
      api_key: z
        .string()
        .trim()
        .regex(/^[!-~]{0,4096}$/, { error: 'must be a key, with no spaces' })
        .optional(),
      extra_fields: extraFields.optional(),
    }),
    output: providerView,
    async run(input, needs, call) {
      const { ledger, models } = needs;
      const { network, api_key } = input;
      const spoken = input.api ?? api.safeParse(input.provider_id).data;
      if (!spoken) throw invalid(`api must be given: ${API_NAMES.join(', ')}.`);
      const base_url = baseUrlOf(input.base_url ?? DEFAULT_BASE_URLS[spoken], network);
      if (!api_key && base_url === DEFAULT_BASE_URLS[spoken])
        throw invalid(`api_key is needed for ${base_url}.`);
      const hasVault = (await ledger.sealKey()) !== undefined;
      if (isPublic(network) && !hasVault) throw passphraseNotSet();
      await assertMaySteer(ledger, call);

      const provider = { provider_id: input.provider_id, api: spoken, network, base_url };
      const replaced = findProvider(await providersIn(ledger), input.provider_id);
      const secrets_digest = api_key ? await models.keys.save(provider, api_key, hasVault) : null;
      const extra_fields = input.extra_fields ?? replaced?.extra_fields ?? [];
      await ledger.record(
        { entries: [{ kind: 'PROVIDER_SET', data: { ...provider, extra_fields, secrets_digest } }] },
        call.seal,
      );
      await models.keys.drop(replaced?.secrets_digest ?? null);
      return shown(needs, input.provider_id);
    },
  }),

  operation({
    name: 'list_providers',
    description: 'Lists the model providers, with what their calls have cost on each network.',
    roles: ['operator'],
    effect: 'read',
    command: 'provider list',
    input: z.strictObject({}),
    output: z.object({
      providers: z.array(providerView),
      spending: z.array(
        z.object({ network: chainNetworkName, settled: amountText, held: amountText, calls: z.int() }),
      ),
    }),
    async run(_input, needs) {
      const providers = await providersIn(needs.ledger);
      const networks = [...new Set(providers.map(({ network }) => network))];
      const spending = networks.map(async (network) => {
        const { totals } = await needs.ledger.accountState(walletAccount(network));
        return {
          network,
          settled: `${totals.model_settled}`,
          held: `${totals.model_held}`,
          calls: totals.model_calls,
        };
      });
      return ok({
        providers: await Promise.all(providers.map((provider) => viewProvider(needs, provider))),
        spending: await Promise.all(spending),
      });
    },
  }),

  operation({
    name: 'remove_provider',
    description: 'Forgets a provider with its key and prices. Calls that are under way finish.',
    roles: ['operator'],
    effect: 'write',
    command: 'provider remove <provider_id>',
    input: oneProvider,
    output: z.object({ provider_id: z.string() }),
    async run(data, { ledger, models }) {
      const { secrets_digest } = providerNamed(await providersIn(ledger), data.provider_id);
      await ledger.record({ entries: [{ kind: 'PROVIDER_REMOVED', data }] });
      await models.keys.drop(secrets_digest);
      return ok(data);
    },
  }),

  operation({
    name: 'set_model_price',
    description:
      "Sets a model's price on the standard tier, in place of the built-in list's. It also covers that name with a date after it. A dollar counts as one USDC.",
    roles: ['operator'],
    effect: 'write',
    command: 'provider price <provider_id> <model>',
    input: oneModel.extend({
      input: rate('of input'),
      output: rate('of output, reasoning included'),
      cache_read: rate("read from the provider's cache; as input if left out").optional(),
      cache_write: rate(
        'written to that cache; as input if left out, or 1.25 times that for anthropic',
      ).optional(),
      max_output_tokens: boundedInteger(16, 10_000_000)
        .optional()
        .describe('The limit for a request that gives none'),
      context_window: boundedInteger(1, 100_000_000)
        .optional()
        .describe('The tokens held for a request with a file or stored turns'),
    }),
    output: providerView,
    async run(
      { input, output, cache_read, cache_write, max_output_tokens, context_window, ...named },
      needs,
      { seal },
    ) {
      const data = {
        ...named,
        input: input.toString(),
        output: output.toString(),
        cache_read: cache_read?.toString() ?? null,
        cache_write: cache_write?.toString() ?? null,
        max_output_tokens: max_output_tokens ?? null,
        context_window: context_window ?? null,
      };
      await needs.ledger.record({ entries: [{ kind: 'MODEL_PRICE_SET', data }] }, seal);
      return shown(needs, named.provider_id);
    },
  }),

  operation({
    name: 'remove_model_price',
    description: "Takes back a price that you set. The built-in list's applies again, if it has one.",
    roles: ['operator'],
    effect: 'write',
    command: 'provider remove-price <provider_id> <model>',
    input: oneModel,
    output: providerView,
    async run(data, needs, { seal }) {
      const { prices } = providerNamed(await providersIn(needs.ledger), data.provider_id);
      if (!prices.some((price) => price.model === data.model))
        throw invalid(`You have set no price for ${data.model}.`);
      await needs.ledger.record({ entries: [{ kind: 'MODEL_PRICE_REMOVED', data }] }, seal);
      return shown(needs, data.provider_id);
    },
  }),

  operation({
    name: 'get_model_price',
    description: "Gives a model's rates for a million tokens, on the standard tier and with a short prompt.",
    roles: ['operator'],
    effect: 'read',
    command: 'provider show-price <provider_id> <model>',
    input: oneModel,
    output: z.object({
      price: z
        .object({ input: amountText, output: amountText, cache_read: amountText, cache_write: amountText })
        .nullable()
        .describe('Null if it has none, and so is refused'),
    }),
    async run(named, { ledger, models }) {
      const provider = providerNamed(await providersIn(ledger), named.provider_id);
      const rates = (await models.prices()).priceOf(provider, named.model, null)?.rates;
      if (!rates) return ok({ price: null });
      const of = (kind: keyof typeof rates) => rateAt(rates[kind], 0).toString();
      return ok({
        price: {
          input: of('input'),
          output: of('output'),
          cache_read: of('cache_read'),
          cache_write: of('cache_write'),
        },
      });
    },
  }),

  operation({
    name: 'dismiss_provider_problem',
    description: "Takes one of a provider's problems out of Needs you, until it stops another call.",
    roles: ['operator'],
    effect: 'write',
    command: 'provider dismiss <provider_id> <code> [about]',
    input: oneProvider.extend({ code: problemSchema.shape.code, about: z.string().max(200).default('') }),
    output: providerView,
    async run(data, needs) {
      await needs.ledger.record({ entries: [{ kind: 'PROVIDER_PROBLEM_DISMISSED', data }] });
      return shown(needs, data.provider_id);
    },
  }),

  operation({
    name: 'get_model_access',
    description:
      'Lists the model providers that you may call at /models/PROVIDER_ID/, and the most that you can give a child.',
    roles: ['agent'],
    effect: 'read',
    forHost: true,
    input: z.strictObject({}),
    output: z.object({ providers: z.array(summaryView), spendable: amountText }),
    async run(_input, { ledger }, call) {
      const { providers: granted, networks, spending } = await ledger.agentState(agentCalling(call) ?? '');
      const providers = (await providersIn(ledger))
        .filter((one) => granted.includes(one.provider_id) && networks.includes(one.network))
        .map((one) => summaryView.parse(one));
      const counted = spending.filter(({ network }) => isPublic(network) || !networks.some(isPublic));
      const [least] = counted.map(({ spendable }) => spendable).sort((a, b) => (a < b ? -1 : 1));
      return ok({ providers, spendable: `${least ?? 0n}` });
    },
  }),
];
