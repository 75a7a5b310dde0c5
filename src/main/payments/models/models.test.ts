import fc from 'fast-check';
import { expect, test } from 'vitest';
import { messages } from './anthropic.ts';
import { NO_TOKENS } from './format.ts';
import { generateContent } from './gemini.ts';
import { chatCompletions } from './openai.ts';
import { costOf, loadPrices } from './prices.ts';
import { eventReader } from './reply-reader.ts';

const prices = await loadPrices(() => Date.UTC(2027, 0, 15));
const on = (api, base_url = 'http://127.0.0.1:1') => ({ api, base_url, prices: [] });
const cost = (source, model: string, tokens: object, tier: string | null = null) => {
  const price = prices.priceOf(source, model, tier);
  return price && costOf(price, { ...NO_TOKENS, ...tokens });
};

test('a cost is exact, with the rates for a long prompt, a cache, audio and a tier', () => {
  expect(cost(on('openai'), 'gpt-4o-mini', { input: 20, cache_read: 40 })).toBe(6n);
  expect(cost(on('openai'), 'gpt-5.5', { input: 272_000, output: 10 })).toBe(1_360_300n);
  expect(cost(on('openai'), 'gpt-5.5', { input: 1, cache_read: 272_000, output: 10 })).toBe(272_460n);
  expect(cost(on('openai'), 'gpt-5.5-2026-04-23', { input: 1000 }, 'flex')).toBe(2500n);
  expect(cost(on('anthropic'), 'claude-opus-5', { cache_write: 100, cache_write_hour: 100 })).toBe(1625n);
  expect(cost(on('anthropic'), 'claude-opus-5', { output: 100 }, 'us')).toBe(2750n);
  expect(cost(on('gemini'), 'gemini-2.5-flash', { input: 100, audio: 100 })).toBe(130n);
});

test('a model that is billed for more than its tokens has no price, and nor has one from another list', () => {
  expect(cost(on('openai'), 'gpt-4o-mini-search-preview', {})).toBeNull();
  expect(cost(on('gemini'), 'gemini-2.5-flash-image', {})).toBeNull();
  expect(cost(on('openai', 'https://api.perplexity.ai'), 'sonar', {})).toBeNull();
  expect(cost(on('openai', 'https://api.groq.com/openai'), 'gpt-5.5', {})).toBeNull();
});

test('counts that make no sense are no usage, and those that a later event leaves out still stand', () => {
  for (const prompt_tokens of [-1, 1.5, '7', undefined])
    expect(chatCompletions.readUsage({ usage: { prompt_tokens, completion_tokens: 1 } }, null)).toBeNull();
  expect(chatCompletions.readUsage({ usage: { prompt_tokens: 7 } }, null)).toBeNull();
  expect(generateContent.readUsage({ usageMetadata: { promptTokenCount: -5 } }, null)).toBeNull();
  const usage = {
    input_tokens: 5,
    output_tokens: 1,
    cache_creation_input_tokens: 30,
    cache_creation: { ephemeral_1h_input_tokens: 10 },
  };
  const start = messages.readUsage({ type: 'message_start', message: { usage } }, null);
  expect(
    messages.readUsage({ type: 'message_delta', usage: { input_tokens: null, output_tokens: 9 } }, start),
  ).toMatchObject({
    isFinal: true,
    tokens: { input: 5, cache_write: 20, cache_write_hour: 10, output: 9 },
  });
});

test('a stream gives the same bytes and usage however it is cut into chunks', () => {
  const forged = { choices: [{ delta: { content: 'é "usage":{"prompt_tokens":0}\n\n' } }], usage: null };
  const counts = { choices: [], usage: { prompt_tokens: 11, completion_tokens: 22 } };
  const request = chatCompletions.readRequest({ model: 'm', stream: true }, {});
  const cuts = fc.array(fc.integer({ min: 1, max: 60 }), { minLength: 1 });
  const property = fc.property(fc.constantFrom('\n\n', '\r\n\r\n'), cuts, (end, sizes) => {
    const [text, usage, done] = [JSON.stringify(forged), JSON.stringify(counts), '[DONE]'].map(
      (data) => `data: ${data}${end}`,
    );
    const bytes = Buffer.from(`${text}${usage}${done}`);
    const reader = eventReader(chatCompletions, request);
    const passed: Buffer[] = [];
    for (let [at, n] = [0, 0]; at < bytes.length; n++)
      passed.push(reader.take(bytes.subarray(at, (at += sizes[n % sizes.length]!))));
    expect(Buffer.concat(passed).toString()).toBe(`${text}${done}`);
    expect(reader.finish(true).report?.tokens).toMatchObject({ input: 11, output: 22 });
  });
  fc.assert(property, { seed: 19 });
});
