// `codex app-server`: JSON-RPC without its `jsonrpc` field, one message a line, on the child's stdio.
import { createInterface } from 'node:readline';
import { stripVTControlCharacters } from 'node:util';
import crossSpawn from 'cross-spawn';
import { z } from 'zod';
import { IDENTITY } from '../../main/features/gateway/identity.ts';
import { jsonOf } from '../../main/platform/http/json.ts';
import { waitAtMost } from '../../main/platform/timing/waiting.ts';
import { GovernorError, messageOf } from '../../shared/errors.ts';
import { parseExact } from '../../shared/json.ts';
import type { Launch } from './launch.ts';

const REQUEST_TIMEOUT_MS = 90_000;
const EXIT_GRACE_MS = 5_000;
const STDERR_KEPT = 600;
const METHOD_NOT_FOUND = -32_601;

export type RequestId = string | number;

const messageSchema = z.object({
  id: z.union([z.string(), z.number()]).optional(),
  method: z.string().optional(),
  params: z.unknown().optional(),
  result: z.unknown().optional(),
  error: z.object({ message: z.string() }).optional(),
});

export interface Listeners {
  onNotification(method: string, params: unknown): void;
  /** A rejection is sent as an error, which Codex takes as a refusal. */
  onRequest(id: RequestId, method: string, params: unknown): Promise<object>;
  /** Not called after `close`. */
  onExit(error: GovernorError): void;
}

export type AppServer = Awaited<ReturnType<typeof startAppServer>>;

const failure = (message: string) => new GovernorError('CODEX_FAILED', message);

export async function startAppServer(cwd: string, { args, env }: Launch, listeners: Listeners) {
  const child = crossSpawn.spawn('codex', [...args, 'app-server'], {
    cwd,
    env,
    // It is detached so that Ctrl+C does not kill it in the middle of a turn. Codex exits when its stdin closes.
    detached: process.platform !== 'win32',
  });
  const waiting = new Map<RequestId, PromiseWithResolvers<{ result: unknown }>>();
  const exit = Promise.withResolvers<void>();
  let lastId = 0;
  let stderrTail = '';
  let isClosing = false;
  let exitError: GovernorError | undefined;

  function handleExit(error: GovernorError): void {
    if (exitError) return;
    exitError = error;
    for (const { reject } of waiting.values()) reject(error);
    exit.resolve();
    if (!isClosing) listeners.onExit(error);
  }
  child.on('error', (error) => {
    const advice = 'Install it with `npm install -g @openai/codex`, and sign in with `codex login`.';
    handleExit(
      new GovernorError('CODEX_UNAVAILABLE', `Codex could not be started (${error.message}). ${advice}`),
    );
  });
  child.on('close', (code, signal) => {
    const cause = signal
      ? `was ended by ${signal}.`
      : `exited with code ${code}. ${stripVTControlCharacters(stderrTail)}`;
    handleExit(failure(`Codex ${cause.trim()}`));
  });
  child.stdin.on('error', () => {});
  child.stderr
    .setEncoding('utf8')
    .on('data', (text: string) => (stderrTail = (stderrTail + text).slice(-STDERR_KEPT)));

  const send = (message: object) => void child.stdin.write(`${JSON.stringify(message)}\n`);

  // Codex leaves U+2028 and U+2029 unescaped in its JSON, and readline would end a line at them.
  const lines = createInterface({ input: child.stdout.setEncoding('utf8').compose(escapingSeparators) });
  lines.on('line', (line) => {
    const { id, method, params, result, error } =
      messageSchema.safeParse(jsonOf(Buffer.from(line), parseExact)).data ?? {};
    if (id === undefined) {
      if (method) listeners.onNotification(method, params);
    } else if (method) {
      listeners.onRequest(id, method, params).then(
        (answer) => send({ id, result: answer }),
        (cause: unknown) => send({ id, error: { code: METHOD_NOT_FOUND, message: messageOf(cause) } }),
      );
    } else if (error) waiting.get(id)?.reject(failure(`Codex refused: ${error.message}`));
    else waiting.get(id)?.resolve({ result });
  });

  async function request<Result = unknown>(method: string, params: object, shape?: z.ZodType<Result>) {
    if (exitError) throw exitError;
    const id = ++lastId;
    const pending = Promise.withResolvers<{ result: unknown }>();
    waiting.set(id, pending);
    send({ id, method, params });
    const answer = await waitAtMost(REQUEST_TIMEOUT_MS, pending.promise).finally(() => waiting.delete(id));
    if (!answer) throw failure(`Codex did not answer ${method}.`);
    const read = (shape ?? z.custom<Result>()).safeParse(answer.result);
    if (read.success) return read.data;
    throw failure(`Codex's answer to ${method} was not understood. Governor is tested with Codex 0.177.`);
  }

  await request('initialize', { clientInfo: { ...IDENTITY, title: 'Governor' }, capabilities: null });
  send({ method: 'initialized' });

  return {
    request,
    async close(): Promise<void> {
      isClosing = true;
      child.stdin.end();
      await waitAtMost(EXIT_GRACE_MS, exit.promise);
      if (!exitError) child.kill('SIGKILL');
    },
  };
}

async function* escapingSeparators(chunks: AsyncIterable<string>): AsyncIterable<string> {
  for await (const chunk of chunks)
    yield chunk.replaceAll('\u2028', '\\u2028').replaceAll('\u2029', '\\u2029');
}
