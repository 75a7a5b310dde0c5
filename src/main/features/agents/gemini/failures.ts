// What a failed request means: whether to ask again, and what to tell the operator.
import { z } from 'zod';
import { plainCause } from '../../../../shared/connection-causes.ts';
import { GovernorError, messageOf } from '../../../../shared/errors.ts';
import { printable } from '../../../../shared/quoted.ts';
import { counted } from '../../../../shared/words.ts';
import { jsonOf } from '../../../platform/http/json.ts';
import { ProxyFailure, throughProxy } from '../../../platform/http/proxy.ts';
import type { Access } from './configuration.ts';

const SHOWN_CHARACTERS = 400;
const CLOUD_API = 'https://aiplatform.googleapis.com';

const apiError = z.object({ name: z.literal('ApiError'), status: z.int(), message: z.string() });
const violation = z.object({ quotaId: z.string().catch(''), quotaValue: z.coerce.number().optional() });
const detail = z.object({ retryDelay: z.string().optional(), violations: z.array(violation).catch([]) });
const errorBody = z.object({
  error: z.object({
    message: z.string(),
    details: z.array(detail).catch([]),
  }),
});
const connectionError = z.object({ cause: z.object({ code: z.string().optional(), message: z.string() }) });

const ADVICE: Record<number, string> = {
  401: 'Check the credentials.',
  403: 'Check the credentials, and that they may use this model.',
  404: "Check the model's name.",
  429: 'The quota is used up for now: resume later.',
};

/** A reply that cannot be used, though asking again may give one that can. */
export class IncompleteReply extends GovernorError {
  constructor(message = "Gemini's reply broke off midway.") {
    super('MODEL_INCOMPLETE', message);
  }
}

export interface Failure {
  error: GovernorError;
  isTransient: boolean;
  /** How long the server asked to be left alone. */
  waitMs?: number;
  /** Names a limit that will have passed after that wait. */
  rateLimit?: string;
}

const failed = (message: string) => new GovernorError('MODEL_OR_TOOL_ERROR', message.trim());

/** A stream's refusal is not labelled as JSON, so the SDK wraps it in an error of its own. */
function bodyIn(message: string, mayBeWrapped = true): z.output<typeof errorBody>['error'] | undefined {
  const body = errorBody.safeParse(jsonOf(Buffer.from(message.slice(message.indexOf('{'))))).data?.error;
  return (body && mayBeWrapped ? bodyIn(body.message, false) : undefined) ?? body;
}

/** Undefined for a 429 that names neither a quota nor a wait, as when Google Cloud is short of capacity. */
function quotaFailure(body: z.output<typeof errorBody>['error'], seconds: number): Failure | undefined {
  const violations = body.details.flatMap((one) => one.violations);
  const amountOf = ({ quotaId, quotaValue }: z.output<typeof violation>, period: string) =>
    quotaValue ? ` of ${counted(quotaValue, /Token/.test(quotaId) ? 'token' : 'request')} a ${period}` : '';
  const cure = 'choose another model, or turn on billing for the key';

  // Both of these come with a wait of under a minute too, which would not help.
  if (/\blimit: 0\b/.test(body.message))
    return { error: failed(`This key has no quota for this Gemini model: ${cure}.`), isTransient: false };
  const daily = violations.find(({ quotaId }) => quotaId.includes('PerDay'));
  if (daily) {
    const usedUp = `Gemini's daily quota${amountOf(daily, 'day')} is used up.`;
    return { error: failed(`${usedUp} Wait until midnight Pacific time, ${cure}.`), isTransient: false };
  }

  if (!(seconds > 0) && violations.length === 0) return undefined;
  const perMinute = violations.find(({ quotaId }) => quotaId.includes('PerMinute'));
  const rateLimit = `Gemini's rate limit${perMinute ? amountOf(perMinute, 'minute') : ''} was reached (429).`;
  // The wait is stated rounded down.
  const waitSeconds = seconds >= 0 ? Math.floor(seconds) + 1 : 60;
  const error = failed(`${rateLimit} Its quota allows another request in ${waitSeconds} s.`);
  return { error, isTransient: true, waitMs: waitSeconds * 1000, rateLimit };
}

export function failureOf(thrown: unknown, access: Access): Failure {
  const shown = (text: string) => {
    const keyless = access.backend === 'developer' ? text.replaceAll(access.apiKey, '[key]') : text;
    return printable(keyless.replace(/ya29\.[\w.-]+/g, '[token]'), SHOWN_CHARACTERS).replace(/[.\s]+$/, '');
  };

  if (thrown instanceof GovernorError)
    return {
      error: thrown,
      isTransient: thrown instanceof IncompleteReply || thrown.code === 'PROVIDER_UNAVAILABLE',
    };
  if (messageOf(thrown).startsWith('Incomplete JSON segment'))
    return { error: new IncompleteReply(), isTransient: true };

  const refusal = apiError.safeParse(thrown).data;
  if (refusal) {
    const { status, message } = refusal;
    const body = bodyIn(message);
    const seconds = Number.parseFloat(body?.details.find((one) => one.retryDelay)?.retryDelay ?? '');
    const quota = status === 429 && body && quotaFailure(body, seconds);
    if (quota) return quota;
    return {
      error: failed(`Gemini answered ${status}: ${shown(body?.message ?? message)}. ${ADVICE[status] ?? ''}`),
      isTransient: status === 408 || status === 429 || status >= 500,
      waitMs: seconds >= 0 ? seconds * 1000 : undefined,
    };
  }

  let root = thrown;
  while (root instanceof Error && root.cause !== undefined) root = root.cause;
  if (root instanceof ProxyFailure)
    return { error: failed(`Gemini could not be reached: ${root.message}.`), isTransient: true };

  const cause = thrown instanceof TypeError ? connectionError.safeParse(thrown).data?.cause : undefined;
  if (cause) {
    const through = throughProxy(new URL(access.baseUrl ?? CLOUD_API));
    const error = failed(
      `Gemini could not be reached${through}, or broke the connection (${plainCause(cause) ?? shown(cause.code ?? cause.message)}).`,
    );
    return { error, isTransient: cause.message !== 'unexpected redirect' };
  }
  // A parser quotes a few characters of what it read, which could be part of a key.
  if (thrown instanceof SyntaxError)
    return { error: failed("Gemini's reply was not JSON."), isTransient: false };
  return { error: failed(`The request to Gemini failed: ${shown(messageOf(thrown))}.`), isTransient: false };
}
