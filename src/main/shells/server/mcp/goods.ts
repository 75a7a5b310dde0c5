// Goods that are too large for a model's context are a resource, which a client reads whole or in parts.
import { isUtf8 } from 'node:buffer';
import {
  ProtocolError,
  ProtocolErrorCode,
  type ReadResourceResult,
  ResourceNotFoundError,
} from '@modelcontextprotocol/server';
import { hasCode } from '../../../../shared/errors.ts';
import { GOODS_PATH } from '../../../../shared/pay-route.ts';
import type { Requests } from '../../../features/requests/requests.ts';
import type { Slot } from '../../../platform/operations/operation.ts';

export const PART_BYTES = 50_000;
const MOST_WHOLE_BYTES = 16 * 1024 * 1024;
const LONGEST_CHARACTER_BYTES = 4;

export const goodsUri = (attemptId: string) => `governor://goods/${attemptId}`;
const GOODS_URI = /^governor:\/\/goods\/([0-9a-f]{32})(?:\?offset=(\d{1,12}))?$/;

export const GOODS_TEMPLATE = {
  name: 'goods',
  uriTemplate: `${goodsUri('{attempt_id}')}{?offset}`,
  description: `What a purchase delivered. With an offset, ${PART_BYTES} bytes from there.`,
};

/** Both ends of a part move on to a character's start, so that consecutive parts join up. */
function characterStart(bytes: Buffer, at: number): number {
  const ahead = bytes.subarray(at, at + LONGEST_CHARACTER_BYTES);
  const skipped = ahead.findIndex((byte) => (byte & 0xc0) !== 0x80);
  return at + (skipped < 0 ? ahead.length : skipped);
}

export async function readGoods(
  requests: Pick<Requests, 'sendGoods'>,
  agentId: string,
  uri: string,
  slot: Slot,
): Promise<ReadResourceResult> {
  const [, attemptId, offset] = GOODS_URI.exec(uri) ?? [];
  if (!attemptId) throw new ResourceNotFoundError(uri);
  const start = Number(offset ?? 0);
  const end = offset === undefined ? MOST_WHOLE_BYTES : start + PART_BYTES + LONGEST_CHARACTER_BYTES;
  const kept: Uint8Array[] = [];
  let [mimeType, size] = ['', 0];
  await requests
    .sendGoods(attemptId, agentId, {
      open: ({ headers }) => void (mimeType = String(headers['content-type'])),
      write(chunk) {
        if (size < end && size + chunk.length > start)
          kept.push(chunk.subarray(Math.max(0, start - size), end - size));
        size += chunk.length;
        return slot.pauseIfAhead();
      },
      async end() {},
      abort() {},
    })
    .catch((error: unknown) => {
      throw hasCode(error, 'GOODS_UNAVAILABLE') || hasCode(error, 'GOODS_EXPIRED')
        ? new ResourceNotFoundError(uri)
        : error;
    });
  if (offset === undefined && size > end) {
    const advice = `Add ?offset=0 to read them in parts, or GET ${GOODS_PATH}${attemptId} from Governor.`;
    throw new ProtocolError(ProtocolErrorCode.InvalidParams, `These goods are ${size} bytes. ${advice}`);
  }

  await slot.pause();
  const bytes = Buffer.concat(kept);
  slot.hold(4 * bytes.length);
  const length = offset === undefined ? bytes.length : PART_BYTES;
  const text =
    /^text\/|json|xml|yaml|javascript/i.test(mimeType) &&
    bytes.subarray(characterStart(bytes, 0), characterStart(bytes, length));
  const content =
    text && isUtf8(text) ? { text: text.toString() } : { blob: bytes.toString('base64', 0, length) };
  return { contents: [{ uri, mimeType, ...content }] };
}
