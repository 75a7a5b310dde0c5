// Goods are the content of a journal entry. If they have more than a body, the rest comes before it, as JSON.
import { z } from 'zod';
import type { Goods } from '../../../shared/commerce.ts';

export const GOODS_FILE_NAME = /^[\da-f-]{36}$/;

const prefixSchema = z.object({
  head: z
    .object({ status: z.int(), headers: z.record(z.string(), z.union([z.string(), z.array(z.string())])) })
    .optional(),
  file: z.object({ name: z.string().regex(GOODS_FILE_NAME), size: z.int(), sha256: z.string() }).optional(),
});

export function encodeGoods({ mediaType: goods_type, body, head, file }: Goods) {
  if (!head && !file) return { data: { goods_type }, content: body };
  // A cookie is a credential.
  const kept = head && { ...head, headers: { ...head.headers, 'set-cookie': undefined } };
  const prefix = Buffer.from(JSON.stringify({ head: kept, file }));
  return { data: { goods_type, prefix_bytes: prefix.length }, content: Buffer.concat([prefix, body]) };
}

export function decodeGoods(mediaType: string, content: Uint8Array, prefixBytes = 0): Goods {
  if (prefixBytes === 0) return { mediaType, body: content };
  const prefix = prefixSchema.parse(JSON.parse(Buffer.from(content.subarray(0, prefixBytes)).toString()));
  return { mediaType, body: content.subarray(prefixBytes), ...prefix };
}
