// Reads and prices a request's body. All that can be wrong with one is found here, before anything is held.
import { invalid } from '../../../shared/errors.ts';
import { isObject, parseExact } from '../../../shared/json.ts';
import type { CostBound } from '../../core/ledger/model-inputs.ts';
import type { Refusal } from '../../core/ledger/refusal.ts';
import { boundOf, unpriced } from './bound.ts';
import type { Context, Format, Json, ModelRequest } from './format.ts';
import type { Prices, PriceSource } from './prices.ts';

export interface PricedRequest {
  request: ModelRequest;
  bound: CostBound | Refusal;
  /** It is written anew, so that the provider reads what was checked even if a key was repeated. */
  bodyWith(limit: number): string;
  /** Whether this limit allows less than the provider would have. */
  isLowered(limit: number): boolean;
}

const UTF8 = new TextDecoder('utf-8', { fatal: true });

function jsonIn(body: Buffer): Json {
  let json: unknown;
  try {
    json = parseExact(UTF8.decode(body));
  } catch {
    json = null;
  }
  if (isObject(json) && !Array.isArray(json)) return json;
  throw invalid('The body must be a JSON object in UTF-8, and not compressed.');
}

export function priceRequest(
  prices: Prices,
  provider: PriceSource & { provider_id: string },
  { format, context }: { format: Format; context: Context },
  body: Buffer,
): PricedRequest {
  try {
    const request = format.readRequest(jsonIn(body), context);
    const { model, tier, output } = request;
    const price = prices.priceOf(provider, model, tier);
    if (!price || (output && !price.generates)) {
      const isModelKnown = tier !== null && prices.priceOf(provider, model, null) !== null;
      const bound = unpriced(request, isModelKnown, provider.provider_id);
      return { request, bound, bodyWith: () => '', isLowered: () => false };
    }
    const bound = boundOf(request, body.length, price);
    const written = (limit: number) =>
      JSON.stringify(request.bodyWith(limit, tier === null && price.hasTiers));
    const asWanted = written(bound.wanted);
    return {
      request,
      bound,
      bodyWith: (limit) => (limit === bound.wanted ? asWanted : written(limit)),
      isLowered: (limit) => output !== null && limit < (output.limit ?? price.maxOutputTokens ?? Infinity),
    };
  } catch (error) {
    throw error instanceof RangeError ? invalid('The body is nested too deep.') : error;
  }
}
