// Sends one message, signed as Standard Webhooks says, and records how it went.
import { messageOf } from '../../../shared/errors.ts';
import type { Health, Message, Secrets } from './store.ts';

const TIMEOUT_MS = 15_000;
const MOST_REPLY_BYTES = 1 << 20;
const RETRY_MS = [5_000, 30_000, 120_000, 600_000];
const LONGEST_RETRY_MS = 1_800_000;
const FAILURES_UNTIL_NOTICE = 3;

/** The receiver will never take this message, though it may take the next. */
const REJECTED = [400, 413, 422];
/** The URL is wrong or has been withdrawn. */
const GONE = [401, 403, 404, 410];

interface Attempt {
  /** Null if no answer came. */
  status: number | null;
  problem: string | null;
  /** How long the receiver asked to be left alone. */
  pauseMs: number;
}

async function post(secrets: Secrets, { id, body }: Message): Promise<Attempt> {
  const [{ Webhook }, { createConnections, exchange, headerOf }] = await Promise.all([
    import('standardwebhooks'),
    import('../../platform/http/client.ts'),
  ]);
  // The receiver compares this with its own clock, so it is the time of the attempt.
  const sentAt = new Date();
  const headers = {
    'content-type': 'application/json',
    'webhook-id': id,
    'webhook-timestamp': String(Math.floor(sentAt.getTime() / 1000)),
    'webhook-signature': new Webhook(secrets.signing_secret).sign(id, sentAt, body),
  };
  const connections = createConnections();
  try {
    const [url, limits] = [new URL(secrets.url), { timeoutMs: TIMEOUT_MS, maxBodyBytes: MOST_REPLY_BYTES }];
    const reply = await exchange(connections, { url, method: 'POST', headers, body, ...limits });
    const { status } = reply;
    // Discord says when its allowance is used up, even on a success. Its Retry-After has been in milliseconds.
    const isUsedUp = status === 429 || headerOf(reply, 'x-ratelimit-remaining') === '0';
    const seconds =
      (isUsedUp && headerOf(reply, 'x-ratelimit-reset-after')) || headerOf(reply, 'retry-after') || '0';
    const pauseMs = Number(seconds) * 1000 || Date.parse(seconds) - sentAt.getTime();
    // Slack names the fault in one word. Any other body could repeat the URL.
    const word = /^[a-z]+(_[a-z]+){1,5}$/.exec(reply.body.toString('utf8', 0, 100))?.[0];
    const problem = `It answered ${status}${word ? ` (${word})` : ''}.`;
    return { status, problem: status < 300 ? null : problem, pauseMs: pauseMs > 0 ? pauseMs : 0 };
  } catch (error) {
    return { status: null, problem: `It ${messageOf(error)}.`, pauseMs: 0 };
  } finally {
    void connections.destroy();
  }
}

/** `isDone` says that the message is not to be sent again. */
export async function deliver(
  secrets: Secrets,
  message: Message,
  health: { read(): Promise<Health>; write(health: Health): Promise<void> },
  now: () => number,
): Promise<{ isDone: boolean; problem: string | null }> {
  const { status, problem, pauseMs } = await post(secrets, message);
  const after = (ms: number) => now() + Math.min(ms, LONGEST_RETRY_MS);
  if (problem === null) {
    await health.write({ sent_at: now(), failures: 0, problem, is_failing: false, retry_at: after(pauseMs) });
    return { isDone: true, problem };
  }
  const before = await health.read();
  const failures = before.failures + 1;
  const isRejected = REJECTED.includes(status ?? 0);
  const isAskedToWait = status === 429 && pauseMs > 0;
  const backOffMs = isRejected || isAskedToWait ? 0 : (RETRY_MS[before.failures] ?? LONGEST_RETRY_MS);
  await health.write({
    ...before,
    failures,
    problem,
    is_failing: isRejected || GONE.includes(status ?? 0) || failures >= FAILURES_UNTIL_NOTICE,
    retry_at: after(Math.max(pauseMs, backOffMs)),
  });
  return { isDone: isRejected, problem };
}
