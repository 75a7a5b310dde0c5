// Makes one call, and retries it only where that cannot do anything twice.
import { setTimeout as sleep } from 'node:timers/promises';
import { PASSPHRASE_HEADER } from '../shared/headers.ts';
import { stringifyExact } from '../shared/json.ts';
import type { Reply } from '../shared/reply.ts';
import { type Address, type Exchange, NoReply, pauseAfter, replyIn, send } from './transport.ts';

export interface CallOptions {
  /** Stops waiting, and rejects. A payment under way goes on. */
  signal?: AbortSignal;
  /** The operator's passphrase, for a call that loosens a limit. */
  passphrase?: string;
}

/** Governor gives these refusals before it acts, so any call can be retried after them. */
const REFUSED_BEFORE_ACTING = ['RATE_LIMITED', 'SHUTTING_DOWN'];

/** Whether repeating the call is harmless, because it returns the first result or changes nothing. */
export function isRepeatable(name: string, input: object): boolean {
  if (name === 'start_session') return 'session_id' in input && input.session_id !== undefined;
  if (name === 'paid_fetch') return 'idempotency_key' in input && input.idempotency_key !== undefined;
  return /^(get_|list_|(purchase_service|find_service|reconcile_receipt|finish_session|delegate_budget|revoke_delegation|freeze)$)/.test(
    name,
  );
}

export const headersFor = (passphrase: string | undefined): Record<string, string> =>
  passphrase === undefined ? {} : { [PASSPHRASE_HEADER]: Buffer.from(passphrase).toString('base64') };

export async function callWithRetries(
  address: Address,
  name: string,
  input: object,
  { signal, passphrase, retries }: CallOptions & { retries: number },
): Promise<Reply> {
  const path = `/v1/${encodeURIComponent(name)}`;
  let body: string;
  try {
    body = stringifyExact(input);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    return { ok: false, code: 'INVALID_ARGUMENTS', data: null, message: error.message };
  }
  const exchange = { path, body, headers: headersFor(passphrase), signal };
  const mayRepeat = isRepeatable(name, input);
  /** A try that was sent and got no reply. It is remembered, because a later refusal does not show whether it acted. */
  let lost: NoReply | undefined;

  for (let failures = 0; ; failures++) {
    const isLast = failures >= retries;
    try {
      const reply = await replyIn(await send(address, exchange));
      const isTemporary =
        REFUSED_BEFORE_ACTING.includes(reply.code) || (mayRepeat && reply.code === 'STORAGE_UNAVAILABLE');
      if (!isTemporary) return reply;
      if (isLast) return lost ? unreachable(address, lost) : reply;
    } catch (error) {
      signal?.throwIfAborted();
      if (!(error instanceof NoReply)) throw error;
      if (error.wasSent) lost = error;
      if (isLast || (lost && !mayRepeat)) return unreachable(address, lost ?? error);
    }
    await pause(failures, signal);
  }
}

/** Rejects with the signal's own reason, as `fetch` does. */
export const pause = (failures: number, signal: AbortSignal | undefined, mostMs = Infinity) =>
  sleep(Math.min(pauseAfter(failures), mostMs), undefined, { signal }).catch(() => signal?.throwIfAborted());

/** Sends a request once. No reply is a refusal too. */
export const callOnce = (address: Address, exchange: Exchange): Promise<Reply> =>
  send(address, exchange)
    .then(replyIn)
    .catch((error: unknown) => {
      if (error instanceof NoReply) return unreachable(address, error);
      throw error;
    });

export function unreachable({ url }: Pick<Address, 'url'>, { message, wasSent }: NoReply): Reply<never> {
  const next = wasSent ? 'It may have acted: check what it did.' : 'Nothing was sent.';
  const what = message.startsWith('its certificate') ? 'is not trusted' : 'did not answer';
  return {
    ok: false,
    code: 'APP_UNREACHABLE',
    data: null,
    message: `Governor at ${url.origin} ${what} (${message}). ${next}`,
  };
}
