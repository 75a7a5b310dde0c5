import { shortAddress } from '../../../shared/words.ts';

const LONGEST_WHOLE = 20;

/** Few people know a vendor by its address, so the name starts with what it sells. */
export function vendorName(payTo: string, services: readonly string[]): string {
  if (payTo.length <= LONGEST_WHOLE) return payTo;
  const [first, ...others] = services;
  if (first === undefined) return shortAddress(payTo);
  return `${first}${others.length > 0 ? ' and more' : ''} (${shortAddress(payTo)})`;
}
