// A sorted map, kept in pages that anyone may have edited. A link to a page holds that page's digest, so whoever
// trusts the root can trust any value, or its absence, after reading a few pages.
import { LRUCache } from 'lru-cache';
import { digestOf } from '../../platform/digest.ts';

export interface Pages {
  read(id: number): Buffer | undefined;
  add(bytes: Buffer): number;
  remove(id: number): void;
}

/** In a leaf, a key and its value. In a branch, the first key of a page and the link to it. */
type Item = [key: string, value: string];
/** A value of null removes the key. */
export type TreeChange = [key: string, value: string | null];

interface Page {
  isLeaf: boolean;
  items: Item[];
}

/** A purchase's keys fall in several pages, each of which is read and written whole. */
const PAGE_CHARACTERS = 2048;
/** However long the keys are, each level has fewer pages than the one below it. */
const FEWEST_ITEMS = 4;
const MOST_CACHED = 4096;

const byKey = ([one]: TreeChange, [other]: TreeChange) => (one < other ? -1 : 1);
const sizeOf = ([key, value]: Item) => key.length + value.length;

/** The item of a branch under which a key belongs. */
const placeOf = (items: Item[], key: string) =>
  Math.max(
    0,
    items.findLastIndex(([first]) => first <= key),
  );

/** A `root` of null is an empty tree. Every method throws at a page that is not as it was written. */
export function openHashTree(pages: Pages, root: string | null) {
  const cache = new LRUCache<string, Page>({ max: MOST_CACHED });

  function read(link: string | null): Page {
    if (link === null) return { isLeaf: true, items: [] };
    const cached = cache.get(link);
    if (cached) return cached;
    const id = Number.parseInt(link);
    const bytes = pages.read(id);
    if (!bytes || link !== `${id} ${digestOf(bytes)}`) throw new Error(`page ${id} was changed`);
    // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- the digest shows that `write` made it
    const page = JSON.parse(bytes.toString()) as Page;
    cache.set(link, page);
    return page;
  }

  /** Stores the items in pages of about equal size, and gives a branch's items for those. */
  function write({ isLeaf, items }: Page): Item[] {
    const pageCount = Math.ceil(items.reduce((sum, item) => sum + sizeOf(item), 0) / PAGE_CHARACTERS);
    const perPage = Math.max(FEWEST_ITEMS, Math.ceil(items.length / pageCount));
    const links: Item[] = [];
    for (let start = 0; start < items.length; start += perPage) {
      const part = items.slice(start, start + perPage);
      const bytes = Buffer.from(JSON.stringify({ isLeaf, items: part }));
      const link = `${pages.add(bytes)} ${digestOf(bytes)}`;
      cache.set(link, { isLeaf, items: part });
      links.push([part[0]?.[0] ?? '', link]);
    }
    return links;
  }

  /** Replaces a page by as many as it takes to hold it with these changes. */
  function rewrite(link: string | null, changes: TreeChange[]): Item[] {
    const { isLeaf, items } = read(link);
    if (link !== null) {
      pages.remove(Number.parseInt(link));
      cache.delete(link);
    }
    if (isLeaf) {
      const merged = [...new Map([...items, ...changes])].filter((item): item is Item => item[1] !== null);
      return write({ isLeaf, items: merged.toSorted(byKey) });
    }
    const byPlace = Map.groupBy(changes, ([key]) => placeOf(items, key));
    const links = items.flatMap((item, place) => {
      const below = byPlace.get(place);
      return below ? rewrite(item[1], below) : [item];
    });
    return write({ isLeaf, items: links });
  }

  return {
    root: () => root,

    get(key: string): string | undefined {
      let page = read(root);
      while (!page.isLeaf) page = read(page.items[placeOf(page.items, key)]?.[1] ?? null);
      return page.items.find(([one]) => one === key)?.[1];
    },

    change(changes: TreeChange[]): void {
      if (changes.length === 0) return;
      let top = rewrite(root, changes);
      while (top.length > 1) top = write({ isLeaf: false, items: top });
      root = top[0]?.[1] ?? null;
    },
  };
}
