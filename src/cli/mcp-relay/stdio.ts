import { Console } from 'node:console';
import { once } from 'node:events';
import { Readable } from 'node:stream';
import { type McpServer, STDIO_DEFAULT_MAX_BUFFER_SIZE } from '@modelcontextprotocol/server';
import { serveStdio, StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import { markedLines, unmarkMessage } from '../../main/platform/mcp-numbers.ts';
import { untilAborted } from '../../main/platform/timing/waiting.ts';
import { createMcpServer } from '../../main/shells/server/mcp/server.ts';
import { printProblem } from '../terminal.ts';
import { type FindAddress, relayedTools } from './relay.ts';

/** Ends when the client leaves, or on the signal. */
export async function serveOnStdio(findAddress: FindAddress, signal: AbortSignal): Promise<void> {
  // One stray line on stdout, from any library, would make a client drop the connection.
  globalThis.console = new Console(process.stderr);
  let server: McpServer | undefined;
  const onListChanged = () => void server?.server.sendToolListChanged().catch(() => {});
  const tools = relayedTools(findAddress, { log: printProblem, onListChanged });
  const input = Readable.from(markedLines(process.stdin, { mostBytes: STDIO_DEFAULT_MAX_BUFFER_SIZE }));
  const transport = new StdioServerTransport(input.on('error', () => {}));
  const stdio = serveStdio(() => (server = createMcpServer(tools)), { transport });
  const receive = transport.onmessage;
  transport.onmessage = (message) => {
    unmarkMessage(message);
    receive?.(message);
  };
  await Promise.race([once(input, 'end'), untilAborted(signal)]);
  // Stdin is still being read, which would keep the process alive.
  process.stdin.destroy();
  await stdio.close();
  tools.close();
}
