// The SDK's own stdio transport reads as fast as a server writes, and leaves the children of `npx` or a script running.
import type { ChildProcess } from 'node:child_process';
import { homedir } from 'node:os';
import { ReadBuffer, serializeMessage, type Transport } from '@modelcontextprotocol/client';
import { getDefaultEnvironment } from '@modelcontextprotocol/client/stdio';
import spawn from 'cross-spawn';
import { markedLines, unmarking } from '../../../plumbing/mcp-numbers.ts';
import { waitAtMost } from '../../../plumbing/timing/waiting.ts';
import { MOST_MESSAGE_BYTES, paced, TOO_LARGE } from './pace.ts';

/** After its input is closed, and again after SIGTERM. */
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
  // Marking its numbers makes a line several times longer at most.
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
      // Nothing of it is left.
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
      // Not Governor's own folder, whose .env many servers would load. In a group of its own, so that all of it can be ended.
      const options = { cwd: cwd ?? homedir(), detached: HAS_GROUPS, windowsHide: true };
      child = spawn(command, args, { ...options, env: { ...getDefaultEnvironment(), ...env } });
      const { stdout, stderr } = child;
      const drained = Promise.all([
        read(stdout && markedLines(paced(stdout), limit), receive),
        read(stderr && paced(stderr), onStderr),
      ]);
      child.stdin?.on('error', () => {});
      child.on('error', ({ code }: NodeJS.ErrnoException) => {
        exit.resolve();
        onBroken(`could not be started (${code}). Check its program and its folder`);
      });
      child.on('exit', (code, signalName) => {
        exit.resolve();
        // Its last words may still be in the pipes, which a child of its own can hold open for ever.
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
