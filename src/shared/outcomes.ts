import type { Reply } from './reply.ts';

type Outcome = readonly [
  httpStatus: 200 | 400 | 401 | 403 | 404 | 413 | 429 | 500 | 503,
  exitCode: 0 | 1 | 2,
];

/** Any code that is not listed is a business refusal: status 200, exit code 1. */
const EXCEPTIONS: Record<string, Outcome> = {
  INVALID_ARGUMENTS: [400, 2],
  INVALID_KEYPAIR: [400, 2],
  INVALID_PROLOG: [400, 2],
  INVALID_SCHEDULE: [400, 2],
  INVALID_SETTINGS: [400, 2],
  UNAUTHENTICATED: [401, 2],
  FORBIDDEN: [403, 2],
  UNKNOWN_AGENT: [404, 2],
  UNKNOWN_ATTEMPT: [404, 2],
  UNKNOWN_CACHE_REF: [404, 2],
  UNKNOWN_GUARD: [404, 2],
  UNKNOWN_NAMESPACE: [404, 2],
  UNKNOWN_OPERATION: [404, 2],
  UNKNOWN_ORDER: [404, 2],
  UNKNOWN_PERCEPT: [404, 2],
  UNKNOWN_PRODUCT: [404, 2],
  UNKNOWN_PROPOSITION: [404, 2],
  UNKNOWN_PROVIDER: [404, 2],
  UNKNOWN_RUN: [404, 2],
  UNKNOWN_SESSION: [404, 2],
  UNKNOWN_STOPPAGE: [404, 2],
  UNKNOWN_TASK: [404, 2],
  UNKNOWN_TRIGGER: [404, 2],
  UNKNOWN_UPSTREAM: [404, 2],
  UNKNOWN_VERSION: [404, 2],
  UNKNOWN_WEBHOOK: [404, 2],
  BODY_TOO_LARGE: [413, 2],
  PROLOG_BUSY: [429, 1],
  RATE_LIMITED: [429, 1],
  TOO_MANY_GUESSES: [429, 1],
  INTERNAL_ERROR: [500, 2],
  PROLOG_UNAVAILABLE: [503, 2],
  SHUTTING_DOWN: [503, 2],
  STORAGE_CORRUPT: [503, 2],
  STORAGE_FOREIGN: [503, 2],
  STORAGE_MISSING: [503, 2],
  STORAGE_MOVED: [503, 2],
  STORAGE_NEWER: [503, 2],
  STORAGE_UNAVAILABLE: [503, 2],

  // Refusals over HTTP, but to a command they mean that its usage or the stored state is wrong.
  AGENT_EXISTS: [200, 2],
  APP_UNREACHABLE: [200, 2],
  CODEX_UNAVAILABLE: [200, 2],
  FILE_EXISTS: [200, 2],
  FILE_UNWRITABLE: [200, 2],
  ISOLATION_FAILED: [200, 2],
  LEDGER_BUSY: [200, 2],
  LEDGER_EXISTS: [200, 2],
  LIMIT_ABOVE_POLICY: [200, 2],
  MODEL_CREDENTIALS_MISSING: [200, 2],
  POLICY_CHANGED: [200, 2],
  PORT_UNAVAILABLE: [200, 2],
  SESSION_EXISTS: [200, 2],
  SESSION_RUNNING: [200, 2],
  VAULT_LOCKED: [200, 2],
  VENDOR_ELSEWHERE: [200, 2],
  VENDOR_TAMPERED: [200, 2],
  WORKFLOW_CHANGED: [200, 2],
};

function outcomeOf({ ok, code }: Reply): Outcome {
  return ok ? [200, 0] : (EXCEPTIONS[code] ?? [200, 1]);
}

export const httpStatusOf = (reply: Reply) => outcomeOf(reply)[0];
export const exitCodeOf = (reply: Reply) => outcomeOf(reply)[1];
