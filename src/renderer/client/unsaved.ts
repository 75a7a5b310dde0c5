// Typed work is never lost with no question. A page declares what it holds, and whatever would drop it asks first.
import { useEffect } from 'react';
import { bridge } from './bridge.ts';
import { createQuestion } from './store.ts';

const held = new Set<{ what: string; outlivesPage: boolean }>();

/** `confirmDiscard('The schema')` asks the user, and gives true if that may be dropped. */
export const [confirmDiscard, useDiscardQuestion] = createQuestion<string>();

/** The main process asks before the window closes or reloads, and before the app quits. */
const report = () => void bridge.setUnsaved([...held][0]?.what ?? null);

/**
 * Declares work that is not saved, until the returned function is called. `what` starts a sentence, as in "The
 * schema". Work that is kept outside its page `outlivesPage`, and is lost only with the window.
 */
export function holdUnsaved(what: string, { outlivesPage = true } = {}): () => void {
  const work = { what, outlivesPage };
  held.add(work);
  report();
  return () => {
    if (held.delete(work)) report();
  };
}

/** Declares that this component holds work that is not saved, while `isUnsaved`. */
export function useUnsaved(what: string, isUnsaved: boolean): void {
  useEffect(() => (isUnsaved ? holdUnsaved(what, { outlivesPage: false }) : undefined), [what, isUnsaved]);
}

/** Does something that replaces the page's content, such as a change of tab. It asks first if that would lose work. */
export function leavePage(leave: () => void, stay?: () => void): void {
  const work = [...held].find(({ outlivesPage }) => !outlivesPage);
  if (work) void confirmDiscard(work.what).then((agreed) => (agreed ? leave() : stay?.()));
  else leave();
}
