// An isolated core starts no program itself, because the program could read the keys. A relay that runs as the
// operator's user does. Each connection carries one program: its description, and then its input and output.
import { connect, type Socket } from 'node:net';
import { PassThrough, type Readable, Writable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { z } from 'zod';
import { messageOf } from '../../../shared/errors.ts';
import { quoted } from '../../../shared/quoted.ts';
import { waitAtMost } from '../../platform/timing/waiting.ts';
import { GRACE_MS, type Program, type RunningProgram, startProgram } from './program.ts';
import { MOST_MESSAGE_BYTES } from './throttle.ts';

const FRAME = { program: 0, stdin: 1, stdout: 2, stderr: 3, ended: 4 };
/** A frame begins with its kind in one byte, and its length in two. */
const HEAD_BYTES = 3;
const MOST_FRAME_BYTES = 0xffff;

const programSchema = z.object({
  command: z.string(),
  args: z.array(z.string()),
  cwd: z.string().nullable(),
  env: z.record(z.string(), z.string()),
});

function framed(kind: number, bytes: Buffer): Buffer {
  const parts: Buffer[] = [];
  for (let start = 0; start < bytes.length; start += MOST_FRAME_BYTES) {
    const part = bytes.subarray(start, start + MOST_FRAME_BYTES);
    parts.push(Buffer.of(kind, part.length >> 8, part.length & 0xff), part);
  }
  return Buffer.concat(parts);
}

async function* framesOf(socket: Socket) {
  let held = Buffer.alloc(0);
  for await (const chunk of socket.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    held = Buffer.concat([held, chunk]);
    while (held.length >= HEAD_BYTES && held.length >= HEAD_BYTES + held.readUInt16BE(1)) {
      const end = HEAD_BYTES + held.readUInt16BE(1);
      yield { kind: held[0], bytes: held.subarray(HEAD_BYTES, end) };
      held = held.subarray(end);
    }
  }
}

/** Waits until the bytes are taken, so that neither side holds more than it can pass on. */
const pass = (to: Writable, bytes: Buffer) => new Promise((resolve) => to.write(bytes, resolve));

/** The core's side. */
export function startThroughRelay(socketPath: string, program: Program): RunningProgram {
  const socket = connect(socketPath).on('error', () => {});
  const [stdout, stderr] = [new PassThrough(), new PassThrough()];
  // An empty frame ends the description.
  socket.write(framed(FRAME.program, Buffer.from(JSON.stringify(program))));
  socket.write(Buffer.of(FRAME.program, 0, 0));

  async function receive(): Promise<string> {
    try {
      for await (const { kind, bytes } of framesOf(socket)) {
        if (kind === FRAME.ended) return bytes.toString().replace(/\p{C}/gu, '').slice(0, 200);
        await pass(kind === FRAME.stdout ? stdout : stderr, bytes);
      }
      return 'was ended with governor-programs.service';
    } catch (error) {
      return `could not be reached through governor-programs.service: ${quoted(messageOf(error))}`;
    } finally {
      stdout.end();
      stderr.end();
    }
  }
  const ended = receive();

  const stdin = new Writable({
    write: (bytes: Buffer, _encoding, done) => void socket.write(framed(FRAME.stdin, bytes), () => done()),
  });
  async function stop(): Promise<void> {
    socket.end();
    await waitAtMost(3 * GRACE_MS, ended);
    for (const stream of [socket, stdout, stderr]) stream.destroy();
  }
  return { stdin, stdout, stderr, ended, stop };
}

/** The relay's side. The socket must allow half-open connections. The program is stopped when the core's half ends. */
export async function relayProgram(socket: Socket): Promise<void> {
  socket.on('error', () => {});
  const end = (cause: string) => socket.end(framed(FRAME.ended, Buffer.from(cause)));
  async function forward(kind: number, output: Readable | null): Promise<void> {
    if (output)
      for await (const bytes of output as AsyncIterable<Buffer>) await pass(socket, framed(kind, bytes));
  }
  async function report({ stdout, stderr, ended }: RunningProgram): Promise<void> {
    const drained = Promise.allSettled([forward(FRAME.stdout, stdout), forward(FRAME.stderr, stderr)]);
    const cause = await ended;
    await waitAtMost(GRACE_MS, drained);
    end(cause);
  }

  const description: Buffer[] = [];
  let running: RunningProgram | undefined;
  try {
    for await (const { bytes } of framesOf(socket)) {
      // This does not wait, or a program that stopped reading would hide the end of the connection.
      if (running?.stdin && running.stdin.writableLength > MOST_MESSAGE_BYTES)
        end('stopped reading its input');
      else if (running) running.stdin?.write(bytes);
      else if (bytes.length > 0) description.push(bytes);
      else
        void report(
          (running = startProgram(programSchema.parse(JSON.parse(Buffer.concat(description).toString())))),
        );
    }
  } catch {
    end('could not be started. Check its program and its folder');
  }
  await running?.stop();
  await waitAtMost(
    GRACE_MS,
    finished(socket).catch(() => {}),
  );
  socket.destroy();
}
