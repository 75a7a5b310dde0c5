// One connection to a server, from its start until it breaks.
import {
  Client,
  type jsonSchemaValidator,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
} from '@modelcontextprotocol/client';
import { GovernorError, messageOf } from '../../../shared/errors.ts';
import { printable, quoted } from '../../../shared/quoted.ts';
import type { CallTool, ToolReply } from '../../payments/x402/tool-call.ts';
import { MCP_KEYS } from '../../payments/x402/wire.ts';
import { isTooDeep } from '../../platform/nesting.ts';
import type { Progress, Watch } from '../../platform/operations/operation.ts';
import { httpTransport } from './http-transport.ts';
import { IDENTITY } from './identity.ts';
import { redacted, secretVariants } from './redact.ts';
import { sanitizeTool } from './sanitize-tool.ts';
import { stdioTransport } from './stdio-transport.ts';
import type { ListedTool } from './store.ts';
import type { Upstream } from './upstreams.ts';

/** `npx` may download the server first. */
const START_MS = 60_000;
const MOST_TOOLS = 500;
const MOST_PAGES = 100;
const MOST_CALLS = 64;
const MOST_RESULT_NESTING = 100;
const PAYMENTS_HIDDEN = 16;
const MOST_PROGRESS_CHARACTERS = 500;
const STDERR = { keptBytes: 32 * 1024, shownCharacters: 1_000 };

/** Output schemas are never run, because a server could supply a pattern that never finishes matching. */
const UNCHECKED: jsonSchemaValidator = {
  getValidator: () => () => ({ valid: false, data: undefined, errorMessage: 'Schemas are not checked' }),
};

export interface ToolCall extends Watch {
  tool: string;
  input: Record<string, unknown>;
  payment?: Parameters<CallTool>[2];
}

/** The server has forgotten the session, as after a restart, and so ran nothing. */
export class SessionEnded extends GovernorError {}

export interface ConnectionEvents {
  onListChanged: () => void;
  onBroken: (failure: GovernorError) => void;
}

export type Connection = ReturnType<typeof createConnection>;

export function createConnection(
  upstream: Upstream,
  secrets: Record<string, string>,
  events: ConnectionEvents,
) {
  const { name, launch, timeout_seconds } = upstream;
  const variants = secretVariants(secrets);
  let payments: string[] = [];
  const redact = <Value>(value: Value) => redacted(value, [...payments, ...variants]);
  const failure = (cause: string, code: Uppercase<string> = 'UPSTREAM_UNAVAILABLE') =>
    new GovernorError(code, `The MCP server "${name}" ${cause}.`);

  let stderr = Buffer.alloc(0);
  let broken: GovernorError | undefined;
  let calls = 0;

  function onBroken(cause: string): GovernorError {
    if (broken) return broken;
    events.onBroken((broken = failure(cause)));
    return broken;
  }
  const onStderr = (bytes: Buffer) => (stderr = Buffer.concat([stderr, bytes]).subarray(-STDERR.keptBytes));
  const transport =
    'url' in launch
      ? httpTransport({ ...launch, headers: secrets, onBroken })
      : stdioTransport({ ...launch, env: secrets, onStderr, onBroken });

  // It declares no capability, so a server cannot ask for a model, the user or a folder.
  const client = new Client(IDENTITY, {
    jsonSchemaValidator: UNCHECKED,
    logger: {},
    // Some stdio servers exit if the first request is not `initialize`.
    versionNegotiation: { mode: 'url' in launch ? 'auto' : 'legacy' },
    listChanged: { tools: { autoRefresh: false, debounceMs: 0, onChanged: events.onListChanged } },
  });

  /** The URL may hold a secret, so it is removed from any message that is passed on. */
  function causeOf(error: unknown): string {
    if (error instanceof SdkHttpError) {
      const advice = [401, 403].includes(error.status) ? 'Check its headers' : 'Check its URL';
      return `answered HTTP ${error.status}. ${advice}`;
    }
    if (isTimeout(error)) return 'did not answer in time';
    let root = error;
    while (root instanceof Error && root.cause instanceof Error) root = root.cause;
    if (root instanceof Error && 'syscall' in root && 'code' in root)
      return `could not be reached (${String(root.code)})`;
    const address = 'url' in launch ? [launch.url] : [];
    return `failed: ${quoted(redacted(redact(messageOf(root)), address))}`;
  }

  function replyFrom(raw: ToolReply['raw'], isError: boolean): ToolReply {
    if (isTooDeep(raw, MOST_RESULT_NESTING))
      throw failure(`sent a result nested more than ${MOST_RESULT_NESTING} deep`);
    const content = raw.content.map(({ _meta, ...block }) => block);
    return { isError, raw, output: redact({ content, structuredContent: raw.structuredContent }) };
  }

  const progressFrom = ({ progress, total, message }: Progress): Progress => ({
    progress,
    total,
    message: message && printable(redact(message), MOST_PROGRESS_CHARACTERS),
  });

  return {
    async start(): Promise<void> {
      await client.connect(transport, { timeout: START_MS }).catch((error: unknown) => {
        throw onBroken(causeOf(error));
      });
    },

    async list(): Promise<ListedTool[]> {
      const tools = new Map<string, ListedTool>();
      if (!client.getServerCapabilities()?.tools) return [];
      const signal = AbortSignal.timeout(START_MS);
      try {
        for (let page = 0, cursor: string | undefined; page === 0 || cursor; page++) {
          const listed = await client.request({ method: 'tools/list', params: { cursor } }, { signal });
          if (page === MOST_PAGES || tools.size + listed.tools.length > MOST_TOOLS)
            throw onBroken(`lists more than ${MOST_TOOLS} tools, or ${MOST_PAGES} pages of them`);
          for (const tool of listed.tools.flatMap((one) => sanitizeTool(one, redact) ?? []))
            tools.set(tool.name, tool);
          cursor = listed.nextCursor;
        }
      } catch (error) {
        throw onBroken(causeOf(error));
      }
      return [...tools.values()];
    },

    /** Never retries. */
    async call({ tool, input, payment, signal, onProgress }: ToolCall): Promise<ToolReply> {
      // A payment that was signed and then not sent would hold its funds until it expired.
      if (calls >= MOST_CALLS && !payment)
        throw failure(`has ${MOST_CALLS} calls under way. Try again soon`, 'RATE_LIMITED');
      if (payment)
        payments = [
          ...Object.values(payment.payload.payload).filter((part) => typeof part === 'string'),
          ...payments,
        ].slice(0, Math.max(PAYMENTS_HIDDEN, calls + 1));
      const timeout = Math.max(timeout_seconds * 1000, payment?.waitMs ?? 0);
      const params = {
        name: tool,
        arguments: input,
        _meta: payment && { [MCP_KEYS.payment]: payment.payload },
      };
      const onprogress = onProgress && ((reported: Progress) => onProgress(progressFrom(reported)));
      calls += 1;
      try {
        const result = await client.request(
          { method: 'tools/call', params },
          { timeout, signal, onprogress },
        );
        return replyFrom(result, result.isError === true);
      } catch (error) {
        if (error instanceof GovernorError) throw error;
        // Some servers ask for payment with a JSON-RPC error.
        if (error instanceof ProtocolError)
          return replyFrom(
            { content: [{ type: 'text', text: error.message }], structuredContent: error.data },
            true,
          );
        if (signal?.aborted) throw failure('was told that the call is cancelled', 'CANCELLED');
        if (isTimeout(error))
          throw failure(
            `did not answer within ${timeout / 1000} s. The tool may have run`,
            'UPSTREAM_TIMEOUT',
          );
        // The specification says 404, and servers that follow the SDK's example say 400.
        const isRefused = error instanceof SdkHttpError && [400, 404].includes(error.status);
        if (isRefused && transport.sessionId !== undefined) {
          const { code, message } = onBroken(`ended its session with HTTP ${error.status}`);
          throw new SessionEnded(code, message);
        }
        // The connection is dropped only when it is the cause, because dropping it fails its other calls.
        throw (
          broken ?? (isRefused || isUnreachable(error) ? onBroken(causeOf(error)) : failure(causeOf(error)))
        );
      } finally {
        calls -= 1;
      }
    },

    /** Returns the end of the program's stderr, which only the operator may see. */
    stderrTail(): string {
      const lines = redact(stderr.toString()).slice(-STDERR.shownCharacters).split('\n');
      return lines
        .map((line) => printable(line, STDERR.shownCharacters).trimEnd())
        .join('\n')
        .trim();
    },

    close(): Promise<void> {
      broken ??= failure('was stopped');
      return transport.close();
    },
  };
}

const isTimeout = (error: unknown) => error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout;

const isUnreachable = (error: unknown) =>
  error instanceof Error &&
  error.cause instanceof Error &&
  'syscall' in error.cause &&
  error.cause.syscall === 'connect';
