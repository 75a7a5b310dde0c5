// The ledger's store, which can be backed up and restored by the product's own rules.
import { createLedger } from '../../src/main/core/ledger/ledger.ts';
import type { Writes } from '../../src/main/core/ledger/rules/draft.ts';
import { openScratchStore } from '../../src/main/core/ledger/sqlite/sqlite-store.ts';
import type { Lists, Store } from '../../src/main/core/ledger/store.ts';
import { createReplay } from '../../src/main/core/audit/replay.ts';
import { carry } from '../../src/main/core/restore/carry-forward.ts';
import { PROJECTIONS } from '../../src/main/features/projections/projections.ts';
import { SEAL } from './keys.ts';
import type { Plant } from './plants.ts';
import type { World } from './world.ts';

export type Disk = ReturnType<typeof createDisk>;
export type Replaced = 'whole' | 'damaged' | 'gone';

export function createDisk(world: World, plant: Plant) {
  const { now } = world.time;
  /** A backup is the commits made so far. */
  let commits: Writes[] = [];

  function open(): Store {
    const store = openScratchStore(now, PROJECTIONS);
    const transact: Store['transact'] = (work) =>
      store.transact((source) => {
        const writes = work(source);
        commits.push(writes);
        return writes;
      });
    return { ...store, transact };
  }

  async function readReplaced(store: Store, isWhole: boolean) {
    const { lists } = store;
    const head = await store.view((source) => source.head());
    const damagedSeq = isWhole ? 0 : world.between(Math.ceil(head.seq / 3), head.seq);
    const hashedEntries: Lists['hashedEntries'] = async (range) =>
      (await lists.hashedEntries(range)).map((entry) =>
        entry.seq === damagedSeq ? { ...entry, data: '' } : entry,
      );
    const replay = createReplay(now, PROJECTIONS);
    await replay
      .advance({ ...lists, hashedEntries }, head)
      .catch((error) => isWhole && Promise.reject(error));
    return { journal: plant.replacedJournal?.(lists) ?? lists, replay, isWhole, close: replay.close };
  }

  const first = open();
  const disk = {
    store: first,
    /** The simulator's own way in, which meets no fault. */
    ledger: createLedger(first),
    fullUntilMs: 0,

    backUp: () => [...commits],

    /** No process may be running. */
    async restore(backup: Writes[], state: Replaced) {
      const old = disk.store;
      const replaced = state === 'gone' ? null : await readReplaced(old, state === 'whole');
      commits = [];
      const store = open();
      for (const writes of backup) await store.transact(() => writes);
      const carried = await carry(store, replaced, world.network === 'local' ? undefined : SEAL);
      Object.assign(disk, { store, ledger: createLedger(store) });
      await replaced?.close();
      retired.push(old);
      return carried;
    },

    close: () => Promise.all([disk.store, ...retired].map((store) => store.close())),
  };
  /** A stopped process may still be about to read one. */
  const retired: Store[] = [];
  return disk;
}
