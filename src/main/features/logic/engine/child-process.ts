// One Prolog child, which runs one request at a time and is killed if it overruns.
import { fork } from 'node:child_process';
import { extname, join } from 'node:path';
import { GovernorError } from '../../../../shared/errors.ts';
import { compileCacheFolder } from '../../../platform/settings/process.ts';
import {
  BATCH_SLICE_MS,
  timedOut,
  type FromChild,
  type Request,
  type ToChild,
  type Update,
} from './protocol.ts';

/**
 * A child normally stops a query at its deadline. It is killed this much later, in case a single step never returns.
 */
const GRACE_MS = 150;
const LOADING_MS = 120_000;
/** An update with up to this many changes is applied within a request's own deadline. */
const QUICK_CHANGES = 500;
/** Without a limit, V8 grows the young generation of a busy process to 128 MB. */
const YOUNG_MEGABYTES = 4;

/** In a build, the child's bundle is next to the main bundle. */
const ENTRY = join(
  import.meta.dirname,
  extname(import.meta.filename) === '.ts' ? '../solver/child.ts' : 'prolog-child.js',
);

type Done = Extract<FromChild, { kind: 'done' }>;
export type Child = ReturnType<typeof startChild>;

export function startChild(heapMegabytes: number) {
  const child = fork(ENTRY, [String(process.pid)], {
    execArgv: [`--max-old-space-size=${heapMegabytes}`, `--max-semi-space-size=${YOUNG_MEGABYTES}`],
    // The child inherits no secrets from the environment, and has no terminal.
    env: { ELECTRON_RUN_AS_NODE: '1', NODE_COMPILE_CACHE: compileCacheFolder() },
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  });
  const updates: Update[] = [];
  let current: (PromiseWithResolvers<Done> & { request: Request }) | undefined;
  let timer: NodeJS.Timeout | undefined;
  let endedBy: Error | undefined;
  /** The child is starting, or has a large update to apply. */
  let isLoading = true;

  function finish() {
    const finished = current;
    current = undefined;
    clearTimeout(timer);
    return finished;
  }

  function end(error: Error): void {
    endedBy ??= error;
    child.kill('SIGKILL');
    finish()?.reject(error);
  }

  function lost(): GovernorError {
    if (current && !isLoading) {
      const message = `The query ended its process, which may use ${heapMegabytes} MB. Narrow it.`;
      return new GovernorError('PROLOG_LIMIT', message);
    }
    return new GovernorError(
      'PROLOG_UNAVAILABLE',
      `Prolog could not start, or could not load these facts into ${heapMegabytes} MB. Try again, or ask of fewer namespaces.`,
    );
  }

  function armTimer(): void {
    if (!current) return;
    const { deadlineMs, goals } = current.request;
    clearTimeout(timer);
    const armed = setTimeout(
      // If this process was stalled, the answer may already be waiting. setImmediate lets it be read before the child
      // is killed.
      () => setImmediate(() => current && timer === armed && end(isLoading ? lost() : timedOut(deadlineMs))),
      isLoading ? LOADING_MS : deadlineMs + GRACE_MS + (goals.length > 1 ? BATCH_SLICE_MS : 0),
    );
    timer = armed;
  }

  const exited = new Promise<void>((resolve) => {
    const onEnd = () => resolve(end(lost()));
    child.on('exit', onEnd).on('error', onEnd);
  });
  child.on('message', (message: FromChild) => {
    isLoading = false;
    if (message.kind === 'done') finish()?.resolve(message);
    else armTimer();
  });
  // An idle child must not keep this process alive. During a request, the timer does.
  child.unref();
  child.channel?.unref();

  return {
    isAlive: () => !endedBy,

    /** The update goes with the next message, so that a small one costs no message of its own. */
    queue(update: Update): void {
      const { isAfresh, changes } = update;
      isLoading ||=
        isAfresh || changes.length > QUICK_CHANGES || changes.some(({ kind }) => kind === 'rules');
      updates.push(update);
    },

    /** Ends once the queued updates are in the pipe, so that pages cannot pile up in this process. */
    flush: () =>
      new Promise<void>((resolve, reject) => {
        const message: ToChild = { updates: updates.splice(0) };
        child.send(message, (error) => (error ? reject(endedBy ?? lost()) : resolve()));
      }),

    /** Rejects only if the child exits or is killed. */
    async run(request: Request): Promise<Done> {
      if (endedBy) throw endedBy;
      child.send({ updates: updates.splice(0), request, isLoading } satisfies ToChild);
      current = { request, ...Promise.withResolvers<Done>() };
      armTimer();
      return current.promise;
    },

    stop(reason: Error): Promise<void> {
      child.ref();
      end(reason);
      return exited;
    },
  };
}
