// The app's end of the connection from `governor mcp`.
import type { Duplex } from 'node:stream';
import { finished } from 'node:stream/promises';
import type { Tool } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { RELAY_PROTOCOL } from '../../../shared/headers.ts';
import { parseExact } from '../../../shared/json.ts';
import type { Reply } from '../../../shared/reply.ts';
import { isToolName } from '../../agents/gateway/separator.ts';
import type { Progress } from '../../plumbing/operations/operation.ts';
import { MOST_BODY_BYTES } from '../read-json.ts';
import type { AgentTools } from './agent-tools.ts';
import { lineOf, readLines, type RelayAnswer, type RelayRequest } from './relay-protocol.ts';

const DRAIN_MS = 2_000;
const MOST_LINE_CHARACTERS = MOST_BODY_BYTES + 1024;

const SWITCHING = `HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: ${RELAY_PROTOCOL}\r\n\r\n`;

const requestSchema: z.ZodType<RelayRequest> = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('call'),
    id: z.int(),
    name: z.string(),
    input: z.record(z.string(), z.unknown()),
    wantsProgress: z.boolean(),
  }),
  z.object({ kind: z.enum(['cancel', 'list']), id: z.int() }),
]);

export interface Relay {
  socket: Duplex;
  agentId: string;
  /** Asked for each request, so that a revocation binds at once. Throws if the token no longer works. */
  admit: () => Promise<unknown>;
  explain: (error: unknown) => Reply;
}

/** Ends when the connection does. */
export async function serveRelay(relay: Relay, tools: AgentTools, closing: AbortSignal): Promise<void> {
  const { socket, agentId, admit, explain } = relay;
  const cancellable = new Map<number, AbortController>();
  let sent: Tool[] | undefined;
  let unanswered = 0;

  function send(answer: RelayAnswer): void {
    // A client that does not read is sent no more than it has already asked for.
    if (!socket.write(lineOf(answer))) socket.pause();
  }

  async function answerTo(request: RelayRequest, signal?: AbortSignal): Promise<RelayAnswer> {
    const { id } = request;
    try {
      await admit();
      if (request.kind === 'call') {
        const report = (progress: Progress) =>
          socket.writableNeedDrain || send({ kind: 'progress', id, progress });
        const watch = { signal, onProgress: request.wantsProgress ? report : undefined };
        return { kind: 'reply', id, reply: await tools.call(agentId, request.name, request.input, watch) };
      }
      const [before, listed] = [sent, await tools.list(agentId)];
      sent = listed;
      return { kind: 'list', id, tools: listed === before ? undefined : listed };
    } catch (error) {
      return { kind: 'reply', id, reply: explain(error) };
    }
  }

  async function handle(request: RelayRequest): Promise<void> {
    const { id } = request;
    if (request.kind === 'cancel') return cancellable.get(id)?.abort();
    // Only another server's tool is worth stopping, and a signal is costly to make.
    if (request.kind === 'call' && isToolName(request.name)) cancellable.set(id, new AbortController());
    unanswered += 1;
    send(await answerTo(request, cancellable.get(id)?.signal));
    cancellable.delete(id);
    unanswered -= 1;
    if (closing.aborted && unanswered === 0) socket.end();
  }

  function drain(): void {
    if (unanswered === 0) socket.end();
    setTimeout(() => socket.destroy(), DRAIN_MS).unref();
  }

  socket.write(SWITCHING);
  socket.on('drain', () => socket.resume()).on('end', () => socket.destroy());
  readLines(socket, MOST_LINE_CHARACTERS, (line) => void handle(requestSchema.parse(parseExact(line))));
  const stop = tools.watch(agentId, () => send({ kind: 'changed' }));
  if (closing.aborted) drain();
  closing.addEventListener('abort', drain);

  await finished(socket).catch(() => {});
  closing.removeEventListener('abort', drain);
  stop();
  for (const call of cancellable.values()) call.abort();
}
