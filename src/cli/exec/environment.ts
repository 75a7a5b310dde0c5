// What a command is started with, so that Governor is its only way to a model that charges.
import { API_NAMES, type ApiName } from '../../shared/model-calls.ts';
import {
  claudeCodeVariables,
  codexSettings,
  providerFor,
  type ProviderRef,
  sdkVariables,
} from '../../shared/model-clients.ts';
import type { Address } from '../agent-address.ts';

export type ModelAccess = Address & { providers: ProviderRef[] };

const PROVIDERS =
  'ANTHROPIC|AZURE_OPENAI|CEREBRAS|COHERE|CODEX|DEEPSEEK|FIREWORKS|GEMINI|GOOGLE|GOOGLE_GENERATIVE_AI|GROQ|MISTRAL|MOONSHOT|OPENAI|OPENROUTER|PERPLEXITY|TOGETHER|XAI';

/** Providers' keys, and the settings that would send a client to a provider by another way. */
const UNMETERED = new RegExp(
  [
    `^(${PROVIDERS})(_\\w+)?_(API_KEY|ADMIN_KEY|AUTH_TOKEN|ACCESS_TOKEN)(_FILE)?$`,
    '^(OPENAI_(BASE_URL|API_BASE)|ANTHROPIC_(BASE_URL|CUSTOM_HEADERS)|GOOGLE_GEMINI_BASE_URL)$',
    '^(CLAUDE_CODE_(OAUTH_TOKEN|USE_(BEDROCK|VERTEX|FOUNDRY))|GOOGLE_GENAI_USE_\\w+|AWS_BEARER_TOKEN_BEDROCK)$',
  ].join('|'),
  'i',
);

/** The API that each known client speaks, by the name of its program. */
export const CLIENT_APIS = new Map<string, ApiName>([
  ['claude', 'anthropic'],
  ['codex', 'openai'],
  ['gemini', 'gemini'],
]);

/** Governor's own settings may hold the parent's token, or a way to unlock the vault. */
export function withoutGovernor(environment: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const inherited = Object.entries(environment).filter(([name]) => !/^GOVERNOR_/i.test(name));
  // A proxy would be sent the calls to Governor, with their token.
  const direct = (listed = '') => (listed === '*' ? listed : [listed, '127.0.0.1'].filter(Boolean).join());
  const { NO_PROXY, no_proxy } = environment;
  return {
    ...Object.fromEntries(inherited),
    NO_PROXY: direct(NO_PROXY ?? no_proxy),
    no_proxy: direct(no_proxy ?? NO_PROXY),
  };
}

export const withoutProviderKeys = (environment: NodeJS.ProcessEnv): NodeJS.ProcessEnv =>
  Object.fromEntries(Object.entries(environment).filter(([name]) => !UNMETERED.test(name)));

export function clientVariables(
  { url, token, providers }: ModelAccess,
  client: string,
): Record<string, string> {
  const variables = API_NAMES.flatMap((api) => {
    const provider = providerFor(api, providers);
    const of = client === 'claude' && api === 'anthropic' ? claudeCodeVariables : sdkVariables;
    return provider ? Object.entries(of(url.origin, provider, token)) : [];
  });
  return Object.fromEntries(variables);
}

/** `-c` takes TOML, which reads each of these values as JSON writes it. */
export function codexOverrides(config: object, path: string[] = []): string[] {
  return Object.entries(config).flatMap(([name, value]: [string, unknown]) => {
    if (value === undefined) return [];
    if (value instanceof Object) return codexOverrides(value, [...path, name]);
    return ['-c', `${[...path, name].join('.')}=${JSON.stringify(value)}`];
  });
}

/** Codex takes a provider only from its settings. Empty if there is none that it can use. */
export function codexArguments({ url, providers }: ModelAccess, keyVariable: string): string[] {
  const provider = providerFor('openai', providers);
  return provider ? codexOverrides(codexSettings(url.origin, provider, keyVariable)) : [];
}
