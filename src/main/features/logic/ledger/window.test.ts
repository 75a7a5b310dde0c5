import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Fact, FactFeed } from '../types.ts';
import { createFactIndex } from './fact-index.ts';

const SCOPE = { agentId: null, network: 'sandbox' } as const;

const step = fc.record({
  does: fc.constantFrom('put', 'put', 'put', 'remove', 'look'),
  agent: fc.constantFrom('a', 'b'),
  key: fc.nat(30),
  later: fc.integer({ min: -20, max: 40 }),
  span: fc.constantFrom(10, 20, 50, 100, 200, 400),
});

test('a window holds just the facts of its span, as they come and go and the clock moves either way', () => {
  const property = fc.property(fc.array(step, { maxLength: 200, size: 'max' }), (steps) => {
    const contents = new Map<FactFeed, Map<string, Fact>>();
    const factIndex = createFactIndex({
      factFeed() {
        const facts = new Map<string, Fact>();
        const factFeed: FactFeed = {
          id: 0,
          put: (key, fact) => void facts.set(key, fact),
          remove: (key) => void facts.delete(key),
          close: () => void contents.delete(factFeed),
        };
        contents.set(factFeed, facts);
        return factFeed;
      },
    });

    let now = 0;
    for (const { does, agent, key, later, span } of steps) {
      now += later;
      const list = factIndex.of('purchase/7', agent, 'sandbox');
      if (does === 'put') list.put(agent + key, { name: 'purchase', args: [now] }, now);
      if (does === 'remove') list.remove(agent + key);
      if (does !== 'look') continue;
      const slots = factIndex.within('purchase/7', SCOPE).flatMap((one) => one.all());
      const expected = slots
        .filter(({ at }) => at > now - span)
        .map((slot) => [slot.key, slot.fact] as const);
      expect(contents.get(factIndex.recent('purchase/7', SCOPE, now, span))).toEqual(new Map(expected));
    }
    factIndex.close();
    expect(contents.size).toBe(0);
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});
