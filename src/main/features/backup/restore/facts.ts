import { join } from 'node:path';
import { counted } from '../../../../shared/words.ts';
import type { GuardSet } from '../../../core/ledger/records.ts';
import { diskStorage } from '../../../platform/storage/feature-storage.ts';
import { factsOf, guardFactJson } from '../../guards/guard-facts.ts';
import { GUARD_NAMESPACE } from '../../guards/vocabulary.ts';
import { FACTS_FORMAT } from '../../logic/store/format.ts';
import { createStore } from '../../logic/store/store.ts';
import { OPERATOR } from '../../logic/types.ts';
import { FACTS } from '../folder.ts';
import { readIfSound, type Staging, withIncoming } from './staging.ts';

const GUARDS_WORLD = { owner: OPERATOR, namespace: GUARD_NAMESPACE };

const LOST = `
  SELECT kind, count(*) AS number FROM main.entries
  WHERE handle NOT IN (SELECT handle FROM restored.entries)
    AND world NOT IN (SELECT id FROM main.worlds WHERE owner = @owner AND namespace = @namespace)
  GROUP BY kind`;

/** `guards` are the operator's, as the restored ledger has them. */
export async function stageFacts(staging: Staging, guards: GuardSet): Promise<void> {
  const { notes } = staging;
  withIncoming(staging, FACTS, FACTS_FORMAT, ({ name: restored }) => {
    const lost = readIfSound(join(staging.dataDir, FACTS), (database) => {
      database.prepare('ATTACH ? AS restored').run(restored);
      return database.prepare<[object], { kind: string; number: number }>(LOST).all(GUARDS_WORLD);
    });
    if (!lost) notes.lost.push('Any facts and rules since the backup: there is no readable fact store here.');
    for (const { kind, number } of lost ?? [])
      notes.lost.push(`${counted(number, kind)} stored since the backup.`);
  });
  await matchGuardFacts(staging, guards);
}

/** Guards read the ledger's copy of their facts. One that the store lacked could be neither seen nor removed. */
async function matchGuardFacts({ incoming }: Staging, guards: GuardSet): Promise<void> {
  const store = createStore({ featureStorage: diskStorage(incoming), now: Date.now, log() {} });
  try {
    const stored = await store.list(GUARDS_WORLD, {}, { limit: Number.MAX_SAFE_INTEGER });
    const inForce = new Set(guards.facts);
    const stale = stored.filter((entry) => (entry.status === 'active') !== inForce.has(guardFactJson(entry)));
    if (stale.length + inForce.size === 0) return;
    await store.write(GUARDS_WORLD, {
      remove: { handles: stale.map(({ handle }) => handle) },
      facts: factsOf(guards),
    });
  } finally {
    await store.close();
  }
}
