import { invalid } from '../../../shared/errors.ts';
import { jsonObject } from '../../../shared/fields.ts';
import { isNumber, parseExact } from '../../../shared/json.ts';
import { quoted } from '../../../shared/quoted.ts';
import type { Seller, SellerRequest } from '../../core/gate/rail.ts';
import { withPathParameters } from './endpoint-template.ts';

const MAX_URL_CHARACTERS = 8_000;

const COMMON_HEADERS = { accept: '*/*', 'accept-encoding': 'identity' };
const POST_HEADERS = { ...COMMON_HEADERS, 'content-type': 'application/json' };

export type SellerEndpoint = NonNullable<Seller['endpoint']>;

/** The request for a purchase: the same when asking the price and when paying. Throws INVALID_ARGUMENTS. */
export function requestFor(endpoint: SellerEndpoint, whole: string): SellerRequest {
  const { url, input } = withPathParameters(endpoint.url, whole);
  if (endpoint.method === 'POST') return { url, method: 'POST', headers: POST_HEADERS, body: input };

  // Only the query is assigned, so no other input can reach the host or the path.
  url.search = [url.search.slice(1), queryOf(input, url.searchParams)].filter(Boolean).join('&');
  if (url.href.length > MAX_URL_CHARACTERS) {
    throw invalid(
      `This service takes its input in a URL, which must be at most ${MAX_URL_CHARACTERS} characters.`,
    );
  }
  return { url, method: 'GET', headers: COMMON_HEADERS, body: null };
}

/** A list repeats its name, and null is left out. */
function queryOf(input: string, approved: URLSearchParams): string {
  const fixedNames = new Set([...approved.keys()].map(rootOf));
  const query = new URLSearchParams();
  for (const [name, field] of Object.entries(jsonObject.parse(parseExact(input)))) {
    if (fixedNames.has(rootOf(name))) {
      throw invalid(`The input field ${quoted(name)} is fixed by the approved URL. Leave it out.`);
    }
    for (const value of field === null ? [] : [field].flat()) {
      if (typeof value !== 'string' && !isNumber(value) && typeof value !== 'boolean') {
        throw invalid(
          `The input field ${quoted(name)} must be text, a number, a boolean or a list of those.`,
        );
      }
      query.append(name, String(value));
    }
  }
  // Not every server reads + as a space.
  return query.toString().replaceAll('+', '%20');
}

/** Servers variously take `Plan`, `plan[]`, `[plan]` and ` plan` for `plan`, and `a.b` for `a_b`. */
function rootOf(name: string): string {
  const root = name.split(/[[\]\0]/).find(Boolean) ?? '';
  return root.trim().toLowerCase().replace(/[. ]/g, '_');
}
