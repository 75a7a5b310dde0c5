// Sends one request to a provider, with no retry or redirect, and passes its reply on as it comes.
import type { IncomingHttpHeaders } from 'node:http';
import type { Dispatcher } from 'undici';
import { safeCause } from '../../../shared/connection-causes.ts';
import { USER_AGENT } from '../../platform/http/user-agent.ts';
import type { Format, ModelRequest, Report } from './format.ts';
import { eventReader, jsonReader, type ReplyReader } from './reply-reader.ts';

/** Whoever made a call. */
export interface Recipient {
  head(status: number, headers: Record<string, string>): void;
  /** Gives false if it can take no more until it calls `resume`. */
  write(chunk: Buffer, resume: () => void): boolean;
  /** Without `last`, the reply is broken off. */
  end(last?: Buffer): void;
  isGone(): boolean;
}

export interface Destination {
  url: string;
  method: string;
  /** The client's. Only those that are known to be harmless are passed on. */
  headers: IncomingHttpHeaders;
  key: { text: string; headers: Record<string, string> } | null;
}

export interface Forwarding extends Destination {
  body: string | Buffer | null;
  /** Null for a route that costs nothing. */
  metered: { format: Format; request: ModelRequest } | null;
  /** Governor's own, for the reply. */
  replyHeaders: Record<string, string>;
}

export interface Ending {
  /** Null if no reply began. */
  status: number | null;
  /** False if no byte of the request can have reached the provider. */
  wasSent: boolean;
  report: Report | null;
  /** Why the reply is not whole. It completes "The provider …". */
  problem: string | null;
  /** Ends the recipient's reply. Null if it has had nothing and there is nothing to give it. */
  deliver: ((moreHeaders: Record<string, string>) => void) | null;
}

/** A reasoning model can be silent for minutes. */
const SILENCE_MS = 15 * 60_000;
const MOST_REPLY_BYTES = 256 * 1024 * 1024;

/** Not those that choose who is billed, such as OpenAI-Organization. */
const SENT_HEADERS =
  /^(accept|user-agent|anthropic-(version|beta)|openai-beta|originator|session[-_]id|x-goog-api-client)$/;
const PASSED_HEADERS =
  /^(content-(type|encoding)|retry-after(-ms)?|x-should-retry|(x-)?request-id|(x|anthropic)-ratelimit-.*|openai-model|x-reasoning-included)$/;
const OWN_HEADERS = {
  'cache-control': 'no-store',
  'content-security-policy': 'sandbox',
  'x-content-type-options': 'nosniff',
  // Without this, nginx buffers a stream.
  'x-accel-buffering': 'no',
};

const HIDDEN = '[hidden]';
/** Providers quote a key that they reject, with its middle or its start starred out. */
const STARRED_KEY = /(?<![\w*-])[\w-]*\*{3,}[\w-]+/g;
/** A server that needs no key is often given a word for one, which a reply may well have too. */
const SHORTEST_SECRET = 8;

function picked(headers: IncomingHttpHeaders, names: RegExp): Record<string, string> {
  const kept: Record<string, string> = {};
  for (const name in headers) if (names.test(name)) kept[name] = String(headers[name]);
  return kept;
}

function withoutKey(bytes: Buffer, key: string | null, status: number): Buffer {
  const isError = status >= 300;
  if (key === null || !(isError || bytes.includes(key))) return bytes;
  const text = bytes.toString('latin1').replace(spellingsOf(key), HIDDEN);
  return Buffer.from(isError ? text.replace(STARRED_KEY, HIDDEN) : text, 'latin1');
}

/** JSON and URLs may each escape a sign such as "/" or "=". Parts of a key are not looked for, or an agent could guess it by what is hidden. */
function spellingsOf(key: string): RegExp {
  const pattern = key.replace(/[^a-z\d]/gi, (sign) => {
    const hex = sign.charCodeAt(0).toString(16);
    return `(?:\\\\?\\x${hex}|(?:\\\\u00|%)(?:${hex}|${hex.toUpperCase()}))`;
  });
  return new RegExp(pattern, 'g');
}

/** A recipient that leaves does not end the call, since the usage comes last. Only `stop` and silence do. */
export function relay(connections: Dispatcher, forwarding: Forwarding, recipient: Recipient) {
  const { method, body, metered, key } = forwarding;
  const secret = key && key.text.length >= SHORTEST_SECRET ? key.text : null;
  const { promise: ended, resolve } = Promise.withResolvers<Ending>();
  let running: Dispatcher.DispatchController | undefined;
  let reply:
    { status: number; headers: Record<string, string>; reader: ReplyReader; isStream: boolean } | undefined;
  let [isOver, receivedBytes] = [false, 0];

  const watch = setTimeout(() => end(`sent nothing for ${SILENCE_MS / 60_000} minutes`), SILENCE_MS);

  function end(problem: string | null): void {
    if (isOver) return;
    isOver = true;
    clearTimeout(watch);
    const wasSent = running !== undefined;
    if (problem !== null) running?.abort(new Error(problem));
    if (!reply) return resolve({ status: null, wasSent, report: null, problem, deliver: null });

    const { status, headers, reader, isStream } = reply;
    const { rest, report } = reader.finish(problem === null);
    // A key could not be found in an error that was compressed unasked, so only its status is passed on.
    const isOpaque =
      secret !== null && status >= 300 && (headers['content-encoding'] ?? 'identity') !== 'identity';
    if (isOpaque) delete headers['content-encoding'];
    function deliver(moreHeaders: Record<string, string>): void {
      const last =
        problem === null ? withoutKey(isOpaque ? Buffer.alloc(0) : rest, secret, status) : undefined;
      if (!isStream)
        recipient.head(status, { ...headers, ...moreHeaders, 'content-length': `${last?.length}` });
      recipient.end(last);
    }
    resolve({ status, wasSent, report, problem, deliver: isStream || problem === null ? deliver : null });
  }

  const { origin, pathname, search } = new URL(forwarding.url);
  const headers = {
    'user-agent': USER_AGENT,
    ...picked(forwarding.headers, SENT_HEADERS),
    ...key?.headers,
    ...(body !== null && { 'content-type': 'application/json' }),
    // The usage could not be read in a compressed reply.
    'accept-encoding': 'identity',
  };
  connections.dispatch(
    { origin, path: pathname + search, method, headers, body, blocking: true },
    {
      onRequestStart(controller) {
        if (isOver) controller.abort(new Error('The call has ended.'));
        else running = controller;
      },
      onResponseStart(_controller, status, given) {
        if (status < 200) return;
        const passed = picked(given, PASSED_HEADERS);
        if (secret !== null)
          for (const name in passed) if (passed[name]?.includes(secret)) delete passed[name];
        const answer = status < 300 ? metered : null;
        const hasEvents = answer && passed['content-type']?.startsWith('text/event-stream');
        const isStream = Boolean(hasEvents || answer?.request.isStream);
        const reader = hasEvents
          ? eventReader(answer.format, answer.request)
          : jsonReader(answer?.format ?? null, isStream);
        reply = {
          status,
          headers: { ...passed, ...OWN_HEADERS, ...forwarding.replyHeaders },
          reader,
          isStream,
        };
        if (isStream) recipient.head(status, reply.headers);
      },
      onResponseData(controller, chunk) {
        watch.refresh();
        if ((receivedBytes += chunk.length) > MOST_REPLY_BYTES)
          return end(`sent more than ${MOST_REPLY_BYTES} bytes`);
        const ready = reply?.reader.take(chunk);
        if (ready?.length && !recipient.write(withoutKey(ready, secret, 200), () => controller.resume()))
          controller.pause();
      },
      onResponseEnd: () => end(null),
      onResponseError: (_controller, error) =>
        end(`${running ? 'broke the connection' : 'could not be reached'} (${safeCause(error)})`),
    },
  );
  return { ended, stop: () => end('had not finished when Governor stopped') };
}
