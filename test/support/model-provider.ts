// A stand-in for OpenAI, Anthropic and Gemini. It refuses what they would, never passes an output limit, and keeps a bill
// of its own, from its own table of prices.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { buffer } from 'node:stream/consumers';

export const PROVIDER_KEY = 'sk-stand-in-0123456789abcdefghij';

/** Cents for a million tokens, as the providers publish them. */
const PRICES: [RegExp, { input: number; cached: number; written?: number; output: number; most: number }][] =
  [
    [/^gpt-5\.5.* priority$/, { input: 1250, cached: 125, output: 7500, most: 128_000 }],
    [/^gpt-5\.5/, { input: 500, cached: 50, output: 3000, most: 128_000 }],
    [/^gpt-6\.3-astra/, { input: 800, cached: 80, output: 4000, most: 128_000 }],
    [/^text-embedding-3-small/, { input: 2, cached: 2, output: 0, most: 0 }],
    [/^claude-opus-5-6/, { input: 400, cached: 40, written: 500, output: 2000, most: 128_000 }],
    [/^claude-opus-5/, { input: 500, cached: 50, written: 625, output: 2500, most: 128_000 }],
    [/^claude-haiku-4-5/, { input: 100, cached: 10, written: 125, output: 500, most: 64_000 }],
    [/^gemini-2\.5-flash-lite/, { input: 10, cached: 1, output: 40, most: 65_536 }],
    [/^gemini-2\.5-flash/, { input: 30, cached: 3, output: 250, most: 65_536 }],
    [/^gemini-2\.5-pro/, { input: 125, cached: 12.5, output: 1000, most: 65_536 }],
  ];

export interface Plan {
  /** How many tokens the model would write if it had no limit. */
  output?: number;
  cached?: number;
  /** For Anthropic: tokens written to the cache. */
  written?: number;
  text?: string;
  /** How many events the text comes in. */
  chunks?: number;
  /** A tool to call in place of an answer. */
  tool?: { name: string; input: object };
  servedModel?: string;
  servedTier?: string;
  /** Billed beyond the limit, as a faulty server would. */
  excess?: number;
  /** Awaited after the first event of a stream, or before a whole reply. */
  pause?: Promise<unknown>;
  /** Breaks the connection before the usage. The call is billed all the same. */
  isCut?: boolean;
  failure?: { status: number; message: string; headers?: object };
}

class Rejection extends Error {
  status: number;
  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

function check(holds: unknown, message: string, status = 400): asserts holds {
  if (!holds) throw new Rejection(status, message);
}

interface Turn extends Plan {
  model: string;
  input: number;
  cached: number;
  written: number;
  output: number;
  isTruncated: boolean;
  pieces: string[];
}

/** Gives its whole reply, and the events of its stream. The last event has the usage. */
type Reply = { whole: object; events: any[]; end?: string };

function chat(body: any, turn: Turn): Reply {
  const usage = {
    prompt_tokens: turn.input,
    completion_tokens: turn.output,
    total_tokens: turn.input + turn.output,
    prompt_tokens_details: { cached_tokens: turn.cached },
  };
  const common = {
    id: 'chatcmpl-1',
    created: 1,
    model: turn.model,
    service_tier: turn.servedTier ?? 'default',
  };
  const finish_reason = turn.isTruncated ? 'length' : 'stop';
  const hasUsage = body.stream_options?.include_usage;
  const chunk = (choices: object[], more = {}) => ({
    ...common,
    object: 'chat.completion.chunk',
    choices,
    ...(hasUsage && { usage: null }),
    ...more,
  });
  const message = { role: 'assistant', content: turn.pieces.join('') };
  return {
    whole: { ...common, object: 'chat.completion', choices: [{ index: 0, message, finish_reason }], usage },
    events: [
      ...turn.pieces.map((content) =>
        chunk([{ index: 0, delta: { role: 'assistant', content }, finish_reason: null }]),
      ),
      chunk([{ index: 0, delta: {}, finish_reason }]),
      ...(hasUsage ? [chunk([], { usage })] : []),
    ],
    end: 'data: [DONE]\n\n',
  };
}

function responses(_body: any, turn: Turn): Reply {
  const id = Math.random().toString(36).slice(2);
  const message = { type: 'message', id: `msg_${id}`, role: 'assistant', phase: 'final_answer', content: [] };
  const item = turn.tool
    ? {
        type: 'function_call',
        id: `fc_${id}`,
        call_id: `call_${id}`,
        name: turn.tool.name,
        arguments: JSON.stringify(turn.tool.input),
      }
    : { ...message, content: [{ type: 'output_text', text: turn.pieces.join(''), annotations: [] }] };
  const begun = {
    id: `resp_${id}`,
    object: 'response',
    model: turn.model,
    status: 'in_progress',
    output: [],
    usage: null,
  };
  const whole = {
    ...begun,
    status: turn.isTruncated ? 'incomplete' : 'completed',
    incomplete_details: turn.isTruncated ? { reason: 'max_output_tokens' } : null,
    service_tier: turn.servedTier ?? 'default',
    output: [item],
    usage: {
      input_tokens: turn.input,
      input_tokens_details: { cached_tokens: turn.cached },
      output_tokens: turn.output,
      output_tokens_details: { reasoning_tokens: Math.floor(turn.output / 2) },
      total_tokens: turn.input + turn.output,
    },
  };
  const text = [
    { type: 'response.output_item.added', output_index: 0, item: message },
    ...turn.pieces.map((delta) => ({ type: 'response.output_text.delta', item_id: message.id, delta })),
  ];
  return {
    whole,
    events: [
      { type: 'response.created', response: begun },
      ...(turn.tool ? [] : text),
      { type: 'response.output_item.done', output_index: 0, item },
      { type: `response.${whole.status}`, response: whole },
    ],
  };
}

const embeddings = (_body: any, { model, input }: Turn): Reply => ({
  whole: {
    object: 'list',
    model,
    data: [{ object: 'embedding', index: 0, embedding: 'AACAPw==' }],
    usage: { prompt_tokens: input, total_tokens: input },
  },
  events: [],
});

function messages(_body: any, turn: Turn): Reply {
  const { tool, cached, written } = turn;
  const prompt = {
    input_tokens: turn.input - cached - written,
    cache_read_input_tokens: cached,
    cache_creation_input_tokens: written,
  };
  const usage = { ...prompt, output_tokens: turn.output, service_tier: turn.servedTier ?? 'standard' };
  const stop_reason = turn.isTruncated ? 'max_tokens' : tool ? 'tool_use' : 'end_turn';
  const id = Math.random().toString(36).slice(2);
  const message = {
    id: `msg_${id}`,
    type: 'message',
    role: 'assistant',
    model: turn.model,
    stop_sequence: null,
  };
  const block = tool
    ? { type: 'tool_use', id: `toolu_${id}`, name: tool.name, input: {} }
    : { type: 'text', text: '' };
  const deltas = tool
    ? [{ type: 'input_json_delta', partial_json: JSON.stringify(tool.input) }]
    : turn.pieces.map((text) => ({ type: 'text_delta', text }));
  return {
    whole: {
      ...message,
      content: [tool ? { ...block, input: tool.input } : { ...block, text: turn.pieces.join('') }],
      stop_reason,
      usage,
    },
    events: [
      {
        type: 'message_start',
        message: { ...message, content: [], stop_reason: null, usage: { ...usage, output_tokens: 1 } },
      },
      { type: 'content_block_start', index: 0, content_block: block },
      ...deltas.map((delta) => ({ type: 'content_block_delta', index: 0, delta })),
      { type: 'content_block_stop', index: 0 },
      {
        type: 'message_delta',
        delta: { stop_reason, stop_sequence: null },
        usage: { ...prompt, output_tokens: turn.output },
      },
    ],
    end: 'event: message_stop\ndata: {"type":"message_stop"}\n\n',
  };
}

function generateContent(_body: any, turn: Turn): Reply {
  const thoughtsTokenCount = Math.floor(turn.output / 2);
  const chunk = (part: object, written: number, more = {}) => ({
    candidates: [{ content: { role: 'model', parts: [part] }, index: 0, ...more }],
    usageMetadata: {
      promptTokenCount: turn.input,
      cachedContentTokenCount: turn.cached,
      candidatesTokenCount: written,
      thoughtsTokenCount,
    },
    modelVersion: turn.model,
  });
  const last = (text: string) =>
    chunk(
      turn.tool ? { functionCall: { name: turn.tool.name, args: turn.tool.input } } : { text },
      turn.output - thoughtsTokenCount,
      {
        finishReason: turn.isTruncated ? 'MAX_TOKENS' : 'STOP',
      },
    );
  return {
    whole: last(turn.pieces.join('')),
    events: [...turn.pieces.map((text) => chunk({ text }, 1)), last('')],
  };
}

/** Checks a request as its provider does, and says what it asks for. */
function read(method: string, url: URL, headers: any, body: any) {
  const route = `${method} ${url.pathname}`;
  const gemini = /^POST \/v1(?:beta)?\/models\/([\w.-]+):(generateContent|streamGenerateContent)$/.exec(
    route,
  );
  const isAnthropic = route === 'POST /v1/messages';
  const key = gemini
    ? headers['x-goog-api-key']
    : isAnthropic
      ? headers['x-api-key']
      : headers.authorization?.slice(7);
  check(key === PROVIDER_KEY, `Incorrect API key provided: ${key}.`, 401);
  check(headers['content-type'] === 'application/json', 'The body must be JSON.');
  if (gemini) {
    check(Array.isArray(body.contents), 'contents is not specified.');
    check(!(body.generationConfig && body.generation_config), 'generation_config is given twice.');
    const isStream = gemini[2] === 'streamGenerateContent';
    check(!isStream || url.searchParams.get('alt') === 'sse', 'Only alt=sse is served here.');
    return {
      reply: generateContent,
      model: gemini[1]!,
      limit: body.generationConfig?.maxOutputTokens,
      isStream,
    };
  }
  const asked = { model: body.model as string, isStream: body.stream === true };
  if (isAnthropic) {
    check(headers['anthropic-version'], 'anthropic-version: header is required.');
    check(body.max_tokens >= 1 && Array.isArray(body.messages), 'max_tokens and messages are required.');
    const budget = body.thinking?.budget_tokens;
    check(
      budget === undefined || (budget >= 1024 && budget < body.max_tokens),
      'max_tokens must be greater than thinking.budget_tokens.',
    );
    return { ...asked, reply: messages, limit: body.max_tokens };
  }
  if (route === 'POST /v1/embeddings') return { ...asked, reply: embeddings, limit: 0 };
  if (route === 'POST /v1/responses') {
    check((body.max_output_tokens ?? 16) >= 16, 'max_output_tokens must be at least 16.');
    return { ...asked, reply: responses, limit: body.max_output_tokens };
  }
  check(route === 'POST /v1/chat/completions', `Invalid URL (${route}).`, 404);
  check(
    body.max_tokens === undefined,
    "'max_tokens' is not supported with this model. Use 'max_completion_tokens'.",
  );
  check(asked.isStream || !body.stream_options, "'stream_options' is only allowed when 'stream' is enabled.");
  return { ...asked, reply: chat, limit: body.max_completion_tokens };
}

export async function startModelProvider() {
  const provider = {
    url: '',
    /** Every request that arrived. */
    requests: [] as { method: string; url: string; headers: any; body: any }[],
    rejections: [] as string[],
    /** In atomic USDC, each call rounded up. */
    bill: 0,
    underWay: 0,
    mostAtOnce: 0,
    keepsRequests: true,
    plan: (_body: any): Plan => ({}),
    close: (): void => server.close().closeAllConnections(),
  };

  const server = createServer((request, response) => {
    const send = (status: number, json: object, headers = {}) =>
      response
        .writeHead(status, {
          'content-type': 'application/json',
          'x-request-id': 'req_1',
          'set-cookie': 'a=b',
          ...headers,
        })
        .end(JSON.stringify(json));

    async function answer() {
      const { method = '', url = '', headers } = request;
      const bytes = await buffer(request);
      const body = bytes.length > 0 ? JSON.parse(bytes.toString()) : {};
      if (provider.keepsRequests) provider.requests.push({ method, url, headers, body });
      check(!JSON.stringify([url, headers]).includes('gov_'), "It was sent an agent's token.");
      if (/count_tokens|countTokens/.test(url)) return send(200, { input_tokens: 7, totalTokens: 7 });

      const { reply, model, limit, isStream } = read(method, new URL(url, provider.url), headers, body);
      const plan = provider.plan(body);
      if (plan.failure)
        return send(plan.failure.status, { error: { message: plan.failure.message } }, plan.failure.headers);
      const served = plan.servedModel ?? model;
      const price = PRICES.find(([names]) => names.test(`${served} ${plan.servedTier}`))?.[1];
      check(price, `The model ${served} does not exist.`, 404);
      check((limit ?? 0) <= price.most, `The output limit is above this model's ${price.most}.`);

      const { output: wanted = 100, cached = 0, written = 0, text = 'Hello there.', chunks = 2 } = plan;
      const [input, output] = [
        Math.ceil(bytes.length / 4),
        Math.min(wanted, limit ?? price.most) + (plan.excess ?? 0),
      ];
      const cents =
        (input - cached - written) * price.input +
        cached * price.cached +
        written * (price.written ?? 0) +
        output * price.output;
      provider.bill += Math.ceil(cents / 100);
      const pieces = Array.from({ length: chunks }, (_, n) =>
        text.slice((n * text.length) / chunks, ((n + 1) * text.length) / chunks),
      );
      const {
        whole,
        events,
        end = '',
      } = reply(body, {
        ...plan,
        model: served,
        input,
        cached,
        written,
        output,
        pieces,
        isTruncated: output < wanted && price.most > 0,
      });

      provider.mostAtOnce = Math.max(provider.mostAtOnce, ++provider.underWay);
      try {
        if (!isStream) return (await plan.pause, plan.isCut ? response.destroy() : send(200, whole));
        response.writeHead(200, { 'content-type': 'text/event-stream' });
        const eol = reply === generateContent ? '\r\n' : '\n';
        for (const [index, event] of events.entries()) {
          if (plan.isCut && index === events.length - 1) return response.socket?.destroySoon();
          response.write(
            `${event.type ? `event: ${event.type}${eol}` : ''}data: ${JSON.stringify(event)}${eol}${eol}`,
          );
          await (index === 0 && plan.pause ? plan.pause : nextTurn());
        }
        return response.end(end);
      } finally {
        provider.underWay--;
      }
    }
    answer().catch((error: Rejection) => {
      provider.rejections.push(error.message);
      send(error.status ?? 500, { error: { message: error.message } });
    });
  });
  // It is also the clients' proxy for every other host, and forwards nothing.
  server.on('connect', (_request, socket) => socket.destroy());
  await once(server.listen({ port: 0, host: '127.0.0.1', backlog: 2048 }), 'listening');
  provider.url = `http://127.0.0.1:${(server.address() as any).port}`;
  return provider;
}
