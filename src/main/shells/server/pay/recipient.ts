import type { ServerResponse } from 'node:http';
import { PAY_HEADERS } from '../../../../shared/pay-route.ts';
import type { Recipient } from '../../../core/gate/channel.ts';
import type { Slot } from '../../../platform/operations/operation.ts';
import { headersForCaller, type Target } from './reply-headers.ts';

/** A caller who reads nothing for this long is cut off, so that goods which are paid for still reach storage. */
const STALL_MS = 60_000;
/** Node's own limit is one chunk, and to pause the seller after each would double the cost of large goods. */
const UNSENT_BYTES = 1024 * 1024;

/** Streams a seller's reply to an HTTP client. `signal` is aborted if the client goes without all of it. */
export function recipientOn(response: ServerResponse, target: Target | null, slot?: Slot) {
  const gone = new AbortController();
  let wake: (() => void) | undefined;
  let isClosed = false;
  let isOpen = false;
  /** A client that has all the bytes that were announced may hang up before the reply is ended. */
  let bytesOwed = Infinity;

  function onClose(): void {
    isClosed = true;
    if (!response.writableFinished && (bytesOwed > 0 || response.writableLength > 0)) gone.abort();
    wake?.();
  }
  if (response.destroyed) onClose();
  else response.once('close', onClose).on('drain', () => wake?.());

  function untilWoken(): Promise<void> {
    const stall = setTimeout(() => response.destroy(), STALL_MS);
    return new Promise((resolve) => {
      wake = () => resolve(clearTimeout(stall));
    });
  }

  const recipient: Recipient = {
    open(head, { attemptId, isReplay }) {
      if (isOpen || isClosed) return;
      isOpen = true;
      const headers = headersForCaller(head, target);
      if (attemptId !== null) headers[PAY_HEADERS.attempt] = attemptId;
      if (isReplay) headers[PAY_HEADERS.replayed] = 'true';
      try {
        response.writeHead(head.status, headers);
      } catch {
        // Node refuses a header that HTTP does not allow.
        return void response.destroy();
      }
      bytesOwed = Number(headers['content-length'] ?? Infinity);
      // Headers that come with the first bytes share their packet. Those of a slow stream do not wait for it.
      if (bytesOwed === Infinity) response.flushHeaders();
    },
    write(chunk, onSent) {
      if (isClosed || response.writableEnded) return undefined;
      bytesOwed -= chunk.length;
      const isSent = response.write(chunk, onSent);
      const unsent = response.writableLength;
      slot?.holdPeak(unsent);
      const hasRoom = unsent < UNSENT_BYTES && (slot?.partInUse() ?? 0) < 1 / 2;
      return isSent || hasRoom ? slot?.pauseIfAhead() : untilWoken();
    },
    async end() {
      if (isClosed) return;
      response.end();
      while (!isClosed && !response.writableFinished) await untilWoken();
    },
    abort() {
      if (!response.writableEnded) response.destroy();
    },
  };
  return { recipient, signal: gone.signal, isOpen: () => isOpen || isClosed };
}
