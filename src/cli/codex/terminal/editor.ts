// The prompt: its text either side of the cursor, and the earlier prompts.
import type { Key } from 'ink';

const graphemes = new Intl.Segmenter();
const firstOf = (text: string) => graphemes.segment(text).containing(0)?.segment ?? '';
const lastOf = (text: string) => graphemes.segment(text).containing(text.length - 1)?.segment ?? '';

export type Editor = ReturnType<typeof createEditor>;

export function createEditor(history: string[] = []) {
  let before = '';
  let after = '';
  let recalled = history.length;
  let draft = '';

  const text = () => before + after;

  function set(next: string, cursor = next.length): void {
    [before, after] = [next.slice(0, cursor), next.slice(cursor)];
  }

  const moveTo = (cursor: number) => set(text(), cursor);
  const lastWord = () => before.trimEnd().search(/\S*$/);

  function recallHistory(step: 1 | -1): void {
    if (recalled === history.length) draft = text();
    recalled = Math.min(Math.max(recalled + step, 0), history.length);
    set(history[recalled] ?? draft);
  }

  function insert(typed: string): void {
    before += typed.replace(/\r\n?/g, '\n');
  }

  return {
    text,
    set,
    insert,
    /** The cursor is on `at`, which is empty at the end. */
    parts: () => ({ before, at: firstOf(after), after: after.slice(firstOf(after).length) }),

    /** Empties the prompt into the history. */
    take(): string {
      const taken = text();
      if (taken.trim() && taken !== history.at(-1)) history.push(taken);
      recalled = history.length;
      set('');
      return taken;
    },

    press(input: string, key: Key): void {
      const control = key.ctrl ? input : '';
      if (key.upArrow) recallHistory(-1);
      else if (key.downArrow) recallHistory(1);
      else if (key.leftArrow)
        moveTo(key.ctrl || key.meta ? lastWord() : before.length - lastOf(before).length);
      else if (key.rightArrow)
        moveTo(
          before.length + (key.ctrl || key.meta ? (/^\s*\S*/.exec(after)?.[0] ?? '') : firstOf(after)).length,
        );
      else if (key.home || control === 'a') moveTo(0);
      else if (key.end || control === 'e') moveTo(text().length);
      else if (control === 'w' || (key.backspace && key.meta)) before = before.slice(0, lastWord());
      else if (key.backspace) before = before.slice(0, before.length - lastOf(before).length);
      else if (key.delete || control === 'd') after = after.slice(firstOf(after).length);
      else if (control === 'u') before = '';
      else if (control === 'k') after = '';
      else if (!key.ctrl && !key.meta) insert(input);
    },
  };
}
