import type { ApiName } from '../../../shared/model-calls.ts';
import { type Output, useOperation } from '../../client/operations.ts';

export type Provider = Output<'list_providers'>['providers'][number];

export const API_TITLES: Record<ApiName, string> = {
  openai: 'OpenAI',
  anthropic: 'Anthropic',
  gemini: 'Gemini',
};

export const useProviders = () =>
  useOperation('list_providers', {}, { throttleMs: 1000 }).data?.providers ?? [];
