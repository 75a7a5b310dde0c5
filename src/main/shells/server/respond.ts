import { httpStatusOf } from '../../../shared/outcomes.ts';
import type { Reply } from '../../../shared/reply.ts';
import { retryAfterOf } from '../../platform/operations/dispatch.ts';
import { writeReply } from '../../platform/operations/json-output.ts';
import type { Slot } from '../../platform/operations/operation.ts';

export const HEADERS = {
  'content-type': 'application/json',
  'cache-control': 'no-store',
  'x-content-type-options': 'nosniff',
};

export function headersFor(status: number, reply: Reply): Record<string, string> {
  if (status === 401) return { ...HEADERS, 'www-authenticate': 'Bearer' };
  if (status === 429) return { ...HEADERS, 'retry-after': String(retryAfterOf(reply) ?? 1) };
  return HEADERS;
}

/** A reply stays in memory until its client has read it. */
export function respond(reply: Reply, slot?: Slot): Response {
  const status = httpStatusOf(reply);
  const body = writeReply(reply);
  slot?.hold(2 * body.length);
  return new Response(body, { status, headers: { ...headersFor(status, reply) } });
}
