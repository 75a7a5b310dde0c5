// What a seller's reply holds, whether or not the request was paid for.
import { isUtf8 } from 'node:buffer';
import { type Goods, MOST_TRANSFER_BYTES, type ReplyHead } from '../../../shared/commerce.ts';
import { isObject } from '../../../shared/json.ts';
import { printable } from '../../../shared/quoted.ts';
import type { Channel, GoodsSink, SellerRequest } from '../../core/gate/rail.ts';
import { headerOf, type HttpReply, type HttpRequest } from '../../platform/http/client.ts';
import { jsonOf } from '../../platform/http/json.ts';
import { redact } from '../../platform/log/redact.ts';
import type { SellerClient } from './seller-client.ts';
import { decodeHeader, HEADERS, receipt as receiptSchema } from './wire.ts';

const MEDIA_TYPE = /^[\w.+-]{1,64}\/[\w.+-]{1,128}(?=\s*(;|$))/;
const CHARSET = /;\s*charset="?([\w-]{1,40})/;
const BYTES = 'application/octet-stream';

const REASON_FIELDS = ['message', 'error_description', 'detail', 'error', 'reason', 'title'];
const MOST_READ_FOR_A_REASON = 16 * 1024;
const MOST_REASON_CHARACTERS = 300;
/** A shorter value would blank out ordinary words. */
const SHORTEST_SECRET = 6;
const SECRET_NAME = /auth|key|token|secret|pass|sig|cookie|session|credential/i;

export interface Heard {
  reply: HttpReply;
  /** The reply in the form in which it is kept and passed on. */
  content: Goods;
  /** The seller did what was asked. */
  isGoods: boolean;
}

export const receiptIn = (head: ReplyHead) =>
  decodeHeader(receiptSchema, headerOf(head, HEADERS[2].receipt) ?? headerOf(head, HEADERS[1].receipt));

/** Sends one request. Goods go to the channel as they arrive, and any other reply is read whole. Throws `HttpFailure`. */
export async function askSeller(
  sellers: SellerClient,
  request: HttpRequest,
  allowPrivate: boolean,
  channel?: Channel,
): Promise<Heard> {
  // Only a caller who made the request can follow a redirect.
  const isOwn = channel?.request !== undefined;
  const givesGoods = (head: ReplyHead) =>
    head.status === 202 ? receiptIn(head)?.success !== false : head.status < (isOwn ? 400 : 300);

  let sink: GoodsSink | undefined;
  function divert(head: ReplyHead) {
    sink = givesGoods(head) ? channel?.receive(head) : undefined;
    return sink && { ...sink, maxBodyBytes: MOST_TRANSFER_BYTES };
  }
  const reply = await sellers({ ...request, divert, signals: channel?.signals }, allowPrivate).catch(
    (error: unknown) => {
      sink?.discard();
      throw error;
    },
  );
  const { status, headers, body } = reply;
  const content: Goods = { mediaType: mediaTypeOf(reply), ...(sink ? await sink.end() : { body }) };
  if (isOwn || status !== 200) content.head = { status, headers };
  return { reply, content, isGoods: givesGoods(reply) };
}

function mediaTypeOf(head: ReplyHead): string {
  // Compression was not asked for. What comes compressed all the same is kept, but is not passed off as text.
  if ((headerOf(head, 'content-encoding') ?? 'identity') !== 'identity') return BYTES;

  const contentType = headerOf(head, 'content-type')?.toLowerCase() ?? '';
  const mediaType = MEDIA_TYPE.exec(contentType)?.[0] ?? BYTES;
  const charset = CHARSET.exec(contentType)?.[1] ?? 'utf-8';
  return charset === 'utf-8' ? mediaType : `${mediaType}; charset=${charset}`;
}

/** The seller's reason, as `, saying "…"` or as nothing. It is journalled, so it repeats none of the request's secrets. */
export function wordsIn(reply: HttpReply, request: SellerRequest, stated?: string | null): string {
  const hidden = secretsIn(request).reduce(
    (text, secret) => text.replaceAll(secret, '[hidden]'),
    stated || reasonIn(reply),
  );
  const words = printable(redact(hidden.slice(0, MOST_READ_FOR_A_REASON)), MOST_REASON_CHARACTERS).trim();
  return words && `, saying ${JSON.stringify(words)}`;
}

function reasonIn(reply: HttpReply): string {
  const { body } = reply;
  if (body.length > MOST_READ_FOR_A_REASON || !isUtf8(body) || /html/.test(mediaTypeOf(reply))) return '';
  const json = jsonOf(body);
  const text = body.toString().trim();
  return messageIn(json) ?? (text === '{}' ? '' : text);
}

function messageIn(value: unknown, depth = 0): string | undefined {
  if (typeof value === 'string') return value;
  if (!isObject(value) || depth > 1) return undefined;
  const fields = new Map<string, unknown>(Object.entries(value));
  return REASON_FIELDS.map((name) => messageIn(fields.get(name), depth + 1)).find(Boolean);
}

/** The longest first, so that a part does not hide the whole from the search. */
function secretsIn({ url, headers, body }: SellerRequest): string[] {
  const isSmall = body instanceof Uint8Array && body.length <= MOST_READ_FOR_A_REASON;
  const json = isSmall ? jsonOf(Buffer.from(body)) : null;
  const named = [...url.searchParams, ...Object.entries<unknown>(isObject(json) ? { ...json } : {})];
  const values = [
    ...Object.entries(headers).filter(([name]) => !/^(accept|content-|user-agent)/.test(name)),
    ...named.filter(([name]) => SECRET_NAME.test(name)),
  ].flatMap(([, value]) => (typeof value === 'string' ? [value, ...value.split(/[\s;=]+/).slice(1)] : []));
  return values.filter(({ length }) => length >= SHORTEST_SECRET).sort((a, b) => b.length - a.length);
}
