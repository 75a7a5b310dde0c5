import type { Fact } from '../types.ts';
import type { SpillStore } from './spill-store.ts';
import type { LedgerPredicate } from './predicates.ts';

export interface Slot {
  key: string;
  fact: Fact;
  /** Never earlier than the previous slot's time. If the clock is set back, a fact is only kept longer. */
  at: number;
}

/** Consecutive facts. Once all are sealed, they move to the spill store and only their times stay in memory. */
interface Page {
  times: number[];
  /** The slots, or their key in the spill store. */
  slots: Slot[] | string;
  changeable: number;
}

const SLOTS_PER_PAGE = 128;

export type FactPages = ReturnType<typeof createFactPages>;

/** One predicate's facts for one agent on one network, oldest first. `onChange` gets no slot for a removal. */
export function createFactPages(
  { keptMs, most }: LedgerPredicate,
  spillStore: SpillStore,
  onChange: (key: string, slot?: Slot) => void,
  slotsPerPage = SLOTS_PER_PAGE,
) {
  /** No page is empty. */
  const pages: Page[] = [];
  const changeable = new Map<string, { slot: Slot; page: Page }>();
  let size = 0;
  let latestAt = -Infinity;
  let forgottenAt = -Infinity;

  function read({ slots }: Page): Slot[] {
    // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- written by `spill`
    return typeof slots === 'string' ? (JSON.parse(spillStore.get(slots) ?? '') as Slot[]) : slots;
  }

  function load(page: Page): Slot[] {
    const [kept, slots] = [page.slots, read(page)];
    page.slots = slots;
    if (typeof kept === 'string') spillStore.remove(kept);
    return slots;
  }

  /** Moves a fully sealed page to disk. The last page stays in memory, because new facts are added to it. */
  function spill(page: Page | undefined): void {
    if (page?.changeable !== 0 || page === pages.at(-1) || typeof page.slots === 'string') return;
    const key = spillStore.freshKey();
    spillStore.put(key, JSON.stringify(page.slots));
    page.slots = key;
  }

  function append(slot: Slot): Page {
    let page = pages.at(-1);
    if (!page || page.times.length >= slotsPerPage) {
      pages.push((page = { times: [], slots: [], changeable: 0 }));
      spill(pages.at(-2));
    }
    load(page).push(slot);
    page.times.push(slot.at);
    size += 1;
    return page;
  }

  function release(key: string): Page | undefined {
    const page = changeable.get(key)?.page;
    if (page && changeable.delete(key)) page.changeable -= 1;
    return page;
  }

  function removeAt(page: Page, index: number): void {
    const [slot] = load(page).splice(index, 1);
    if (!slot) return;
    page.times.splice(index, 1);
    size -= 1;
    if (page.times.length === 0) pages.splice(pages.indexOf(page), 1);
    release(slot.key);
    onChange(slot.key);
  }

  const oldestAt = () => pages[0]?.times[0] ?? Infinity;
  const dropOldest = () => pages[0] && removeAt(pages[0], 0);

  return {
    all: () => pages.flatMap(read),

    /** `get`, `remove` and a replacing `put` find a fact only until it is sealed. */
    get: (key: string) => changeable.get(key)?.slot.fact,

    /** A fact that replaces another keeps its place in time. */
    put(key: string, fact: Fact, at: number): void {
      let slot = changeable.get(key)?.slot;
      if (slot) slot.fact = fact;
      else {
        slot = { key, fact, at: (latestAt = Math.max(at, size > 0 ? latestAt : at)) };
        const page = append(slot);
        changeable.set(key, { slot, page });
        page.changeable += 1;
      }
      onChange(key, slot);
      if (size <= most) return;
      forgottenAt = Math.max(forgottenAt, oldestAt());
      dropOldest();
    },

    remove(key: string): void {
      const found = changeable.get(key);
      if (!found) return;
      removeAt(found.page, load(found.page).indexOf(found.slot));
      if (found.page.times.length > 0) spill(found.page);
    },

    /** Marks a fact as final, so that its page can move to disk. */
    seal: (key: string) => spill(release(key)),

    /**
     * Drops facts that are too old. With `onlySealed` it stops at a page that may still change, which makes it safe in
     * the middle of a replay.
     */
    expire(now: number, onlySealed = false): void {
      if (keptMs === null) return;
      while (oldestAt() <= now - keptMs && !(onlySealed && pages[0]?.changeable)) dropOldest();
    },

    /** The facts later than `after` and no later than `until`. */
    between(after: number, until: number): Slot[] {
      const isBetween = (at: number) => at > after && at <= until;
      return pages
        .filter(({ times }) => (times.at(-1) ?? after) > after && (times[0] ?? until) <= until)
        .flatMap((page) => (page.times.some(isBetween) ? read(page).filter(({ at }) => isBetween(at)) : []));
    },

    /** False if the size limit has dropped a fact later than `time`. */
    isCompleteAfter: (time: number) => forgottenAt <= time,
  };
}
