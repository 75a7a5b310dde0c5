import { once } from 'node:events';
import { createServer } from 'node:http';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { createConnections } from '../../platform/http/client.ts';
import { messages } from './anthropic.ts';
import { NO_TOKENS } from './format.ts';
import { generateContent } from './gemini.ts';
import { chatCompletions } from './openai.ts';
import { costOf, loadPrices } from './prices.ts';
import { relay } from './relay.ts';
import { eventReader, jsonReader } from './reply-reader.ts';
import { priceRequest } from './request.ts';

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

test("a stream that breaks off has no usage while any of Gemini's replies could go on", () => {
  const usageMetadata = { promptTokenCount: 9 };
  const ended = { candidates: [{ finishReason: 'STOP' }], usageMetadata };
  function reportAfter(chunk: object, candidateCount: number) {
    const request = generateContent.readRequest({ generationConfig: { candidateCount } }, { model: 'm' });
    const reader = eventReader(generateContent, request);
    reader.take(Buffer.from(`data: ${JSON.stringify(chunk)}\n\n`));
    return reader.finish(false).report;
  }
  expect([reportAfter({ usageMetadata }, 1), reportAfter(ended, 2)]).toEqual([null, null]);
  expect(reportAfter(ended, 1)?.tokens.input).toBe(9);
});

test('a file is held as the wider window that a beta header asks for', () => {
  const content = [{ type: 'document', source: { type: 'file', file_id: 'f' } }];
  const body = Buffer.from(
    JSON.stringify({ model: 'claude-sonnet-4-5', max_tokens: 1, messages: [{ content }] }),
  );
  const boundWith = (betas?: string) =>
    priceRequest(
      prices,
      { ...on('anthropic'), provider_id: 'a' },
      { format: messages, context: { betas } },
      body,
    ).bound;
  expect(boundWith()).toMatchObject({ prompt: 600_000n });
  expect(boundWith('x,context-1m-2025-08-07')).toMatchObject({ prompt: 6_600_000n });
});

test('a key stays out of an error that escapes, stars or compresses it, and is never cut in two', async () => {
  const key = 'ABSK/first+second==';
  const errors: [number, string | Buffer, object?][] = [
    [403, String.raw`ABSK\/first\u002Bsecond\u003d\u003d`],
    [400, encodeURIComponent(key)],
    [429, '****cond'],
    [401, gzipSync(key), { 'content-encoding': 'gzip' }],
  ];
  const server = createServer(({ url }, response) => {
    const [status, body, headers] = errors[Number(url!.slice(1))]!;
    response.writeHead(status, { ...headers }).end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const connections = createConnections();
  onTestFinished(() => connections.destroy().then(() => void server.close()));
  const told: string[] = [];
  const recipient = {
    head() {},
    write: () => true,
    end: (last) => told.push(`${last}`),
    isGone: () => false,
  };
  const call = {
    method: 'GET',
    headers: {},
    key: { text: key, headers: {} },
    body: null,
    metered: null,
    replyHeaders: {},
  };
  for (const index of errors.keys()) {
    const url = `http://127.0.0.1:${(server.address() as any).port}/${index}`;
    (await relay(connections, { ...call, url }, recipient).ended).deliver!({});
  }
  expect(told).toEqual(['[hidden]', '[hidden]', '[hidden]', '']);

  const reader = jsonReader(generateContent, true);
  const pieces = ['[{},{"error":"ABSK/', 'first', '+second=="}]'].map((text) =>
    reader.take(Buffer.from(text)),
  );
  expect([...pieces, reader.finish(true).rest].map(String)).toEqual(['[{}', '', `,{"error":"${key}"}`, ']']);
});
