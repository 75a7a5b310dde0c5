// How a model call is told from any other purchase. Its provider bills it, so no wallet ever pays it.
import { formatUsdc } from './amount.ts';

export const API_NAMES = ['openai', 'anthropic', 'gemini'] as const;
export type ApiName = (typeof API_NAMES)[number];

export const DEFAULT_BASE_URLS: Record<ApiName, string> = {
  openai: 'https://api.openai.com',
  anthropic: 'https://api.anthropic.com',
  gemini: 'https://generativelanguage.googleapis.com',
};

/** What Governor's own calls to a model have cost, in a few words. */
export function costInWords({
  cost,
  outside_allowance,
}: {
  cost: string | null;
  outside_allowance: boolean;
}): string {
  const counted = outside_allowance ? 'billed to your key, outside every cap' : 'counted against the caps';
  return cost === null ? counted : `$${formatUsdc(cost)}, ${counted}`;
}

const PREFIX = 'model:';

/** No service's id has a colon. */
export const modelServiceId = (providerId: string, model: string) => `${PREFIX}${providerId}/${model}`;

export const isModelCall = ({ service_id }: { service_id: string }) => service_id.startsWith(PREFIX);

/** Null for any other purchase. A model's name may have slashes, and a provider's has none. */
export function modelCallOf(purchase: { service_id: string }): { provider_id: string; model: string } | null {
  if (!isModelCall(purchase)) return null;
  const [provider_id = '', ...model] = purchase.service_id.slice(PREFIX.length).split('/');
  return { provider_id, model: model.join('/') };
}

/**
 * The codes of a model call that is SETTLED: at the usage that its provider reported, at its hold for want of any
 * usage, or at a usage that cost more than its hold.
 */
export const MODEL_ENDINGS = ['MODEL_SETTLED', 'MODEL_UNCONFIRMED', 'MODEL_OVER_HOLD'] as const;
