// The SDK's own stdio transport reads as fast as a server writes, and leaves the children of `npx` or a script running.
import { ReadBuffer, serializeMessage, type Transport } from '@modelcontextprotocol/client';
import { markedLines, unmarking } from '../../platform/mcp-numbers.ts';
import { ISOLATED, isServiceUser } from '../../platform/storage/isolation.ts';
import { waitAtMost } from '../../platform/timing/waiting.ts';
import { startThroughRelay } from './program-relay.ts';
import { GRACE_MS, type Program, type RunningProgram, startProgram } from './program.ts';
import { MOST_MESSAGE_BYTES, throttled, TOO_LARGE } from './throttle.ts';

interface StdioServer extends Program {
  onStderr: (bytes: Buffer) => void;
  /** The cause completes "The server …". */
  onBroken: (cause: string) => void;
}

export function stdioTransport({ onStderr, onBroken, ...program }: StdioServer): Transport {
  const limit = { mostBytes: MOST_MESSAGE_BYTES, onTooLong: () => onBroken(TOO_LARGE) };
  // Marking exact numbers can make a line several times longer.
  const messages = new ReadBuffer({ maxBufferSize: 8 * MOST_MESSAGE_BYTES });
  let child: RunningProgram | undefined;
  let closing: Promise<void> | undefined;

  async function read(chunks: AsyncIterable<Buffer> | null, take: (bytes: Buffer) => void): Promise<void> {
    try {
      if (chunks) for await (const bytes of chunks) take(bytes);
    } catch {
      // The pipe was destroyed on closing.
    }
  }

  function receive(bytes: Buffer): void {
    try {
      messages.append(bytes);
    } catch {
      return onBroken(TOO_LARGE);
    }
    for (;;) {
      try {
        const message = messages.readMessage();
        if (!message) return;
        transport.onmessage?.(message);
      } catch {
        // Servers print banners and logs on stdout too.
      }
    }
  }

  async function close(): Promise<void> {
    transport.onclose?.();
    await child?.stop();
  }

  const transport: Transport = {
    async start() {
      child = isServiceUser() ? startThroughRelay(ISOLATED.programsSocket, program) : startProgram(program);
      const { stdout, stderr } = child;
      const drained = Promise.all([
        read(stdout && markedLines(throttled(stdout), limit), receive),
        read(stderr && throttled(stderr), onStderr),
      ]);
      // Its last output may still be in the pipes, but one of its children could hold them open for ever.
      void child.ended.then((cause) => waitAtMost(GRACE_MS, drained).then(() => onBroken(cause)));
    },
    async send(message) {
      if ((child?.stdin?.writableLength ?? 0) > MOST_MESSAGE_BYTES) onBroken('stopped reading its input');
      else child?.stdin?.write(serializeMessage(message));
    },
    close: () => (closing ??= Promise.resolve().then(close)),
  };
  return unmarking(transport);
}
