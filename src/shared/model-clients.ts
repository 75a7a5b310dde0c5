// The settings that send a model client's calls through Governor. `governor exec` and the Agents page both use them.
import type { ApiName } from './model-calls.ts';

export interface ProviderRef {
  provider_id: string;
  api: ApiName;
}

/** A client has one base URL for each API. The provider that is named after the API has it, or else the first. */
export const providerFor = <Provider extends ProviderRef>(api: ApiName, providers: readonly Provider[]) =>
  providers.find((one) => one.api === api && one.provider_id === api) ??
  providers.find((one) => one.api === api);

/** OpenAI's clients expect the version in it. The others add their own. */
export const baseUrlOf = (origin: string, { provider_id, api }: ProviderRef) =>
  `${origin}/models/${provider_id}${api === 'openai' ? '/v1' : ''}`;

const VARIABLES: Record<ApiName, [url: string, key: string]> = {
  openai: ['OPENAI_BASE_URL', 'OPENAI_API_KEY'],
  anthropic: ['ANTHROPIC_BASE_URL', 'ANTHROPIC_API_KEY'],
  gemini: ['GOOGLE_GEMINI_BASE_URL', 'GEMINI_API_KEY'],
};

export function sdkVariables(origin: string, provider: ProviderRef, token: string): Record<string, string> {
  const [url, key] = VARIABLES[provider.api];
  return { [url]: baseUrlOf(origin, provider), [key]: token };
}

/** Claude Code asks before it uses an API key, and may prefer a subscription to one. It always uses this token. */
export const claudeCodeVariables = (origin: string, provider: ProviderRef, token: string) => ({
  ANTHROPIC_BASE_URL: baseUrlOf(origin, provider),
  ANTHROPIC_AUTH_TOKEN: token,
});

/** By the dotted names of config.toml. The token is in `keyVariable`. */
export const codexSettings = (origin: string, provider: ProviderRef, keyVariable: string) => ({
  model_provider: 'governor',
  // OpenAI runs this search itself, at a cost that has no bound.
  web_search: 'disabled',
  'model_providers.governor.name': 'Governor',
  'model_providers.governor.base_url': baseUrlOf(origin, provider),
  'model_providers.governor.env_key': keyVariable,
  'model_providers.governor.wire_api': 'responses',
  // Codex would ask five more times after a refusal, and each stream that breaks costs its whole hold.
  'model_providers.governor.stream_max_retries': 0,
});

export const GEMINI_CLI_SETTINGS = { security: { auth: { selectedType: 'gemini-api-key' } } };

export const SUBSCRIPTION_NOTE =
  'A client that is signed in by subscription does not call through Governor, so Governor cannot count or cap its use.';
