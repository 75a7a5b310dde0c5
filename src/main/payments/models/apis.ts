// The APIs that a provider may speak: their routes, where the key goes, and the shape of their errors.
import { GovernorError } from '../../../shared/errors.ts';
import type { ApiName } from '../../../shared/model-calls.ts';
import { quoted } from '../../../shared/quoted.ts';
import { messages } from './anthropic.ts';
import type { Format } from './format.ts';
import { generateContent } from './gemini.ts';
import { chatCompletions, embeddings, responses } from './openai.ts';

interface Failure {
  status: number;
  code: string;
  message: string;
}

interface Api {
  /** By method and path. One with no format lists models or counts tokens, and costs nothing. */
  routes: [RegExp, Format | null][];
  /** The query parameters that are passed on. Google would read any other as a field of the request. */
  parameters: string[];
  keyHeaders(key: string): Record<string, string>;
  errorBody(failure: Failure): object;
}

const ANTHROPIC_ERRORS: Record<number, string> = {
  400: 'invalid_request_error',
  401: 'authentication_error',
  402: 'billing_error',
  413: 'request_too_large',
  429: 'rate_limit_error',
};

const GOOGLE_ERRORS: Record<number, string> = {
  400: 'INVALID_ARGUMENT',
  401: 'UNAUTHENTICATED',
  402: 'FAILED_PRECONDITION',
  413: 'INVALID_ARGUMENT',
  429: 'RESOURCE_EXHAUSTED',
};

export const APIS: Record<ApiName, Api> = {
  openai: {
    routes: [
      [/^POST (\/v1)?\/chat\/completions$/, chatCompletions],
      [/^POST (\/v1)?\/responses$/, responses],
      [/^POST (\/v1)?\/embeddings$/, embeddings],
      [/^POST (\/v1)?\/responses\/input_tokens$/, null],
      [/^GET (\/v1)?\/models(\/\w[\w.:-]*)?$/, null],
    ],
    parameters: ['api-version'],
    keyHeaders: (key) => ({ authorization: `Bearer ${key}` }),
    errorBody: ({ code, message }) => ({ error: { message, type: 'governor_error', param: null, code } }),
  },
  anthropic: {
    routes: [
      [/^POST \/v1\/messages$/, messages],
      [/^POST \/v1\/messages\/count_tokens$/, null],
      [/^GET \/v1\/models(\/\w[\w.:-]*)?$/, null],
    ],
    parameters: ['beta', 'limit', 'after_id', 'before_id'],
    keyHeaders: (key) => ({ 'x-api-key': key }),
    errorBody: ({ status, message }) => ({
      type: 'error',
      error: { type: ANTHROPIC_ERRORS[status] ?? 'api_error', message },
    }),
  },
  gemini: {
    routes: [
      [
        /^POST \/v1(beta)?\/models\/(?<model>\w[\w.-]*):(generate|(?<stream>streamGenerate))Content$/,
        generateContent,
      ],
      [/^POST \/v1(beta)?\/models\/\w[\w.-]*:countTokens$/, null],
      [/^GET \/v1(beta)?\/models(\/\w[\w.-]*)?$/, null],
    ],
    parameters: ['alt', 'pageSize', 'pageToken'],
    keyHeaders: (key) => ({ 'x-goog-api-key': key }),
    errorBody: ({ status, message }) => ({
      error: { code: status, message, status: GOOGLE_ERRORS[status] ?? 'UNAVAILABLE' },
    }),
  },
};

export interface Route {
  /** The path and query to forward. */
  target: string;
  format: Format | null;
  named: Parameters<Format['readRequest']>[1];
}

/** `asked` is the provider's own path, with its query. Throws for a route that is not metered. */
export function routeOf(api: ApiName, method: string, asked: string): Route {
  const { routes, parameters } = APIS[api];
  const [path = '', query] = asked.split('?', 2);
  for (const [pattern, format] of routes) {
    const match = pattern.exec(`${method} ${path}`);
    if (!match) continue;
    const kept = query ? [...new URLSearchParams(query)].filter(([name]) => parameters.includes(name)) : [];
    return {
      target: kept.length === 0 ? path : `${path}?${new URLSearchParams(kept).toString()}`,
      format,
      named: { model: match.groups?.model, isStream: match.groups?.stream !== undefined },
    };
  }
  throw new GovernorError(
    'MODEL_ROUTE_UNMETERED',
    `Governor cannot meter ${quoted(`${method} ${path}`)}, so nothing was sent to the provider.`,
  );
}

/** The API that a path belongs to, for an error that comes before its provider is known. */
export function apiOfPath(path: string): ApiName {
  if (path.includes('/v1/messages')) return 'anthropic';
  return /\/models\/[^/]+:/.test(path) ? 'gemini' : 'openai';
}
