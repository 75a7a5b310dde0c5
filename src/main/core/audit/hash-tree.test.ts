import { expect, test } from 'vitest';
import { digestOf } from '../../platform/digest.ts';
import { openHashTree, type Pages, type TreeChange } from './hash-tree.ts';

function pagesInMemory() {
  const stored = new Map<number, Uint8Array>();
  let lastId = 0;
  const pages: Pages = {
    read: (id) => stored.get(id),
    add: (bytes) => (stored.set(++lastId, bytes), lastId),
    remove: (id) => void stored.delete(id),
  };
  return { stored, pages };
}

/** Long, so that a few thousand make three levels. */
const keyOf = (number: number) => digestOf(String(number)).repeat(4);
const KEYS = Array.from({ length: 3000 }, (_, number) => keyOf(number));

test('it agrees with a map through additions, changes and removals, and leaves no page behind', () => {
  const { stored, pages } = pagesInMemory();
  const expected = new Map<string, string | null>();
  let root: string | null = null;
  for (let round = 1; round <= 8; round++) {
    const tree = openHashTree(pages, root);
    const changes = KEYS.filter((_, index) => index % (10 - round) === 0).map((key, index): TreeChange => [
      key,
      (index + round) % 3 === 0 ? null : `${round}`,
    ]);
    tree.change(changes);
    for (const [key, value] of changes) expected.set(key, value);
    expect(KEYS.map((key) => tree.get(key) ?? null)).toEqual(KEYS.map((key) => expected.get(key) ?? null));
    root = tree.root();
  }
  const tree = openHashTree(pages, root);
  tree.change(KEYS.map((key) => [key, null]));
  expect([tree.root(), stored.size]).toEqual([null, 0]);
});

test('a page that is missing, or swapped for another, is never believed', () => {
  const { stored, pages } = pagesInMemory();
  const tree = openHashTree(pages, null);
  const keys = KEYS.slice(0, 200);
  tree.change(keys.map((key) => [key, 'true']));
  expect(stored.size).toBeGreaterThan(2);
  for (const id of stored.keys()) {
    for (const forged of [undefined, stored.get(id === 1 ? 2 : 1)]) {
      const read = (asked: number) => (asked === id ? forged : stored.get(asked));
      const edited = openHashTree({ ...pages, read }, tree.root());
      expect(() => keys.map((key) => edited.get(key))).toThrow(`page ${id} was changed`);
    }
  }
});
