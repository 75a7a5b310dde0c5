import { formatUsdc } from '../../../shared/amount.ts';
import { isModelCall, modelCallOf } from '../../../shared/model-calls.ts';
import { shortAddress } from '../../../shared/words.ts';

const LONGEST_WHOLE = 20;

/** A service's id, or a model's name with its provider. */
export function purchaseName(purchase: { service_id: string }): string {
  const call = modelCallOf(purchase);
  return call ? `${call.model} (${call.provider_id})` : purchase.service_id;
}

/** "0.002 USDC for summary". Zero stands for a refusal that came before the seller named a price. */
export function purchaseTitle(purchase: { service_id: string; amount: string }): string {
  const name = purchaseName(purchase);
  return purchase.amount === '0' ? name : `${formatUsdc(purchase.amount)} USDC for ${name}`;
}

/** Few people know a seller by its address, so the name starts with what it sells. */
export function sellerName(payTo: string, services: readonly string[]): string {
  if (isModelCall({ service_id: payTo })) return purchaseName({ service_id: payTo });
  if (payTo.length <= LONGEST_WHOLE) return payTo;
  const [first, ...others] = services;
  if (first === undefined) return shortAddress(payTo);
  return `${first}${others.length > 0 ? ' and more' : ''} (${shortAddress(payTo)})`;
}
