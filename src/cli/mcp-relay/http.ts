// The relay's requests to the app's /mcp endpoint. The endpoint keeps no session, so each request is one JSON-RPC
// message on a kept-alive connection. The SDK's client would add a handshake and validate every result a second time.
import type { IncomingMessage } from 'node:http';
import { messagesIn } from '../../client/events.ts';
import { type Address, replyIn, send } from '../../client/transport.ts';
import type { Progress, Watch } from '../../main/platform/operations/operation.ts';
import { MOST_BODY_BYTES, tooLarge } from '../../main/shells/server/read-json.ts';
import { errorOf } from '../../shared/errors.ts';
import { parseExact } from '../../shared/json.ts';

const HEADERS = { accept: 'application/json, text/event-stream' };

interface Message<Result> {
  result?: Result;
  error?: { message: string };
  params?: Progress;
}

/** Without a body, this opens the stream that announces changes to the agent's tools. */
export async function openMcpStream(
  address: Address,
  signal: AbortSignal | undefined,
  body?: string,
): Promise<IncomingMessage> {
  const response = await send(address, { path: '/mcp', headers: HEADERS, body, signal });
  if (response.headers['content-type']?.startsWith('text/event-stream')) return response;
  // Governor says why it turned the request away, for example that the token was revoked.
  const { code, message = '' } = await replyIn(response);
  throw errorOf({ code, message });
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

  let answer: Message<Result> = {};
  // The stream is read to its end, so that the connection can be used again.
  for await (const { data } of messagesIn(await openMcpStream(address, signal, body))) {
    // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- our own server's message
    const message = parseExact(data) as Message<Result>;
    if (message.params) onProgress?.(message.params);
    else answer = message;
  }
  if (answer.result) return answer.result;
  throw new Error(answer.error?.message ?? 'the connection was closed');
}
