// One firing, from wherever it had got to.
//
//   the firing is on disk → call a step, as the agent → store what it gave → the next step
//
// A crash between a call and its record repeats the call. A purchase then has the same idempotency key, and the
// gate answers with the first attempt.
import { z } from 'zod';
import { refused, type Reply } from '../../../../../shared/reply.ts';
import { replyToFailure } from '../../../../platform/operations/dispatch.ts';
import { createKeyedLock } from '../../../../platform/timing/keyed-lock.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import type { Action, Step } from './action.ts';
import { needsSession } from './arguments.ts';
import type { Firing, Firings, Progress, StepResult } from './firings.ts';
import { networksOf, unattendedOperation } from './prepare.ts';
import { assertProven } from './proof.ts';
import { referencesIn, resolveFields } from './references.ts';
import { isPublic } from '../../../../../shared/networks.ts';
import { APPROVAL_WAIT_MS } from '../../../../core/ledger/inputs.ts';
import { awaitsCaller, isHeld } from '../../../../core/ledger/predicates.ts';

/** An approval has been given or has expired by then, and a transaction has landed or expired. */
const LONGEST_WAIT_MS = APPROVAL_WAIT_MS + 5 * 60_000;
const MOST_PASSED_CHARACTERS = 1_000_000;

const attempt = z.object({
  attempt_id: z.string(),
  session_id: z.string(),
  status: z.string(),
  created_at: z.string(),
});

const isReferredTo = ({ id }: Step, { steps }: Action) =>
  steps.some(({ args }) => referencesIn(args).some(({ path }) => path[0] === 'steps' && path[1] === id));

export function createRunner(runtime: Runtime, firings: Firings, signal: AbortSignal) {
  const { operations, ledger, keyring, dispatch, now, log } = runtime;
  const acquire = createKeyedLock();

  /**
   * The gate merges identical concurrent purchases. Each firing must be a separate purchase, so they run one at a time.
   */
  async function serially(key: string, buy: () => Promise<Reply>): Promise<Reply> {
    const release = await acquire(key);
    return buy().finally(release);
  }

  const callAs = ({ agent_id, depth }: Firing, name: string, input: object) =>
    dispatch(name, input, { caller: { role: 'agent', agentId: agent_id }, signal, chainDepth: depth });

  async function callStep(firing: Firing, action: Action, step: Step, done: StepResult[]): Promise<Reply> {
    const operation = unattendedOperation(operations, step.tool);
    await ledger.requireMayAct(firing.agent_id);
    const checked = { ...action, agent_id: firing.agent_id };
    if ((await networksOf(runtime, checked)).some(isPublic)) assertProven(checked, keyring);
    if (referencesIn(step.args.session_id).length > 0)
      return refused('TASK_TAMPERED', 'session_id is a $ref, which Governor never stores. Create it again.');

    const scope = {
      match: firing.bindings,
      steps: Object.fromEntries(done.map(({ id, data }) => [id, data])),
    };
    const input = resolveFields(step.args, scope);
    if (needsSession(operation)) input.session_id ??= action.session_id;
    if (!('idempotency_key' in operation.input.shape)) return callAs(firing, step.tool, input);

    input.idempotency_key = `firing/${firing.id}/${step.id}`;
    if (input.service_id === undefined && !operation.upstream) return callAs(firing, step.tool, input);
    return serially(`${firing.agent_id}/${JSON.stringify(input.service_id ?? step.tool)}`, async () =>
      // It may have been stopped while it waited its turn.
      isOpen(firing)
        ? callAs(firing, step.tool, input)
        : refused('STOPPED', 'It was stopped before this step.'),
    );
  }

  const isOpen = ({ id }: Firing) => firings.get(id)?.ended_at === null;

  /**
   * Checks the purchase or locked wallet that a firing waits for. Returns the reply, 'again' to repeat the step, or
   * null to keep waiting.
   */
  async function afterWaiting(firing: Firing, waited: StepResult): Promise<Reply | 'again' | null> {
    if (waited.code === 'WALLET_LOCKED') {
      if (now() - Number(waited.data) >= LONGEST_WAIT_MS) return refused(waited.code, firing.message ?? '');
      return keyring.isUnlocked() ? 'again' : null;
    }
    const { attempt_id, session_id, created_at } = attempt.parse(waited.data);
    const awaited = await ledger.findPurchase(attempt_id);
    if (awaitsCaller(awaited)) return 'again';
    const status = awaited?.status;
    if (isHeld(status) && now() - Date.parse(created_at) < LONGEST_WAIT_MS) return null;
    // The attempt was cut short by a crash, or was another's, and the chain says that it paid nothing.
    if (status === 'RELEASED' && waited.code === 'PAYMENT_PENDING') return 'again';
    return callAs(firing, 'get_purchase', { session_id, attempt_id });
  }

  /** Returns the progress for the caller to store, or null if there is nothing new. */
  return async function run(firing: Firing): Promise<Progress | null> {
    const { action } = firing;
    if (!action) return { status: 'failed', steps: [], code: 'TASK_TAMPERED', message: 'It has no action.' };
    const done = [...firing.steps];
    const waited = firing.status === 'waiting' ? done.pop() : undefined;
    let awaitedReply = waited && (await afterWaiting(firing, waited));
    if (awaitedReply === null) return null;

    for (const step of action.steps.slice(done.length)) {
      const known = awaitedReply === 'again' ? undefined : awaitedReply;
      awaitedReply = undefined;
      if (!isOpen(firing)) return { status: 'stopped', steps: done, code: 'STOPPED', message: null };
      if (!known) firings.save(firing, { status: 'running', steps: done, code: null, message: null });
      if (signal.aborted) return null;

      const reply =
        known ??
        (await callStep(firing, action, step, done).catch((error: unknown) => replyToFailure(error, log)));
      // A step that shutdown interrupted is repeated at the next start.
      if (!reply.ok && signal.aborted) return null;

      // After a restart, tasks catch up before anyone can unlock the wallet, so the firing waits. `data` is the time
      // when the wait began.
      if (!known && !reply.ok && reply.code === 'WALLET_LOCKED' && !keyring.isUnlocked()) {
        const locked = { id: step.id, tool: step.tool, ok: false, code: reply.code, data: now() };
        return { status: 'waiting', steps: [...done, locked], code: reply.code, message: reply.message };
      }

      const purchase = attempt.safeParse(reply.data).data;
      const isTooLarge = JSON.stringify(reply.data ?? null).length > MOST_PASSED_CHARACTERS;
      done.push({
        id: step.id,
        tool: step.tool,
        ok: reply.ok,
        code: reply.code,
        attempt_id: purchase?.attempt_id,
        data: isTooLarge ? null : reply.data,
      });
      // Fail here, or a reference with a default would treat the dropped result as missing and continue.
      if (reply.ok && isTooLarge && isReferredTo(step, action)) {
        const message = `Step "${step.id}" gave more than the ${MOST_PASSED_CHARACTERS} characters that a step can hand on. Have it ask for less.`;
        return { status: 'failed', steps: done, code: 'RESULT_TOO_LARGE', message };
      }
      if (reply.ok) continue;
      const status = !known && isHeld(purchase?.status) ? 'waiting' : 'failed';
      return { status, steps: done, code: reply.code, message: reply.message };
    }
    return { status: 'succeeded', steps: done, code: done.at(-1)?.code ?? null, message: null };
  };
}
