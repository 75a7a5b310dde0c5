// Which of a caller's headers go on to the seller.
import { invalid } from '../../../shared/errors.ts';
import { quoted } from '../../../shared/quoted.ts';
import { HOP_BY_HOP } from '../../platform/http/hop-by-hop.ts';

/** These are about the way to Governor, or are Governor's to write. */
const OURS =
  /^(governor-.*|host|expect|origin|content-length|forwarded|x-forwarded-.*|x-real-ip|via|http2-settings|sec-fetch-.*|payment-signature|x-payment)$/;
const NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const VALUE = /^[\t\x20-\x7e\x80-\xff]*$/;

/** An SDK may put its key in several places, so every header is searched for one of ours. */
export const hasToken = (text: string) => /gov_[\w-]{43}/.test(text);

export type CallerHeaders = Record<string, string | string[] | undefined>;

export function headersForSeller(given: CallerHeaders): Record<string, string> {
  const headers = new Map<string, string>();
  for (const [spelling, values = ''] of Object.entries(given)) {
    const [name, value] = [spelling.toLowerCase(), typeof values === 'string' ? values : values.join(', ')];
    if (!NAME.test(name) || !VALUE.test(value))
      throw invalid(`The header ${quoted(spelling)} has a character that HTTP does not allow.`);
    if (!HOP_BY_HOP.test(name) && !OURS.test(name) && !hasToken(value)) headers.set(name, value);
  }
  // Governor reads quotes, and may replay goods to a caller that cannot decompress them.
  headers.set('accept-encoding', 'identity');
  return Object.fromEntries(headers);
}
