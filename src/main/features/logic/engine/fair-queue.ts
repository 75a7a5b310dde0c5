import { GovernorError } from '../../../../shared/errors.ts';

const MAX_WAITING_EACH = 1000;

/** Runs one job at a time. Askers take turns, so one with a long queue delays another by one job at most. */
export function createFairQueue() {
  const queues = new Map<string, (() => Promise<void>)[]>();
  let isBusy = false;

  async function drain(): Promise<void> {
    isBusy = true;
    // A key that is deleted and set again moves to the end of the Map, so this loop reaches it again.
    for (const [asker, queue] of queues) {
      await queue.shift()?.();
      queues.delete(asker);
      if (queue.length > 0) queues.set(asker, queue);
    }
    isBusy = false;
  }

  return function enqueue<Result>(asker: string, job: () => Promise<Result>): Promise<Result> {
    return new Promise((resolve, reject) => {
      const queue = queues.get(asker) ?? [];
      if (queue.length >= MAX_WAITING_EACH) {
        throw new GovernorError(
          'PROLOG_BUSY',
          `${MAX_WAITING_EACH} of your queries are waiting. Let them end first.`,
        );
      }
      queue.push(() => job().then(resolve, reject));
      queues.set(asker, queue);
      if (!isBusy) void drain();
    });
  };
}
