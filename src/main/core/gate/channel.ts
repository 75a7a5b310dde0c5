// Carries a seller's reply to the caller who waits for it, and to storage, as it arrives.
import type { Goods, ReplyHead } from '../../../shared/commerce.ts';
import { freeBuffer } from '../../platform/free-buffer.ts';
import type { GoodsStore } from './goods-store.ts';
import type { Channel, SellerRequest } from './rail.ts';

/** A service's goods come inside its reply up to this size, so the ledger keeps them. */
const MOST_SERVICE_BYTES_IN_LEDGER = 8 * 1024 * 1024;
const MOST_REQUEST_BYTES_IN_LEDGER = 256 * 1024;

/** A caller who takes the seller's reply as a stream. No method throws, even once the caller has gone. */
export interface Recipient {
  /** `attemptId` is null for a reply that was neither paid for nor stored. */
  open(head: ReplyHead, source: { attemptId: string | null; isReplay: boolean }): void;
  /** A promise asks the writer to wait for the caller. */
  write(chunk: Uint8Array, onSent?: () => void): Promise<unknown> | undefined;
  /** Resolves once all is sent, or the caller has gone. */
  end(): Promise<void>;
  /** Cuts the reply off, so that the caller cannot take a part for the whole. */
  abort(): void;
}

/** The caller's side of a purchase that is a whole HTTP request. */
export interface HttpCall {
  request: SellerRequest;
  recipient?: Recipient;
  /** Aborted when the caller has gone without the whole reply. */
  signal?: AbortSignal;
  /** It has an idempotency key. */
  isNamed: boolean;
}

/** With no purchase to keep it for, the reply is only passed on. A reply that breaks off is left for the gate to abort. */
export function channelFor(
  store: GoodsStore,
  keptFor: { id: string; agent_id: string } | null,
  call?: HttpCall,
): Channel {
  const attemptId = keptFor?.id ?? null;
  const { request, recipient, signal } = call ?? {};
  return {
    request,
    receive(head) {
      const mostBytes = request ? MOST_REQUEST_BYTES_IN_LEDGER : MOST_SERVICE_BYTES_IN_LEDGER;
      const spool = keptFor && store.spool(keptFor.agent_id, mostBytes);
      recipient?.open(head, { attemptId, isReplay: false });
      return {
        write(chunk) {
          const isInMemory = spool?.write(chunk) === 'kept';
          return recipient?.write(chunk, isInMemory ? undefined : () => freeBuffer(chunk));
        },
        async end() {
          await recipient?.end();
          // Goods that a caller has had, and that no key will ask for again, are only a record.
          const isOnlyARecord = recipient && !signal?.aborted && !call?.isNamed;
          return spool?.end(!isOnlyARecord) ?? { body: new Uint8Array() };
        },
        discard: () => spool?.discard(),
      };
    },
  };
}

/** Sends a whole reply that Governor has. */
export async function handOver(
  store: GoodsStore,
  reply: Goods,
  recipient: Recipient,
  source: Parameters<Recipient['open']>[1],
): Promise<void> {
  const chunks = await store.read(reply);
  const { status, headers } = reply.head ?? { status: 200, headers: { 'content-type': reply.mediaType } };
  const length = String(reply.file?.size ?? reply.body.length);
  recipient.open({ status, headers: { 'content-length': length, ...headers } }, source);
  try {
    for await (const chunk of chunks) await recipient.write(chunk);
  } catch (error) {
    recipient.abort();
    throw error;
  }
  await recipient.end();
}
