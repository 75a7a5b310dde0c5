// The providers that the operator has added, with their prices, and what has stopped an agent from using one.
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { GovernorError } from '../../../shared/errors.ts';
import { API_NAMES, modelCallOf } from '../../../shared/model-calls.ts';
import { type Problem, problemSchema } from '../../../shared/model-problems.ts';
import { chainNetworkName } from '../../../shared/networks.ts';
import type { Change } from '../../core/ledger/changes.ts';
import { NOBODY } from '../../core/ledger/journal.ts';
import { type EntryOf, type Projection, stateIn } from '../../core/ledger/projection.ts';
import type { Queries } from '../../core/ledger/queries.ts';
import { type Override, overrideSchema, undated } from '../../payments/models/prices.ts';

const MOST_PROVIDERS = 50;
const MOST_PRICES = 500;
/** For each provider. A newer one takes the place of the oldest. */
const MOST_PROBLEMS = 20;

const provider_id = z.string();

const setupSchema = z.object({
  provider_id,
  api: z.enum(API_NAMES),
  network: chainNetworkName,
  base_url: z.string(),
  /** Request fields that Governor does not know, and passes on all the same. */
  extra_fields: z.array(z.string()),
  /** Its key is kept elsewhere, under this salted digest. */
  secrets_digest: z.string().nullable(),
});

export interface Provider extends z.output<typeof setupSchema> {
  prices: Override[];
  problems: Problem[];
}

/** In the order in which they were added. */
type Providers = readonly Provider[];

const entries = {
  PROVIDER_SET: setupSchema,
  PROVIDER_REMOVED: z.object({ provider_id }),
  MODEL_PRICE_SET: overrideSchema.extend({ provider_id }),
  MODEL_PRICE_REMOVED: z.object({ provider_id, model: z.string() }),
  PROVIDER_PROBLEM: problemSchema.extend({ provider_id }),
  PROVIDER_PROBLEM_DISMISSED: problemSchema.extend({ provider_id }),
};
type Entry = EntryOf<typeof entries>;

export async function providersIn(queries: Queries): Promise<Providers> {
  return stateIn(providerProjection, (await queries.projectionStates('global')).states);
}

export const findProvider = (providers: Providers, id: string) =>
  providers.find((one) => one.provider_id === id);

export function providerNamed(providers: Providers, id: string): Provider {
  const provider = findProvider(providers, id);
  if (provider) return provider;
  throw new GovernorError(
    'UNKNOWN_PROVIDER',
    `There is no provider "${id}". The operator can add one on the Models page, or with: governor provider add`,
  );
}

export const hasProblem = ({ problems }: Provider, { code, about }: Problem) =>
  problems.some((one) => one.code === code && one.about === about);

const without = ({ problems }: Provider, { code, about }: Problem) =>
  problems.filter((one) => one.code !== code || one.about !== about);

function atMost<Item>(items: Item[], most: number, what: string): Item[] {
  if (items.length <= most) return items;
  throw new GovernorError('LIMIT_REACHED', `There may be ${most} ${what} at most. Remove one first.`);
}

function changed(provider: Provider, { kind, data }: Entry): Provider {
  const others = (model: string) => provider.prices.filter((price) => price.model !== model);
  switch (kind) {
    case 'MODEL_PRICE_SET':
      return {
        ...provider,
        prices: atMost(
          [...others(data.model), overrideSchema.parse(data)],
          MOST_PRICES,
          'prices for a provider',
        ),
        problems: provider.problems.filter(
          ({ code, about }) => code !== 'MODEL_NOT_PRICED' || ![about, undated(about)].includes(data.model),
        ),
      };
    case 'MODEL_PRICE_REMOVED':
      return { ...provider, prices: others(data.model) };
    case 'PROVIDER_PROBLEM':
      if (hasProblem(provider, data)) return provider;
      return {
        ...provider,
        problems: [...provider.problems, problemSchema.parse(data)].slice(-MOST_PROBLEMS),
      };
    case 'PROVIDER_PROBLEM_DISMISSED':
      return hasProblem(provider, data) ? { ...provider, problems: without(provider, data) } : provider;
    case 'PROVIDER_SET':
      return {
        ...provider,
        ...data,
        problems: without(provider, { code: 'PROVIDER_KEY_REJECTED', about: '' }),
      };
    case 'PROVIDER_REMOVED':
      return provider;
  }
}

const isOwn = (change: { kind: string }): change is Entry => Object.hasOwn(entries, change.kind);

/** A call that cost more than its hold is a problem from the commit that settles it. */
function excessIn(providers: Providers, { kind, data }: Change): Entry | null {
  const call = kind === 'SETTLED' && data.code === 'MODEL_OVER_HOLD' && modelCallOf(data);
  if (!call || !findProvider(providers, call.provider_id)) return null;
  return {
    kind: 'PROVIDER_PROBLEM',
    data: { provider_id: call.provider_id, code: 'MODEL_OVER_HOLD', about: call.model },
  };
}

export const providerProjection: Projection<Providers, Entry> = {
  name: 'providers',
  scope: 'global',
  entries,
  follows: ['SETTLED'],
  initial: [],

  reduce(providers, entry) {
    const change = isOwn(entry) ? entry : excessIn(providers, entry);
    if (!change) return providers;
    const { kind, data } = change;
    if (kind === 'PROVIDER_SET' && !findProvider(providers, data.provider_id))
      return atMost([...providers, { ...data, prices: [], problems: [] }], MOST_PROVIDERS, 'providers');
    const before = providerNamed(providers, data.provider_id);
    if (kind === 'PROVIDER_REMOVED') return providers.filter((one) => one !== before);
    const after = changed(before, change);
    return after === before ? providers : providers.with(providers.indexOf(before), after);
  },

  /** A lower price lets more be bought, and so may the list's price once the operator's is gone. */
  loosens: (_providers, { kind }) =>
    ['PROVIDER_SET', 'MODEL_PRICE_SET', 'MODEL_PRICE_REMOVED'].includes(kind),

  *tighten(providers, bound) {
    for (const provider of providers) {
      const { provider_id: id, api, network, base_url } = provider;
      const other = findProvider(bound, id);
      const step = (change: Entry, sentence: string) => ({ change, subject: NOBODY, sentence });
      if (other?.api !== api || other.network !== network || other.base_url !== base_url) {
        yield step({ kind: 'PROVIDER_REMOVED', data: { provider_id: id } }, `The provider ${id} is removed.`);
        continue;
      }
      const extra_fields = provider.extra_fields.filter((field) => other.extra_fields.includes(field));
      if (extra_fields.length < provider.extra_fields.length) {
        const data = { ...setupSchema.parse(provider), extra_fields };
        yield step({ kind: 'PROVIDER_SET', data }, `The provider ${id} has fewer extra fields.`);
      }
      for (const price of provider.prices) {
        const dearer = dearerOf(
          price,
          other.prices.find(({ model }) => model === price.model),
        );
        if (isDeepStrictEqual(dearer, price)) continue;
        yield step(
          { kind: 'MODEL_PRICE_SET', data: { ...dearer, provider_id: id } },
          `${price.model} of ${id} has a higher price.`,
        );
      }
    }
  },
};

/** A price that only one side has is kept, as it may be the correction of one in the list that is too low. */
function dearerOf(one: Override, other = one): Override {
  const higher = (a: string, b: string) => (BigInt(a) >= BigInt(b) ? a : b);
  // Without a rate for the cache, that of input counts.
  const optional = (a: string | null, b: string | null) => (a === null || b === null ? null : higher(a, b));
  return {
    ...one,
    input: higher(one.input, other.input),
    output: higher(one.output, other.output),
    cache_read: optional(one.cache_read, other.cache_read),
    cache_write: optional(one.cache_write, other.cache_write),
  };
}
