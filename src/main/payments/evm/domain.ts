import type { Chain } from '../../../shared/networks.ts';
import { quoted } from '../../../shared/quoted.ts';

/** What is wrong with the domain that an offer names. Its facilitator would refuse our signature, and the hold would wait. */
export function domainFault(extra: Record<string, unknown>, { eip712, title }: Chain): string | null {
  for (const [field, ours] of Object.entries(eip712 ?? {})) {
    const theirs = extra[field] ?? ours;
    if (theirs !== ours) {
      const shown = typeof theirs === 'string' ? quoted(theirs) : 'something that is not text';
      return `it gives USDC's ${field} as ${shown}, and on ${title} that is "${ours}"`;
    }
  }
  return null;
}
