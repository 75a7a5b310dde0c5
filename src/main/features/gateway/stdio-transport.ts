// The SDK's own stdio transport reads as fast as a server writes, and leaves the children of `npx` or a script running.
import type { ChildProcess } from 'node:child_process';
import { homedir } from 'node:os';
import { ReadBuffer, serializeMessage, type Transport } from '@modelcontextprotocol/client';
import { getDefaultEnvironment } from '@modelcontextprotocol/client/stdio';
import spawn from 'cross-spawn';
import { markedLines, unmarking } from '../../platform/mcp-numbers.ts';
import { waitAtMost } from '../../platform/timing/waiting.ts';
import { MOST_MESSAGE_BYTES, throttled, TOO_LARGE } from './throttle.ts';

/** How long a program has to exit after its input is closed, and again after SIGTERM. */
const GRACE_MS = 1_000;
const HAS_GROUPS = process.platform !== 'win32';

export interface Program {
  command: string;
  args: string[];
  cwd: string | null;
  env: Record<string, string>;
  onStderr: (bytes: Buffer) => void;
  /** The cause completes "The server …". */
  onBroken: (cause: string) => void;
}

export function stdioTransport({ command, args, cwd, env, onStderr, onBroken }: Program): Transport {
  const limit = { mostBytes: MOST_MESSAGE_BYTES, onTooLong: () => onBroken(TOO_LARGE) };
  // Marking exact numbers can make a line several times longer.
  const messages = new ReadBuffer({ maxBufferSize: 8 * MOST_MESSAGE_BYTES });
  const exit = Promise.withResolvers<void>();
  let child: ChildProcess | undefined;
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

  function signal(name: NodeJS.Signals): void {
    try {
      if (HAS_GROUPS && child?.pid) process.kill(-child.pid, name);
      else child?.kill(name);
    } catch {
      // The process has already exited.
    }
  }

  const exitOrGrace = () => waitAtMost(GRACE_MS, exit.promise);

  async function close(): Promise<void> {
    transport.onclose?.();
    child?.stdin?.end();
    await exitOrGrace();
    signal('SIGTERM');
    await exitOrGrace();
    signal('SIGKILL');
    for (const pipe of child?.stdio ?? []) pipe?.destroy();
  }

  const transport: Transport = {
    async start() {
      // It does not start in Governor's folder, whose .env many servers would load. It gets its own process group,
      // so that its children can be ended with it.
      const options = { cwd: cwd ?? homedir(), detached: HAS_GROUPS, windowsHide: true };
      child = spawn(command, args, { ...options, env: { ...getDefaultEnvironment(), ...env } });
      const { stdout, stderr } = child;
      const drained = Promise.all([
        read(stdout && markedLines(throttled(stdout), limit), receive),
        read(stderr && throttled(stderr), onStderr),
      ]);
      child.stdin?.on('error', () => {});
      child.on('error', ({ code }: NodeJS.ErrnoException) => {
        exit.resolve();
        onBroken(`could not be started (${code}). Check its program and its folder`);
      });
      child.on('exit', (code, signalName) => {
        exit.resolve();
        // Its last output may still be in the pipes, but one of its children could hold them open for ever.
        void waitAtMost(GRACE_MS, drained).then(() =>
          onBroken(code === null ? `was ended by ${signalName}` : `exited with code ${code}`),
        );
      });
    },
    async send(message) {
      if ((child?.stdin?.writableLength ?? 0) > MOST_MESSAGE_BYTES) onBroken('stopped reading its input');
      else child?.stdin?.write(serializeMessage(message));
    },
    close: () => (closing ??= Promise.resolve().then(close)),
  };
  return unmarking(transport);
}
