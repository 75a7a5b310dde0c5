// The relay's requests to the app's /mcp endpoint. The endpoint keeps no session, so each request is one JSON-RPC
// message on a kept-alive connection. The SDK's client would add a handshake and validate every result a second time.
// An answer is plain JSON, except that another server's tool and a resource come as a stream of events.
import type { IncomingMessage } from 'node:http';
import { messagesIn } from '../../client/events.ts';
import { type Address, asReply, isEventStream, jsonIn, send } from '../../client/transport.ts';
import type { Progress, Watch } from '../../main/platform/operations/operation.ts';
import { MOST_BODY_BYTES, tooLarge } from '../../main/shells/server/read-json.ts';
import { errorOf } from '../../shared/errors.ts';
import { isObject, parseExact } from '../../shared/json.ts';

const HEADERS = { accept: 'application/json, text/event-stream' };

interface Message<Result> {
  result?: Result;
  error?: { message: string };
  params?: Progress;
}

const isMessage = <Result>(body: unknown): body is Message<Result> => isObject(body) && 'jsonrpc' in body;

/** Governor says why it turned a request away, for example that the token was revoked. */
function refusalIn(body: unknown, response: IncomingMessage): Error {
  const { code, message = '' } = asReply(body, response);
  return errorOf({ code, message });
}

/** Opens the stream that announces changes to the agent's tools. */
export async function openChanges(address: Address, signal: AbortSignal): Promise<IncomingMessage> {
  const response = await send(address, { path: '/mcp', headers: HEADERS, signal });
  if (isEventStream(response)) return response;
  throw refusalIn(await jsonIn(response), response);
}

/** Aborting the signal closes the connection, which cancels the call. */
export async function request<Result>(
  address: Address,
  method: 'tools/list' | 'tools/call' | 'resources/read',
  params: object,
  { signal, onProgress }: Watch,
): Promise<Result> {
  const _meta = onProgress && { progressToken: 1 };
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method, params: { ...params, _meta } });
  if (Buffer.byteLength(body) > MOST_BODY_BYTES) throw tooLarge();

  const response = await send(address, { path: '/mcp', headers: HEADERS, body, signal });
  let answer: Message<Result> = {};
  if (isEventStream(response)) {
    // The stream is read to its end, so that the connection can be used again.
    for await (const { data } of messagesIn(response)) {
      const message = parseExact(data);
      if (!isMessage<Result>(message)) continue;
      if (message.params) onProgress?.(message.params);
      else answer = message;
    }
  } else {
    const message = await jsonIn(response);
    if (!isMessage<Result>(message)) throw refusalIn(message, response);
    answer = message;
  }
  if (answer.result) return answer.result;
  throw new Error(answer.error?.message ?? 'the connection was closed');
}
