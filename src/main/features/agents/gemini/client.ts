// One streamed request to Gemini, retried while its failures are transient.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Content, GenerateContentConfig, GoogleGenAI, GoogleGenAIOptions, Part } from '@google/genai';
import { GovernorError } from '../../../../shared/errors.ts';
import { quoted } from '../../../../shared/quoted.ts';
import { createConnections, fetchOn } from '../../../platform/http/client.ts';
import { USER_AGENT } from '../../../platform/http/user-agent.ts';
import { addUsage, NO_USAGE, tokensIn } from '../../spending/model-usage.ts';
import type { Access } from './configuration.ts';
import { failureOf, IncompleteReply } from './failures.ts';
import type { Observer } from './model.ts';

const MOST_TRIES = 4;
const FIRST_WAIT_MS = 500;
/** These waits count against the caller's time, so the operator should hear of a longer one at once. */
const LONGEST_WAIT_MS = 10_000;
/** Runs and scouts share a key's requests, so one may lose its place more than once. */
const MOST_RATE_LIMIT_WAITS = 10;
/** A limit for a minute never asks for longer. */
const LONGEST_RATE_LIMIT_MS = 90_000;
const MAX_OUTPUT_TOKENS = 16_384;
const MOST_REPLY_CHARACTERS = 2_000_000;
/** The model wrote a malformed reply, which another try seldom repeats. */
const MALFORMED_ENDINGS = ['MALFORMED_FUNCTION_CALL', 'UNEXPECTED_TOOL_CALL', 'MALFORMED_RESPONSE'];

const send = fetchOn(createConnections());

export interface Request extends Observer {
  contents: Content[];
  config: GenerateContentConfig;
  signal: AbortSignal;
}

/** Gives the parts of one whole reply, exactly as they came. Throws a `GovernorError` whose code is a run's status. */
export type Ask = (request: Request) => Promise<Part[]>;

export const textOf = (parts: Part[]) =>
  parts.map(({ text = '', thought }) => (thought ? '' : text)).join('');

export function createClient(access: Access): Ask {
  let sdk: Promise<GoogleGenAI> | undefined;

  return async (request) => {
    for (let tries = 1, waits = 0; ;) {
      const attempt = new AbortController();
      const signal = AbortSignal.any([request.signal, attempt.signal]);
      try {
        return await stream(await (sdk ??= loadSdk(access)), access, { ...request, signal });
      } catch (thrown) {
        attempt.abort();
        request.signal.throwIfAborted();
        const backoffMs = FIRST_WAIT_MS * 2 ** (tries - 1) * (1 + Math.random() / 2);
        const { error, isTransient, waitMs = backoffMs, rateLimit } = failureOf(thrown, access);
        if (rateLimit !== undefined && request.onWait) {
          if (waits++ === MOST_RATE_LIMIT_WAITS || waitMs > LONGEST_RATE_LIMIT_MS) throw error;
          request.onWait(waitMs);
          request.onRetry?.(`${rateLimit} Asking again in ${Math.ceil(waitMs / 1000)} s.`);
        } else {
          if (!isTransient || tries++ === MOST_TRIES || waitMs > LONGEST_WAIT_MS) throw error;
          request.onRetry?.(`${error.message} Asking again.`);
        }
        await sleep(waitMs, undefined, { signal: request.signal });
      }
    }
  };
}

/** Nothing of a reply is given out until all of it has come, so one that breaks off leaves nothing to repeat. */
async function stream(sdk: GoogleGenAI, { model, metering }: Access, request: Request): Promise<Part[]> {
  const chunks = await sdk.models.generateContentStream({
    model,
    contents: request.contents,
    config: {
      maxOutputTokens: MAX_OUTPUT_TOKENS,
      ...request.config,
      abortSignal: request.signal,
      // Each would have the SDK make requests of its own, which no limit here counts.
      automaticFunctionCalling: { disable: true },
      automaticContinuation: false,
    },
  });

  const parts: Part[] = [];
  let [counted, characters, text] = [NO_USAGE, 0, ''];
  let [hadCandidate, finish, block]: [boolean, string?, string?] = [false];
  for await (const { candidates: [candidate] = [], promptFeedback, usageMetadata, modelVersion } of chunks) {
    const cost = await metering.costOf(model, { usageMetadata, modelVersion });
    // Each chunk's figures are the running total of the request.
    const total = {
      requests: 1,
      capped_requests: metering.provider ? 1 : 0,
      cost: cost !== null && cost >= BigInt(counted.cost ?? 0) ? cost.toString() : counted.cost,
      input_tokens: atLeast(counted.input_tokens, usageMetadata?.promptTokenCount),
      output_tokens: atLeast(counted.output_tokens, usageMetadata?.candidatesTokenCount),
      thought_tokens: atLeast(counted.thought_tokens, usageMetadata?.thoughtsTokenCount),
    };
    request.onUsage(addUsage(total, counted, -1));
    counted = total;

    const arrived = candidate?.content?.parts ?? [];
    characters += JSON.stringify(arrived).length;
    if (characters > MOST_REPLY_CHARACTERS) {
      throw new GovernorError(
        'MODEL_INCOMPLETE',
        `Gemini's reply passed ${MOST_REPLY_CHARACTERS} characters.`,
      );
    }
    parts.push(...arrived);
    if (textOf(arrived) !== '') request.onText?.((text += textOf(arrived)));
    hadCandidate ||= candidate !== undefined;
    finish = candidate?.finishReason ?? finish;
    block = promptFeedback?.blockReason ?? block;
  }

  if (counted.cost) metering.onMeasured(tokensIn(counted), counted.cost);
  if (!hadCandidate) {
    const reason = block === undefined ? '' : `, for ${quoted(block)}`;
    throw new GovernorError('MODEL_BLOCKED', `Gemini declined to answer${reason}. Reword the task.`);
  }
  if (finish === undefined) throw new IncompleteReply();
  if (MALFORMED_ENDINGS.includes(finish))
    throw new IncompleteReply(`Gemini's reply was malformed (${finish}).`);
  if (finish === 'STOP') return parts;
  throw new GovernorError(
    'MODEL_INCOMPLETE',
    `Gemini ended its reply early, for ${quoted(finish)}. Nothing in it was acted on.`,
  );
}

function atLeast(counted: number, reported = 0): number {
  return Number.isInteger(reported) && reported < 2 ** 31 ? Math.max(counted, reported) : counted;
}

/** With no `retryOptions` the SDK sends each request once. Its retries would not cover a stream that breaks. */
async function loadSdk(access: Access): Promise<GoogleGenAI> {
  const { GoogleGenAI } = await import('@google/genai');
  const headers = { 'User-Agent': USER_AGENT };
  // For the requests that get a token. The library's own handling of a proxy is turned off, as ours does that.
  const clientOptions = { transporterOptions: { fetchImplementation: send, headers, noProxy: [/./] } };
  const credentials: GoogleGenAIOptions =
    access.backend === 'developer'
      ? { enterprise: false, apiKey: access.apiKey }
      : {
          enterprise: true,
          project: access.project,
          location: access.location,
          googleAuthOptions: {
            keyFilename: access.credentialsFile,
            projectId: access.project,
            clientOptions,
          },
        };
  // A redirect would carry the key's header to another host.
  const direct: typeof fetch = (url, options) => send(url, { ...options, redirect: 'error' });

  // The constructor remarks on variables that it does not use here, some of it on stdout, which is for results.
  const { debug, warn } = console;
  console.debug = console.warn = () => {};
  try {
    return new GoogleGenAI({
      ...credentials,
      httpOptions: { baseUrl: access.baseUrl, fetch: access.metering.provider?.fetch ?? direct, headers },
    });
  } finally {
    Object.assign(console, { debug, warn });
  }
}
