// What has been said and done so far, kept up from Codex's notifications.
import { z } from 'zod';
import { MOST_CHARACTERS } from '../../main/features/agents/agent/transcript.ts';
import { type Entry, entryOf } from './entries.ts';

const MOST_ENTRIES = 2_000;

const itemEvent = z.object({ item: z.unknown() });
const deltaEvent = z.object({ itemId: z.string(), delta: z.string() });
const progressEvent = z.object({ itemId: z.string(), message: z.string() });

/** Entries are replaced and never mutated, so the screen can cache how each is drawn. */
export function createConversation(onComplete: (entry: Entry) => void) {
  const entries = new Map<string, Entry>();
  const unfinished = new Set<string>();
  let notices = 0;

  function put(entry: Entry): void {
    entries.set(entry.id, entry);
    const [oldest] = entries.keys();
    if (entries.size > MOST_ENTRIES && oldest !== undefined) entries.delete(oldest);
  }

  function complete(entry: Entry): void {
    put(entry);
    unfinished.delete(entry.id);
    onComplete(entry);
  }

  /** Codex never completes a reply that a stop or a new prompt cut off, nor the calls of a turn that it did not finish. */
  function closeUnfinished({ calls }: { calls: boolean }): void {
    for (const id of unfinished) {
      const entry = entries.get(id);
      if (!entry) unfinished.delete(id);
      else if (entry.kind !== 'tool') complete({ ...entry, isCommentary: true });
      else if (calls) complete({ ...entry, state: 'failed', outcome: 'INTERRUPTED' });
    }
  }

  function extend(itemId: string, more: string): void {
    const entry = entries.get(itemId);
    if (entry?.kind === 'tool') put({ ...entry, output: (entry.output + more).slice(-MOST_CHARACTERS) });
    else if (entry) put({ ...entry, text: entry.text + more });
  }

  return {
    entries: () => [...entries.values()],
    entry: (id: string) => entries.get(id),
    put,

    addNotice(kind: 'notice' | 'problem', text: string): Entry {
      const entry = { kind, id: `notice ${++notices}`, text };
      put(entry);
      return entry;
    },

    /** Only tool calls are shown from a sub-agent's thread. */
    handleNotification(method: string, params: unknown, isOwnThread: boolean): void {
      if (method === 'item/started' || method === 'item/completed') {
        const entry = entryOf(itemEvent.safeParse(params).data?.item);
        if (!entry || (!isOwnThread && entry.kind !== 'tool')) return;
        if (method === 'item/completed') return complete(entry);
        if (entry.kind === 'user') closeUnfinished({ calls: false });
        put(entry);
        unfinished.add(entry.id);
      } else if (method === 'item/mcpToolCall/progress') {
        const progress = progressEvent.safeParse(params).data;
        if (progress) extend(progress.itemId, `${progress.message}\n`);
      } else if (/^item\/(agentMessage\/delta|plan\/delta|commandExecution\/outputDelta)$/.test(method)) {
        const more = deltaEvent.safeParse(params).data;
        if (more) extend(more.itemId, more.delta);
      }
    },

    closeUnfinished,
  };
}
