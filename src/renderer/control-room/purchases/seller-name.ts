import { modelCallOf } from '../../../shared/model-calls.ts';
import { shortAddress } from '../../../shared/words.ts';

const LONGEST_WHOLE = 20;

/** Few people know a seller by its address, so the name starts with what it sells. */
export function sellerName(payTo: string, services: readonly string[]): string {
  const call = modelCallOf({ service_id: payTo });
  if (call) return `${call.model} (${call.provider_id})`;
  if (payTo.length <= LONGEST_WHOLE) return payTo;
  const [first, ...others] = services;
  if (first === undefined) return shortAddress(payTo);
  return `${first}${others.length > 0 ? ' and more' : ''} (${shortAddress(payTo)})`;
}
