// A process holds a lock for as long as it makes model calls, and each hold names that lock. A hold whose lock is
// free was left by a process that died, so no usage will ever come for it.
import type { Ledger } from '../../core/ledger/ledger.ts';
import type { ModelOutcome } from '../../core/ledger/model-inputs.ts';
import type { Purchase } from '../../core/ledger/records.ts';
import type { FeatureStorage, Lock } from '../../platform/storage/feature-storage.ts';

const INTERRUPTED: ModelOutcome = {
  state: 'unconfirmed',
  reason: 'Governor stopped while the call was under way, so its usage is unknown.',
};

export function createHolders(ledger: Ledger, featureStorage: FeatureStorage) {
  /** The ids that this process's calls gave their payments. */
  const underWay = new Set<string>();
  /** Outcomes that could not be committed, by purchase. */
  const unsaved = new Map<string, ModelOutcome>();
  let own: Promise<{ name: string; lock: Lock }> | undefined;

  const tryLock = (name: string) => featureStorage.tryLock(`models/locks/${name}`);

  /** Takes the first that is free, so that there are never more lock files than processes. */
  async function take(): Promise<{ name: string; lock: Lock }> {
    for (let index = 0; ; index++) {
      const lock = await tryLock(String(index));
      if (!lock) continue;
      lock.lost.addEventListener('abort', () => {
        own = undefined;
        lock.release();
      });
      return { name: String(index), lock };
    }
  }

  async function end(attemptId: string, outcome: ModelOutcome): Promise<Purchase> {
    unsaved.set(attemptId, outcome);
    const purchase = await ledger.endModelCall({ attemptId, outcome });
    unsaved.delete(attemptId);
    return purchase;
  }

  const held = () => own?.catch(() => undefined);

  return {
    underWay,
    /** If this fails, reconciliation tries again with the same outcome. */
    end,

    async ownName(): Promise<string> {
      own ??= take().catch((error: unknown) => {
        own = undefined;
        throw error;
      });
      return (await own).name;
    },

    /** Ends those of these model calls that no process is making. */
    async endAbandoned(holds: readonly Purchase[]): Promise<void> {
      const idle = holds.filter(({ payment }) => payment !== null && !underWay.has(payment.id));
      for (const [name, group] of Map.groupBy(idle, ({ payment }) => payment?.payer ?? '')) {
        // A name that this code did not write must not become a path.
        const isOurs = !/^\d+$/.test(name) || name === (await held())?.name;
        const lock = isOurs ? null : await tryLock(name);
        if (!isOurs && !lock) continue;
        try {
          await Promise.all(group.map(({ id }) => end(id, unsaved.get(id) ?? INTERRUPTED)));
        } finally {
          lock?.release();
        }
      }
    },

    close: async () => (await held())?.lock.release(),
  };
}
