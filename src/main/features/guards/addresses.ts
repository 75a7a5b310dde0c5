import { invalid } from '../../../shared/errors.ts';
import { asShown, FAMILIES } from '../../payments/families.ts';
import { SANDBOX_PAYEE } from '../../payments/sandbox/sandbox.ts';

export const isPayee = (text: string) =>
  text === SANDBOX_PAYEE || FAMILIES.some((family) => family.canonicalAddress(text));

/** Prolog compares atoms letter by letter, so a guard with an address in another case would never match its payee. */
export function requireAddressesAsShown(text: string): void {
  for (const [written] of text.matchAll(/\b0x[0-9a-f]{40}\b/gi)) {
    const shown = asShown(written.toLowerCase());
    if (shown !== written)
      throw invalid(
        `Purchases have the address ${written} as ${shown}. Write it that way, or it would never match.`,
      );
  }
}
