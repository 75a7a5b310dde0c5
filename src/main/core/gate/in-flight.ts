import { GovernorError, shuttingDown } from '../../../shared/errors.ts';

/** The purchases that this process is working on. Money never depends on it: the ledger is what forbids a second payment. */
export function createInFlight() {
  const running = new Map<string, Promise<unknown>>();
  let draining = false;

  return {
    async track<Result>(attemptId: string, work: () => Promise<Result>): Promise<Result> {
      if (draining) throw shuttingDown();
      if (running.has(attemptId)) {
        throw new GovernorError('PAYMENT_PENDING', `Attempt ${attemptId} is already being paid.`);
      }
      const result = work();
      running.set(attemptId, result);
      try {
        return await result;
      } finally {
        running.delete(attemptId);
      }
    },
    count: () => running.size,
    has: (attemptId: string) => running.has(attemptId),
    async waitFor(attemptId: string): Promise<void> {
      await Promise.allSettled([running.get(attemptId)]);
    },
    drain: async (): Promise<void> => {
      draining = true;
      await Promise.allSettled(running.values());
    },
  };
}
