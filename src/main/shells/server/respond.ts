import { httpStatusOf } from '../../../shared/outcomes.ts';
import type { Reply } from '../../../shared/reply.ts';

export const HEADERS = {
  'content-type': 'application/json',
  'cache-control': 'no-store',
  'x-content-type-options': 'nosniff',
};

const EXTRA_HEADERS: Record<number, Record<string, string>> = {
  401: { 'www-authenticate': 'Bearer' },
  429: { 'retry-after': '1' },
};

export function respond(reply: Reply): Response {
  const status = httpStatusOf(reply);
  return new Response(JSON.stringify(reply), { status, headers: { ...HEADERS, ...EXTRA_HEADERS[status] } });
}
