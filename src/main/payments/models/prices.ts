// What a model costs. The list's rates are floats, so each is turned into an integer once, and a cost is rounded up once.
import type { ModelPrice as ListedRates, Provider as PriceList } from '@pydantic/genai-prices';
import { z } from 'zod';
import { amountText } from '../../../shared/amount.ts';
import type { ApiName } from '../../../shared/model-calls.ts';
import { promptTokensIn, type Tokens } from './format.ts';

/** The operator's price for a model on the standard tier. Rates are atomic USDC for a million tokens. */
export const overrideSchema = z.object({
  model: z.string(),
  input: amountText,
  output: amountText,
  cache_read: amountText.nullable(),
  cache_write: amountText.nullable(),
  max_output_tokens: z.int().nullable(),
  context_window: z.int().nullable(),
});
export type Override = z.output<typeof overrideSchema>;

export interface PriceSource {
  api: ApiName;
  base_url: string;
  prices: readonly Override[];
}

/** For a million tokens. The last step whose start the prompt passes sets the rate of the whole call. */
type Rate = readonly (readonly [start: number, rate: bigint])[];

export interface Price {
  rates: Record<keyof Tokens, Rate>;
  /** False for a model that has no rate for output, such as one for embeddings. */
  generates: boolean;
  contextWindow: number | null;
  maxOutputTokens: number | null;
  /** Its provider has other tiers at other prices. */
  hasTiers: boolean;
}

export const MILLION = 1_000_000n;

const OWN_LIST: Record<ApiName, string> = { openai: 'openai', anthropic: 'anthropic', gemini: 'google' };

/** A model with any other rate is billed for something that is not counted here. Searches are refused with their tools. */
const UNDERSTOOD =
  /^((input|output|cache_read|cache_write|cache_write_1h|input_audio|cache_audio_read)_mtok|\w+_searches_kcount)$/;

/** These search by themselves, for a fee. The list gives them the price of their plain model. */
const SEARCHING = /search|:online/i;

/** The list has no output limits. One that is too low only shortens a reply, since the limit is written into the request. */
const OUTPUT_LIMITS: [RegExp, number][] = [
  [/^(gpt-4o|chatgpt|gpt-.*-chat)/, 16_384],
  [/^gpt-4\.1/, 32_768],
  [/^gpt-[34]/, 4_096],
  [/^gpt-\d/, 128_000],
  [/^o\d(?!-mini|-preview)/, 100_000],
  [/^gemini-(1|2\.0)/, 8_192],
  [/^gemini-/, 65_536],
];

/** Anthropic's surcharge for running in the United States only, in hundredths. */
const US_ONLY = 110n;

const MOST_CACHED = 1_000;

export const undated = (model: string) => model.replace(/-(\d{8}|\d{4}-\d\d-\d\d)$/, '');

export const divideUp = (amount: bigint, by: bigint) => (amount + by - 1n) / by;

/** Nine decimals keep every rate that was meant, and drop a float's error. */
const atomicOf = (dollars: number) => divideUp(BigInt(dollars.toFixed(9).replace('.', '')), 1_000n);

function listedRate(rate: ListedRates[string]): Rate | undefined {
  if (typeof rate !== 'object') return rate === undefined ? undefined : [[0, atomicOf(rate)]];
  return [
    [0, atomicOf(rate.base)],
    ...rate.tiers.map(({ start, price }) => [start, atomicOf(price)] as const),
  ];
}

const scaled = (rate: Rate, hundredths: bigint): Rate =>
  rate.map(([start, amount]) => [start, divideUp(amount * hundredths, 100n)]);

/** A rate that is left out is that of plain input, except that Anthropic always charges more to write a cache. */
function withDefaults(api: ApiName, input: Rate, given: Partial<Price['rates']>): Price['rates'] {
  const cache_write = given.cache_write ?? (api === 'anthropic' ? scaled(input, 125n) : input);
  const doubled = scaled(input, 200n);
  return {
    input,
    output: given.output ?? [],
    cache_read: given.cache_read ?? input,
    cache_write,
    cache_write_hour:
      given.cache_write_hour ?? (rateAt(cache_write, 0) > rateAt(doubled, 0) ? cache_write : doubled),
    audio: given.audio ?? input,
    cached_audio: given.cached_audio ?? given.audio ?? given.cache_read ?? input,
  };
}

export const rateAt = (rate: Rate, promptTokens: number) =>
  rate.findLast(([start]) => start === 0 || promptTokens > start)?.[1] ?? 0n;

export function costOf({ rates }: Price, tokens: Tokens): bigint {
  const promptTokens = promptTokensIn(tokens);
  let cost = 0n;
  let kind: keyof Tokens;
  for (kind in tokens) if (tokens[kind] > 0) cost += BigInt(tokens[kind]) * rateAt(rates[kind], promptTokens);
  return divideUp(cost, MILLION);
}

export type Prices = Awaited<ReturnType<typeof loadPrices>>;

/** The list is the one in the package. Nothing is fetched. */
export async function loadPrices(now: () => number) {
  const { calcPrice, findProvider } = await import('@pydantic/genai-prices');
  const cache = new Map<string, Price | null>();

  const listOf = ({ api, base_url }: PriceSource): PriceList | undefined =>
    findProvider({ providerApiUrl: `${base_url}/` }) ?? findProvider({ providerId: OWN_LIST[api] });

  function lookUp(source: PriceSource, model: string, tier: string | null): Price | null {
    const timestamp = new Date(now());
    const priceContext = tier === null ? undefined : { service_tier: tier };
    const found = calcPrice({}, model, { providerId: listOf(source)?.id, timestamp, priceContext });
    if (!found || SEARCHING.test(model)) return null;
    const { model_price: rates, model: info } = found;
    const tiers = (info.price_variants ?? []).flatMap(({ when, constraint }) =>
      constraint?.type === 'start_date' && timestamp < new Date(constraint.start_date)
        ? []
        : (when.service_tier ?? []),
    );
    const input = listedRate(rates.input_mtok);
    // The list gives a tier that it does not know the standard price.
    if (!input || (tier !== null && !tiers.includes(tier))) return null;
    if (!Object.keys(rates).every((name) => UNDERSTOOD.test(name))) return null;
    return {
      rates: withDefaults(source.api, input, {
        output: listedRate(rates.output_mtok),
        cache_read: listedRate(rates.cache_read_mtok),
        cache_write: listedRate(rates.cache_write_mtok),
        cache_write_hour: listedRate(rates.cache_write_1h_mtok),
        audio: listedRate(rates.input_audio_mtok),
        cached_audio: listedRate(rates.cache_audio_read_mtok),
      }),
      generates: rates.output_mtok !== undefined,
      contextWindow: info.context_window ?? null,
      maxOutputTokens: usualOutputLimit(model),
      hasTiers: tiers.length > 0,
    };
  }

  /** Some prices change with the hour, so an answer is kept for a minute. */
  function listed(source: PriceSource, model: string, tier: string | null): Price | null {
    const key = `${Math.floor(now() / 60_000)} ${source.api} ${source.base_url} ${model} ${tier}`;
    if (cache.size > MOST_CACHED) cache.clear();
    if (!cache.has(key)) cache.set(key, lookUp(source, model, tier));
    return cache.get(key) ?? null;
  }

  /** Null if neither the operator nor the list has a price for this model on this tier. */
  function priceOf(source: PriceSource, model: string, tier: string | null): Price | null {
    if (tier === 'us' && source.api === 'anthropic') {
      const standard = priceOf(source, model, null);
      return standard && withSurcharge(standard, US_ONLY);
    }
    const named = (name: string) => source.prices.find((price) => price.model === name);
    const own = tier === null && (named(model) ?? named(undated(model)));
    const fromList = listed(source, model, tier);
    if (!own) return fromList;

    const flat = (rate: string | null): Rate | undefined => (rate === null ? undefined : [[0, BigInt(rate)]]);
    return {
      rates: withDefaults(source.api, [[0, BigInt(own.input)]], {
        output: flat(own.output),
        cache_read: flat(own.cache_read),
        cache_write: flat(own.cache_write),
      }),
      generates: true,
      contextWindow: own.context_window ?? fromList?.contextWindow ?? null,
      maxOutputTokens: own.max_output_tokens ?? usualOutputLimit(model),
      hasTiers: fromList?.hasTiers ?? (source.api === 'openai' && /^(gpt-(?!oss)|o\d)/.test(model)),
    };
  }

  return { priceOf };
}

const usualOutputLimit = (model: string) => OUTPUT_LIMITS.find(([names]) => names.test(model))?.[1] ?? null;

function withSurcharge(price: Price, hundredths: bigint): Price {
  const rates = { ...price.rates };
  let kind: keyof Tokens;
  for (kind in rates) rates[kind] = scaled(rates[kind], hundredths);
  return { ...price, rates };
}
