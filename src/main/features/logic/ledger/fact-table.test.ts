import fc from 'fast-check';
import { expect, test } from 'vitest';
import { openFactTable, type Slot } from './fact-table.ts';

const [KEPT_MS, MOST] = [600, 20];
const PREDICATE = { form: '', meaning: '', keptMs: KEPT_MS, most: MOST };

const step = fc.record({
  does: fc.constantFrom('add', 'add', 'add', 'replace', 'remove', 'expire'),
  which: fc.nat(3),
  later: fc.integer({ min: 0, max: 30 }),
  span: fc.nat(400),
});

test('a list of facts gives what an array would', () => {
  const property = fc.property(fc.array(step, { maxLength: 200, size: 'max' }), (steps) => {
    const table = openFactTable();
    const heard = new Map<string, Slot>();
    const onChange = (key: string, slot?: Slot) => (slot ? heard.set(key, slot) : heard.delete(key));
    const list = table.list(PREDICATE, onChange);
    let plain: Slot[] = [];
    const keys: string[] = [];
    let [now, forgottenAt] = [0, -Infinity];

    for (const [number, { does, which, later, span }] of steps.entries()) {
      now += later;
      const fact = { name: 'purchase', args: [number] };
      const key = does === 'add' ? `key ${number}` : (keys[which] ?? 'none');
      const known = plain.find((slot) => slot.key === key);
      if (does === 'add') {
        list.put(key, fact, now);
        keys.push(key);
        if (plain.push({ key, fact, at: now }) > MOST) forgottenAt = plain.shift()?.at ?? NaN;
      } else if (does === 'expire') {
        list.expire(now);
        plain = plain.filter(({ at }) => at > now - KEPT_MS);
      } else if (does === 'replace') {
        expect(list.get(key)).toEqual(known?.fact);
        if (known) list.put(key, (known.fact = fact), now);
      } else {
        list.remove(key);
        keys.splice(which, 1);
        plain = plain.filter((slot) => slot !== known);
      }

      const [after, until] = [now - span, now - span / 3];
      const seen = [list.all(), [...heard.values()], list.between(after, until), list.isCompleteAfter(after)];
      const between = plain.filter(({ at }) => at > after && at <= until);
      expect(seen).toEqual([plain, plain, between, forgottenAt <= after]);
    }
    table.close();
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});
