// Runs one step for one item, and interprets the reply. A purchase's idempotency key is derived from the run, the
// step and the arguments, so a retry after a crash, or a duplicate item, gets the first attempt back.
import { z } from 'zod';
import { GovernorError } from '../../../../../shared/errors.ts';
import { isObject } from '../../../../../shared/json.ts';
import type { Reply } from '../../../../../shared/reply.ts';
import { digestOf } from '../../../../platform/digest.ts';
import { needsSession } from '../../scheduler/firing/arguments.ts';
import { resolve, resolveFields, valueAt } from '../../scheduler/firing/references.ts';
import { canonicalInput } from '../../../../core/gate/input.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import type { Call } from '../file/format.ts';
import { stepOperation } from '../file/tools.ts';
import type { Outcome, Run } from './records.ts';
import { awaitsCaller, isHeld } from '../../../../core/ledger/predicates.ts';

const MOST_RESULT_CHARACTERS = 1_000_000;

/** These errors are temporary, so the run waits and retries. */
const TEMPORARY_ERRORS =
  /^(RATE_CAP_EXCEEDED|RATE_LIMITED|PROLOG_BUSY|WALLET_LOCKED|VAULT_LOCKED|SHUTTING_DOWN|STORAGE_UNAVAILABLE)$/;

/** These errors affect the whole run, so neither a fallback nor a later item can succeed. */
const FATAL_ERRORS =
  /^(FROZEN|FORBIDDEN|AGENT_(REVOKED|EXPIRED)|NETWORK_.*|SESSION_FINISHED|UNKNOWN_SESSION|APPROVAL_EXPIRED|INTERNAL_ERROR|STORAGE_.*|LEDGER_.*)$/;

/** These errors are mistakes in the workflow or its input, which a fallback would hide. */
const WORKFLOW_ERRORS = /^(INVALID_(ARGUMENTS|PROLOG)|UNKNOWN_(SERVICE|OPERATION)|IDEMPOTENCY_KEY_REUSED)$/;

/** These codes mean that a stop or a crash released the hold, and that nobody refused the payment. */
const INTERRUPTED_CODES = ['SESSION_FINISHED', 'PAYMENT_INTERRUPTED'];

const attemptIn = z.object({ attempt_id: z.string(), status: z.string(), amount: z.string() });

/** If `ends` is set, the run waits or fails now, whatever the step's on_failure says. */
export type StepResult = Outcome & { ends?: 'waiting' | 'failed' };

export const EMPTY_OUTCOME = { code: null, message: null, attempt_id: null, amount: '0', value: null };

function pickResult(data: unknown, pick: string | undefined, field: string): unknown {
  const value = pick === undefined ? (data ?? null) : valueAt(data, pick.split('.'));
  if (value === undefined) {
    const fields = isObject(data) ? Object.keys(data).slice(0, 30).join(', ') : 'no fields';
    throw new GovernorError(
      'UNRESOLVED_REFERENCE',
      `${field}: the tool gave no ${JSON.stringify(pick)}. It gave ${fields}.`,
    );
  }
  if (JSON.stringify(value).length <= MOST_RESULT_CHARACTERS) return value;
  throw new GovernorError(
    'RESULT_TOO_LARGE',
    `${field}: a result is at most ${MOST_RESULT_CHARACTERS} characters. Pick a part of it.`,
  );
}

function failed(outcome: Omit<Outcome, 'status'>): StepResult {
  const code = outcome.code ?? '';
  if (TEMPORARY_ERRORS.test(code)) return { ...outcome, status: 'failed', ends: 'waiting' };
  return { ...outcome, status: 'failed', ends: FATAL_ERRORS.test(code) ? 'failed' : undefined };
}

export function failure(error: unknown, outcome: Omit<Outcome, 'status'> = EMPTY_OUTCOME): StepResult {
  if (!(error instanceof GovernorError)) throw error;
  return failed({ ...outcome, code: error.code, message: error.message });
}

/** Returns a function that runs this step for one item. `before` is the item's stored result, if it has one. */
export function createStepCaller(
  { operations, ledger, dispatch }: Runtime,
  run: Run,
  step: Call,
  signal: AbortSignal,
) {
  const call = { caller: { role: 'agent', agentId: run.agent_id }, signal, chainDepth: run.depth } as const;

  function callerOf({ tool = '', args = {} }: Pick<Call, 'tool' | 'args'>, at: string[]) {
    const operation = stepOperation(operations, tool);
    const [inSession, isKeyed] = [
      needsSession(operation) || operation.upstream,
      'idempotency_key' in operation.input.shape,
    ];
    return (scope: object) => {
      const input = resolveFields(args, scope, at);
      if (isKeyed)
        input.idempotency_key = `workflow/${digestOf(`${run.lineage}\n${step.id}\n${canonicalInput(input)}`).slice(0, 32)}`;
      if (inSession) input.session_id ??= run.id;
      return dispatch(operation.name, input, call);
    };
  }
  const callTool = callerOf(step, ['args']);
  const callFallback =
    step.fallback?.tool === undefined ? null : callerOf(step.fallback, ['fallback', 'args']);

  const spends = stepOperation(operations, step.tool ?? '').effect === 'spend';

  /** Null while the payment that it waits for is still held. */
  async function ask(scope: object, before: Outcome | undefined): Promise<Reply | null> {
    const attempt_id = before?.status === 'pending' ? before.attempt_id : null;
    const awaited = attempt_id === null ? undefined : await ledger.findPurchase(attempt_id);
    if (isHeld(awaited?.status) && !awaitsCaller(awaited)) return null;
    // PAYMENT_PENDING refers to another caller's attempt, or to one that a crash interrupted, so this step may
    // still try.
    const wasRefused =
      awaited?.status === 'RELEASED' &&
      !INTERRUPTED_CODES.includes(awaited.code) &&
      before?.code !== 'PAYMENT_PENDING';
    const named = (id: string | null) => ({ session_id: run.id, attempt_id: id });
    if (wasRefused) return dispatch('get_purchase', named(attempt_id), call);

    const reply = await callTool(scope);
    const attempt = reply.ok ? undefined : attemptIn.safeParse(reply.data).data;
    if (attempt?.status !== 'SETTLED') return reply;
    // It was paid for but not delivered, perhaps because of a crash. The seller may deliver it again.
    const recovered = await dispatch('reconcile_receipt', named(attempt.attempt_id), call);
    return recovered.ok ? callTool(scope) : reply;
  }

  /** A price above the per-minute cap would wait for ever. */
  async function isAboveMinuteCap(code: string, amount = '0'): Promise<boolean> {
    if (code !== 'RATE_CAP_EXCEEDED') return false;
    return BigInt(amount) > (await ledger.policy(run.network)).minute_cap;
  }

  async function fallBack(refusal: Omit<Outcome, 'status'>, scope: object): Promise<StepResult> {
    const { pick, value } = step.fallback ?? {};
    const reply = await callFallback?.(scope);
    if (reply && !reply.ok) {
      const message = `${refusal.message} Its fallback failed too: ${reply.message}`;
      return failed({ ...refusal, code: reply.code, message });
    }
    const data = reply ? reply.data : resolve(value, scope, ['fallback', 'value']);
    return { ...refusal, status: 'fallback', value: pickResult(data, pick, 'fallback.pick') };
  }

  return async (scope: object, before: Outcome | undefined): Promise<StepResult> => {
    let outcome: Omit<Outcome, 'status'> = EMPTY_OUTCOME;
    try {
      const reply = await ask(scope, before);
      if (!reply) return { ...EMPTY_OUTCOME, ...before, status: 'pending' };
      const { code } = reply;
      const attempt = attemptIn.safeParse(reply.data).data;
      const isPaid = spends && attempt !== undefined && (reply.ok || attempt.status === 'SETTLED');
      const message = reply.ok ? null : reply.message;
      outcome = {
        code,
        message,
        attempt_id: attempt?.attempt_id ?? null,
        amount: isPaid ? attempt.amount : '0',
        value: null,
      };

      if (reply.ok) return { ...outcome, status: 'done', value: pickResult(reply.data, step.pick, 'pick') };
      if (isHeld(attempt?.status)) return { ...outcome, status: 'pending' };
      if (attempt?.status === 'SETTLED') return { ...outcome, status: 'failed', code: 'NOT_DELIVERED' };
      const stepResult = failed(outcome);
      if (stepResult.ends && !(await isAboveMinuteCap(code, attempt?.amount))) return stepResult;
      // A call that was interrupted by a stop was not refused, so it gets no fallback.
      const isRefusal = !WORKFLOW_ERRORS.test(code) && !signal.aborted;
      return step.fallback && isRefusal ? await fallBack(outcome, scope) : { ...outcome, status: 'failed' };
    } catch (error) {
      return failure(error, outcome);
    }
  };
}
