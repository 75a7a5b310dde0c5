// Runs the actions of tasks and triggers. Each calls `prepareAction` once, and then `fire` for every firing.
import { messageOf } from '../../../../../shared/errors.ts';
import { withoutRepeats } from '../../../../platform/without-repeats.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { createQueue } from '../../runtime/queue.ts';
import type { Action } from './action.ts';
import { createFirings, type Firing, type Occasion, type Progress } from './firings.ts';
import { createRunner } from './run-firing.ts';

const MOST_AT_ONCE = 4;
const MOST_AT_ONCE_PER_AGENT = 2;

/** How often the driver looks for firings that other processes queued, and for purchases that have ended. */
const POLL_MS = 1_000;

export type Firer = ReturnType<typeof createFirer>;

export function createFirer(runtime: Runtime) {
  const { database, ledger, driver, now, log, onChange } = runtime;
  const firings = createFirings(database, now);
  let run = createRunner(runtime, firings, new AbortController().signal);
  const listeners = new Set<(firing: Firing) => void>();
  /** Firings to skip until the next poll, because they wait for a purchase or could not be stored. */
  const deferred = new Set<string>();
  const logOnce = withoutRepeats(log);

  function store(firing: Firing, progress: Progress): void {
    const current = firings.get(firing.id);
    if (!current) return;
    // One that was stopped meanwhile stays stopped, but its history shows what it had done.
    const wasStopped = current.ended_at !== null;
    const isUnfinished = progress.status === 'waiting' || progress.code === 'STOPPED';
    firings.save(firing, wasStopped && isUnfinished ? { ...current, steps: progress.steps } : progress);
    if (wasStopped || progress.status === 'waiting') return;
    for (const listener of listeners) listener({ ...firing, ...progress });
  }

  async function advance(id: string): Promise<void> {
    const firing = firings.get(id);
    const progress = firing?.ended_at === null ? await run(firing) : null;
    if (!firing || !progress) return;
    database.transact(() => store(firing, progress));
    onChange();
  }

  const queue = createQueue({
    most: MOST_AT_ONCE,
    mostPerAgent: MOST_AT_ONCE_PER_AGENT,
    due: () => firings.heads().filter(({ id }) => !deferred.has(id)),
    start: ({ id }): Promise<void> =>
      advance(id).finally(() => {
        deferred.add(id);
        queue.wake();
      }),
    report: (error) => logOnce(`A firing failed, and will be tried again: ${messageOf(error)}`),
  });

  driver.whileDriving(() => {
    const closing = new AbortController();
    run = createRunner(runtime, firings, closing.signal);
    queue.open(POLL_MS, () => deferred.clear());
    queue.wake();
    return () => {
      closing.abort();
      return queue.close();
    };
  });

  return {
    firings,

    /**
     * Records a firing, in the caller's transaction if there is one. The driving process runs it after that owner's
     * earlier ones, and resumes it after a crash. Gives its id, or null if the key is known or 100 already wait.
     */
    fire(action: Action, occasion: Occasion): string | null {
      const id = firings.add(action, occasion);
      queue.wake();
      return id;
    },

    /** Runs one firing in this process, for a command that holds the driver's lock for just that long. */
    advance,

    /** Ends the session of an action that will not fire again. */
    async retire({ session_id, agent_id }: Action): Promise<void> {
      if (session_id === null) return;
      const session = await ledger.findSession(session_id);
      if (session?.agent_id === agent_id) await ledger.finishSession({ id: session_id, status: 'COMPLETED' });
    },

    /** Calls the listener when a firing succeeds or fails, inside the transaction that stores the result. */
    onEnded: (listener: (firing: Firing) => void) => void listeners.add(listener),
  };
}
