// Starts, stops and recovers the built-in runs of this process.
import { GovernorError, messageOf, shuttingDown } from '../../../../shared/errors.ts';
import type { Reply } from '../../../../shared/reply.ts';
import type { Feed } from '../../../core/ledger/feed.ts';
import type { SessionState } from '../../../core/ledger/inputs.ts';
import type { Session } from '../../../core/ledger/records.ts';
import type { AuthorizedCall } from '../../../platform/operations/operation.ts';
import type { FeatureStorage } from '../../../platform/storage/feature-storage.ts';
import { type ExecuteParts, executeRun, type LiveState, type RunPlan } from './execute.ts';
import { isBuiltInRun } from './plans.ts';
import type { RunResult } from './result.ts';
import { createRunLocks, type RunLock } from './run-locks.ts';
import { lineEntry } from './transcript.ts';

const MOST_AT_ONCE = 32;

const tooManyRuns = () =>
  new GovernorError('RATE_LIMITED', `${MOST_AT_ONCE} runs are under way. Wait for one to end.`);

export interface RunRequest {
  sessionId: string;
  /** Starts or resumes the session. It is called while the run's lock is held. */
  open: () => Promise<SessionState>;
  plan: RunPlan;
}

export interface Launched {
  session: Session;
  ended: Promise<Reply<RunResult>>;
}

export type Runs = ReturnType<typeof createRuns>;

export function createRuns(
  parts: ExecuteParts & { featureStorage: FeatureStorage; feed: Feed; log: (message: string) => void },
) {
  const { ledger, feed, log, onChange } = parts;
  const locks = createRunLocks(parts.featureStorage);
  const running = new Map<
    string,
    { abortController: AbortController; live: LiveState; over: Promise<void> }
  >();
  let closed = false;

  /** Ends a session that a dead run left open. The caller must hold the run's lock. */
  async function endIfInterrupted(sessionId: string): Promise<void> {
    const session = await ledger.findSession(sessionId);
    if (session?.status !== 'OPEN' || !isBuiltInRun(session)) return;
    const problem = 'The run was cut off before it could end. Its holds stay, and it can be resumed.';
    const entries = [lineEntry({ kind: 'ended', status: 'INTERRUPTED', problem })];
    await ledger.finishSession({ id: sessionId, status: 'INTERRUPTED', entries });
  }

  async function release(sessionId: string, lock: RunLock): Promise<void> {
    try {
      await endIfInterrupted(sessionId);
      await lock.release(true);
    } catch (error) {
      log(`The run of session ${sessionId} could not be marked as ended: ${messageOf(error)}`);
      await lock.release(false);
    }
  }

  async function recover(sessionId: string): Promise<void> {
    const lock = running.has(sessionId) ? null : await locks.tryLock(sessionId);
    if (lock) await release(sessionId, lock);
  }

  /** Another process can stop a session only through the ledger. */
  function stopWhenEnded(sessionId: string, abortController: AbortController): () => void {
    return feed.subscribe(() => {
      ledger.findSession(sessionId).then(
        (session) => session?.status !== 'OPEN' && abortController.abort(),
        () => {},
      );
    });
  }

  async function stop(sessionId: string): Promise<void> {
    const run = running.get(sessionId);
    run?.abortController.abort();
    await run?.over;
  }

  return {
    /** Resolves once the session is open. The run continues until it ends, or until the call's signal stops it. */
    async launch({ signal }: AuthorizedCall, { sessionId, open, plan }: RunRequest): Promise<Launched> {
      const lock = await locks.tryLock(sessionId);
      if (!lock)
        throw new GovernorError('SESSION_RUNNING', `Session "${sessionId}" is running now. Stop it first.`);
      if (closed || running.size >= MOST_AT_ONCE) {
        const refusal = closed ? shuttingDown() : tooManyRuns();
        await release(sessionId, lock);
        throw refusal;
      }
      const abortController = new AbortController();
      const live: LiveState = { text: '', call: null };
      const opened = endIfInterrupted(sessionId).then(open);
      const ended = opened
        .then(({ session }) => {
          const stop = AbortSignal.any([abortController.signal, lock.lost, ...(signal ? [signal] : [])]);
          return executeRun(parts, { session, plan, stop, live }).finally(
            stopWhenEnded(sessionId, abortController),
          );
        })
        .finally(async () => {
          await release(sessionId, lock);
          running.delete(sessionId);
          onChange();
        });
      const over = ended.then(
        () => {},
        () => {},
      );
      running.set(sessionId, { abortController, live, over });
      // A refusal waits until the lock is released, so that an immediate retry can take it.
      await opened.catch(() => over);
      return { session: (await opened).session, ended };
    },

    /** Null unless this process is running the session. */
    live: (sessionId: string): LiveState | null => running.get(sessionId)?.live ?? null,
    recover,
    /** Marks each run that a crash cut off as INTERRUPTED. */
    async recoverAll(): Promise<void> {
      for (const sessionId of await locks.unfinished()) await recover(sessionId);
    },
    stop,
    async close(): Promise<void> {
      closed = true;
      await Promise.all([...running.keys()].map(stop));
    },
  };
}
