import type { IncomingMessage } from 'node:http';
import { createParser, type EventSourceMessage } from 'eventsource-parser';
import type { Api } from '../main/api.ts';
import { POSITION_HEADER } from '../shared/headers.ts';
import { pause } from './calls.ts';
import { Refusal } from './refusal.ts';
import { type Address, isEventStream, NoReply, replyIn, send } from './transport.ts';

export type JournalEvent = Api['list_events']['output']['events'][number];

export interface EventOptions {
  /** The `seq` to continue after, or 0 for the whole history. By default, only new entries are sent. */
  after?: number;
  /** Ends the stream. */
  signal?: AbortSignal;
}

/** Governor writes at least every 15 s, so a longer silence is a dead connection. */
const SILENCE_MS = 40_000;

/**
 * Yields each entry once and in order, across restarts and broken connections. Throws a `Refusal` once the token
 * is invalid.
 */
export async function* followEvents(address: Address, options: EventOptions): AsyncGenerator<JournalEvent> {
  const { signal } = options;
  let { after } = options;
  for (let failures = 0; !signal?.aborted; failures++) {
    try {
      const response = await openStream(
        address,
        `/v1/events${after === undefined ? '' : `?after=${after}`}`,
        signal,
      );
      after ??= Number(response.headers[POSITION_HEADER]);
      failures = 0;
      for await (const { data } of messagesIn(response)) {
        if (signal?.aborted) return;
        // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- our own server's event
        const event = JSON.parse(data) as JournalEvent;
        after = event.seq;
        yield event;
      }
    } catch (error) {
      if (!(error instanceof NoReply)) throw error;
    }
    await pause(failures, signal).catch(() => {});
  }
}

/** Throws `NoReply` for a temporary failure, and a `Refusal` for a permanent one. */
export async function openStream(address: Address, path: string, signal?: AbortSignal) {
  const response = await send(address, { path, signal });
  if (isEventStream(response)) return response;
  const reply = await replyIn(response);
  throw (response.statusCode ?? 0) >= 429 ? new NoReply(reply.message, false) : new Refusal(reply);
}

export async function* messagesIn(response: IncomingMessage): AsyncGenerator<EventSourceMessage> {
  const parsed: EventSourceMessage[] = [];
  const parser = createParser({ onEvent: (message) => parsed.push(message) });
  response.setTimeout(SILENCE_MS, () => response.destroy(new Error('it has gone silent')));
  try {
    for await (const chunk of response.setEncoding('utf8')) {
      parser.feed(String(chunk));
      yield* parsed.splice(0);
    }
  } catch (error) {
    throw new NoReply(error, true);
  }
}
