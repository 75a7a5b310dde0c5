// The MCP SDK parses messages with `JSON.parse`. Numbers are marked before it reads them, and put back afterwards.
import { ReadableStream as NodeStream } from 'node:stream/web';
import type { JSONRPCMessage, Transport } from '@modelcontextprotocol/client';
import { isObject, markNumbers, unmarkNumbers } from '../../shared/json.ts';

/** Where a message has a tool's input or result. The SDK wants a float everywhere else. */
const PAYLOADS = [
  ['params', 'arguments'],
  ['result', 'structuredContent'],
  ['error', 'data'],
] as const;

const [LF, CR] = [0x0a, 0x0d];

/** Changes the message in place. */
export function unmarkMessage(message: JSONRPCMessage): void {
  const parts: Record<string, unknown> = message;
  for (const [name, field] of PAYLOADS) {
    const part = parts[name];
    if (isObject(part) && field in part) part[field] = unmarkNumbers(part[field]);
  }
  unmarkNumbers(message, Number);
}

/** The SDK's client keeps this listener when it connects, and calls it before its own. */
export const unmarking = <Wire extends Transport>(transport: Wire) =>
  Object.assign(transport, { onmessage: unmarkMessage });

interface LineOptions {
  mark?: (line: string) => string;
  /** A longer line ends the stream. */
  mostBytes?: number;
  onTooLong?: () => void;
}

/** No string or number in JSON spans two lines, so a stream is marked one whole line at a time. */
export async function* markedLines(
  chunks: AsyncIterable<Uint8Array>,
  { mark = markNumbers, mostBytes = Infinity, onTooLong }: LineOptions,
) {
  let held: Uint8Array[] = [];
  let heldBytes = 0;
  const marked = (bytes: Uint8Array[]) =>
    Buffer.from(
      Buffer.concat(bytes)
        .toString()
        .replace(/[^\r\n]+/g, (line) => mark(line)),
    );

  for await (const chunk of chunks) {
    const end = Math.max(chunk.lastIndexOf(LF), chunk.lastIndexOf(CR)) + 1;
    if (heldBytes + (chunk.indexOf(LF) + 1 || chunk.length) > mostBytes) return onTooLong?.();
    if (end > 0) {
      yield marked([...held, chunk.subarray(0, end)]);
      [held, heldBytes] = [[], 0];
    }
    held.push(chunk.subarray(end));
    heldBytes += chunk.length - end;
  }
  if (heldBytes > 0) yield marked(held);
}

const markEventLine = (line: string) => (line.startsWith('data:') ? markNumbers(line) : line);

/** An MCP server's response, whose body is JSON or a stream of events. */
export function withMarkedBody(
  { status, headers }: { status: number; headers: Iterable<[string, string]> },
  body: AsyncIterable<Uint8Array> | null,
): Response {
  const init = { status, headers: new Headers([...headers]) };
  const isEvents = /^text\/event-stream/i.test(init.headers.get('content-type') ?? '');
  const lines = body && markedLines(body, { mark: isEvents ? markEventLine : markNumbers });
  return new Response(lines && (NodeStream.from(lines) as ReadableStream), init);
}
