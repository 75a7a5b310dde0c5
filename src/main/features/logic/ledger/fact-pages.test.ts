import fc from 'fast-check';
import { expect, test } from 'vitest';
import { createAccounts } from './accounts.ts';
import { createSpillStore } from './spill-store.ts';
import { createFactPages, type Slot } from './fact-pages.ts';

const [KEPT_MS, MOST, SLOTS_PER_PAGE] = [600, 20, 3];
const PREDICATE = { form: '', meaning: '', keptMs: KEPT_MS, most: MOST };

const step = fc.record({
  does: fc.constantFrom('add', 'add', 'add', 'seal', 'seal', 'replace', 'remove', 'expire'),
  which: fc.nat(3),
  later: fc.integer({ min: 0, max: 30 }),
  span: fc.nat(400),
});

test('fact pages give what a plain list would, in memory or on disk', () => {
  const property = fc.property(fc.array(step, { maxLength: 200, size: 'max' }), (steps) => {
    const spillStore = createSpillStore();
    const heard = new Map<string, Slot>();
    const onChange = (key: string, slot?: Slot) => (slot ? heard.set(key, slot) : heard.delete(key));
    const factPages = createFactPages(PREDICATE, spillStore, onChange, SLOTS_PER_PAGE);
    let list: Slot[] = [];
    const unsealed: string[] = [];
    let [now, forgottenAt] = [0, -Infinity];

    for (const [number, { does, which, later, span }] of steps.entries()) {
      now += later;
      const fact = { name: 'purchase', args: [number] };
      const key = does === 'add' ? `key ${number}` : (unsealed[which] ?? 'none');
      const known = list.find((slot) => slot.key === key);
      if (does === 'add') {
        factPages.put(key, fact, now);
        unsealed.push(key);
        if (list.push({ key, fact, at: now }) > MOST) forgottenAt = list.shift()?.at ?? NaN;
      } else if (does === 'expire') {
        factPages.expire(now);
        list = list.filter(({ at }) => at > now - KEPT_MS);
      } else if (does === 'replace') {
        expect(factPages.get(key)).toEqual(known?.fact);
        if (known) factPages.put(key, (known.fact = fact), now);
      } else {
        factPages[does](key);
        unsealed.splice(which, 1);
        if (does === 'remove') list = list.filter((slot) => slot !== known);
      }

      const [after, until] = [now - span, now - span / 3];
      const seen = [
        factPages.all(),
        [...heard.values()],
        factPages.between(after, until),
        factPages.isCompleteAfter(after),
      ];
      const between = list.filter(({ at }) => at > after && at <= until);
      expect(JSON.stringify(seen)).toBe(JSON.stringify([list, list, between, forgottenAt <= after]));
    }
    spillStore.close();
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});

test('sealed pages leave memory, and leave the spill store when they expire', () => {
  const spillStore = createSpillStore();
  const stowed = new Set<string>();
  const watched = {
    ...spillStore,
    put: (key: string, json: string) => (stowed.add(key), spillStore.put(key, json)),
    remove: (key: string) => (stowed.delete(key), spillStore.remove(key)),
  };
  const factPages = createFactPages(PREDICATE, watched, () => {}, SLOTS_PER_PAGE);
  for (let at = 0; at < 5 * SLOTS_PER_PAGE; at++) {
    factPages.put(`key ${at}`, { name: 'purchase', args: [at] }, at);
    if (at !== 4) factPages.seal(`key ${at}`);
  }
  expect(stowed.size).toBe(3);
  factPages.expire(2 * KEPT_MS, true);
  expect([stowed.size, factPages.all()[0]?.key]).toEqual([2, 'key 3']);
  factPages.seal('key 4');
  expect(stowed.size).toBe(3);
  factPages.expire(2 * KEPT_MS);
  expect([stowed.size, factPages.all()]).toEqual([0, []]);
  spillStore.close();
});

test('an account comes back from the spill store as it was last left', () => {
  const spillStore = createSpillStore();
  const accounts = createAccounts(spillStore);
  const terms = { agentId: 'a', network: 'sandbox', isOpen: false, cap: 2n ** 60n + 1n, held: 0n } as const;
  const ids = Array.from({ length: 1000 }, (_, number) => String(number));
  for (const id of ids) accounts.add({ ...terms, id, settled: 0n });
  for (const id of ids) Object.assign(accounts.get(id) ?? {}, { settled: BigInt(id) });
  expect(ids.map(accounts.peek)).toEqual(ids.map((id) => ({ ...terms, id, settled: BigInt(id) })));
  expect(accounts.get('another')).toBeUndefined();
  spillStore.close();
});
