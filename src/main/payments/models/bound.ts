// The most that a request can cost, before it is sent, and what it did cost, once its reply has ended.
import { quoted } from '../../../shared/quoted.ts';
import type { CostBound, ModelOutcome } from '../../core/ledger/model-inputs.ts';
import type { Refusal } from '../../core/ledger/refusal.ts';
import { type ModelRequest, promptTokensIn, type Report } from './format.ts';
import { costOf, divideUp, MILLION, type Price, type Prices, type PriceSource, rateAt } from './prices.ts';
import type { Ending } from './relay.ts';

/** Providers add text of their own to a prompt, such as how to use tools. */
const MARGIN_TOKENS = 2_000;
/** For a model whose window nobody has given. */
const WIDEST_WINDOW = 1_100_000;
/** For a request with no limit, to a model whose own limit nobody has given. */
const USUAL_OUTPUT_TOKENS = 16_384;
/** A reply that is cut shorter than this is seldom of any use. */
const FLOOR_TOKENS = 1_024;
/** Text has about four bytes to a token, and hardly ever this many. */
const MOST_BYTES_PER_TOKEN = 8;

export function unpriced({ model, tier }: ModelRequest, isModelKnown: boolean, providerId: string): Refusal {
  return isModelKnown
    ? {
        code: 'MODEL_TIER_NOT_PRICED',
        reason: `${model} has no price on the tier ${quoted(tier ?? '')}, so nothing was sent to the provider. Use the standard tier.`,
      }
    : {
        code: 'MODEL_NOT_PRICED',
        reason: `${model} has no price, so nothing was sent to the provider. The operator can set one under Needs you, or with: governor provider price ${providerId} ${model} --input "RATE USDC" --output "RATE USDC"`,
      };
}

/** A token is at least one byte. */
export function boundOf({ prompt, output }: ModelRequest, bytes: number, price: Price): CostBound {
  const { rates, contextWindow, maxOutputTokens } = price;
  const measured = bytes + MARGIN_TOKENS + prompt.extraTokens;
  const window = Math.max(contextWindow ?? WIDEST_WINDOW, prompt.widensWindow ? WIDEST_WINDOW : 0);
  // Text alone is never cut down to the window, in case the list has that too small.
  const promptTokens = Math.min(measured, Math.max(bytes + MARGIN_TOKENS, window));
  const dearest = [...prompt.mayBe].reduce(
    (most, kind) => (rateAt(rates[kind], promptTokens) > most ? rateAt(rates[kind], promptTokens) : most),
    rateAt(rates.input, promptTokens),
  );
  const textTokens = prompt.extraTokens === 0 ? Math.floor(bytes / MOST_BYTES_PER_TOKEN) : 0;
  const wanted = output ? (output.limit ?? maxOutputTokens ?? USUAL_OUTPUT_TOKENS) : 0;
  return {
    prompt: divideUp(BigInt(promptTokens) * dearest, MILLION),
    least: (BigInt(textTokens) * rateAt(rates.cache_read, 0)) / MILLION,
    outputRate: rateAt(rates.output, promptTokens) * BigInt(output?.replies ?? 0),
    wanted,
    floor: Math.min(wanted, Math.max(FLOOR_TOKENS, output?.least ?? 0)),
  };
}

/** It is charged as it was served. A name that has no price of its own is another name for the model that was asked for. */
export function outcomeOf(
  prices: Prices,
  source: PriceSource,
  asked: Pick<ModelRequest, 'model'>,
  report: Report,
): ModelOutcome {
  const { tokens, tier, model } = report;
  const priceOn = (on: string | null) =>
    (model === null ? null : prices.priceOf(source, model, on)) ?? prices.priceOf(source, asked.model, on);
  const usage = {
    input_tokens: promptTokensIn(tokens),
    cached_tokens: tokens.cache_read + tokens.cached_audio,
    output_tokens: tokens.output,
  };
  const served = priceOn(tier);
  if (served) return { state: 'reported', amount: costOf(served, tokens), usage };

  const standard = priceOn(null);
  const reason = `The provider served it on the tier ${quoted(tier ?? 'standard')}, which has no price.`;
  return { state: 'unconfirmed', reason, atLeast: standard ? costOf(standard, tokens) : 0n };
}

/** These say that the model did not answer in time, and not that it did no work. */
const TIME_OUTS = [504, 524];

export function outcomeWithoutUsage({ status, wasSent, problem }: Ending): ModelOutcome {
  if (!wasSent)
    return { state: 'unbilled', code: 'PROVIDER_UNAVAILABLE', reason: `The provider ${problem}.` };
  if (status !== null && status >= 300 && !TIME_OUTS.includes(status))
    return {
      state: 'unbilled',
      code: 'PROVIDER_REFUSED',
      reason: `The provider answered ${status}, and so charges nothing.`,
    };
  return { state: 'unconfirmed', reason: `The provider ${problem ?? `answered ${status} with no usage`}.` };
}
