// One Prolog child, which runs one request at a time and is killed if it overruns.
import { fork } from 'node:child_process';
import { extname, join } from 'node:path';
import { GovernorError } from '../../../../shared/errors.ts';
import { compileCacheFolder } from '../../../platform/settings/process.ts';
import { BATCH_SLICE_MS, timedOut, type Message, type Request, type WorldUpdate } from './protocol.ts';

/**
 * A child normally stops a query at its deadline. It is killed this much later, in case a single step never returns.
 */
const GRACE_MS = 150;
const LOADING_MS = 120_000;
/** Without a limit, V8 grows the young generation of a busy process to 128 MB. */
const YOUNG_MEGABYTES = 4;

/** In a build, the child's bundle is next to the main bundle. */
const ENTRY = join(
  import.meta.dirname,
  extname(import.meta.filename) === '.ts' ? '../solver/child.ts' : 'prolog-child.js',
);

export type Done = Extract<Message, { kind: 'done' }>;
export type Child = ReturnType<typeof startChild>;

export function startChild(heapMegabytes: number) {
  const child = fork(ENTRY, [String(process.pid)], {
    execArgv: [`--max-old-space-size=${heapMegabytes}`, `--max-semi-space-size=${YOUNG_MEGABYTES}`],
    // The child inherits no secrets from the environment, and has no terminal.
    env: { ELECTRON_RUN_AS_NODE: '1', NODE_COMPILE_CACHE: compileCacheFolder() },
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  });
  let current:
    | { request: Request; isLoading: boolean; resolve(done: Done): void; reject(error: Error): void }
    | undefined;
  let timer: NodeJS.Timeout | undefined;
  let endedBy: Error | undefined;
  let isFresh = true;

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
    return current?.isLoading === false
      ? new GovernorError(
          'PROLOG_LIMIT',
          `The query ended its process, which may use ${heapMegabytes} MB. Narrow it.`,
        )
      : new GovernorError(
          'PROLOG_UNAVAILABLE',
          `Prolog could not start, or could not load these facts into ${heapMegabytes} MB. Try again, or ask of fewer namespaces.`,
        );
  }

  function watch(isLoading: boolean): void {
    if (!current) return;
    current.isLoading = isLoading;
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
  child.on('message', (message: Message) => {
    if (message.kind === 'done') finish()?.resolve(message);
    else watch(false);
  });
  // An idle child must not keep this process alive. During a request, the timer does.
  child.unref();
  child.channel?.unref();

  return {
    isAlive: () => !endedBy,

    /** Ends once the update is in the pipe, so that pages cannot pile up in this process. */
    load: (update: WorldUpdate) =>
      new Promise<void>((resolve, reject) =>
        child.send(update, (error) => (error ? reject(endedBy ?? lost()) : resolve())),
      ),

    /**
     * Rejects only if the child exits or is killed. With `isLarge`, the time to load the request does not count against
     * the deadline.
     */
    run(request: Request, isLarge: boolean): Promise<Done> {
      return new Promise((resolve, reject) => {
        if (endedBy) return reject(endedBy);
        const isLoading = isLarge || isFresh;
        child.send({ request, isLoading });
        isFresh = false;
        current = { request, isLoading, resolve, reject };
        watch(isLoading);
      });
    },

    stop(reason: Error): Promise<void> {
      child.ref();
      end(reason);
      return exited;
    },
  };
}
