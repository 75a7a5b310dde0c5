// What each key does. Keys can arrive faster than frames are drawn, so this state is kept outside React.
import type { Key } from 'ink';
import { messageOf } from '../../../shared/errors.ts';
import type { PendingQuestion, Chat } from '../chat.ts';
import { COMMANDS, type Host, isCommand, runCommand } from './commands.ts';
import { createEditor } from './editor.ts';

export type Controls = ReturnType<typeof createControls>;

export function createControls(chat: Chat, host: Host) {
  const prompt = createEditor(chat.entries().flatMap((entry) => (entry.kind === 'user' ? entry.text : [])));
  const toggled = new Set<string>();
  const view = {
    /** The first line in view; null follows the end. */
    top: null as number | null,
    /** Pages to move by, which the next frame applies, as only it knows the heights. */
    pages: 0,
    selected: null as string | null,
    /** The next frame brings the selected call into view. */
    isSeeking: false,
    areAllOpen: false,
  };
  let answering:
    { question: PendingQuestion; choice: number; editor: ReturnType<typeof createEditor> } | undefined;

  /** Each question starts on its first choice, with its details in view. */
  function form() {
    const question = chat.question();
    if (question !== answering?.question) {
      answering = question && { question, choice: 0, editor: createEditor() };
      view.top = null;
    }
    return answering;
  }

  /** The commands that begin with what is typed. */
  const suggestions = () =>
    /^\/[a-z]*$/.test(prompt.text()) ? [...COMMANDS].filter(([name]) => name.startsWith(prompt.text())) : [];

  function toPrompt(): void {
    view.selected = view.top = null;
  }

  function submit(text: string): void {
    toPrompt();
    const done = isCommand(text) ? runCommand(text, chat, host) : chat.send(text);
    done.catch((error: unknown) => {
      if (!prompt.text() && !isCommand(text)) prompt.set(text);
      chat.notify('problem', messageOf(error));
    });
  }

  function select(step: 1 | -1): void {
    const calls = chat.entries().flatMap(({ kind, id }) => (kind === 'tool' ? id : []));
    const from = view.selected === null ? calls.length : calls.indexOf(view.selected);
    view.selected = calls[Math.max(from + step, 0)] ?? null;
    view.isSeeking = true;
    if (view.selected === null) toPrompt();
  }

  function pressInForm(open: NonNullable<typeof answering>, input: string, key: Key): void {
    const { question, editor } = open;
    const typed = editor.text().trim();
    const step = key.downArrow || key.tab ? 1 : key.upArrow ? -1 : 0;
    if (key.escape) question.answer(null);
    else if (step) open.choice = Math.max(Math.min(open.choice + step, question.choices.length - 1), 0);
    else if (key.return) question.answer(typed || (question.choices[open.choice] ?? ''));
    else if (question.typed) editor.press(input, key);
  }

  function pressInPrompt(input: string, key: Key): void {
    const [suggested] = suggestions();
    const { selected } = view;
    if (key.escape) {
      if (selected === null) chat.stop();
      toPrompt();
    } else if (key.tab && suggested) prompt.set(suggested[0]);
    else if (key.tab) select(key.shift ? 1 : -1);
    else if (selected !== null && (key.upArrow || key.downArrow)) select(key.upArrow ? -1 : 1);
    else if (selected !== null && key.return) {
      if (!toggled.delete(selected)) toggled.add(selected);
      view.isSeeking = true;
    } else if (key.return && (key.meta || key.shift)) prompt.insert('\n');
    else if (key.return) {
      if (prompt.text().trim()) submit(prompt.take().trim());
    } else {
      view.selected = null;
      prompt.press(input, key);
    }
  }

  function press(input: string, key: Key): void {
    const control = key.ctrl ? input : '';
    const open = form();
    if (control === 'c' && chat.activity() === 'working') chat.stop();
    else if (control === 'c' && prompt.text()) prompt.set('');
    else if (control === 'q' || control === 'c' || (control === 'd' && !open && !prompt.text())) host.quit();
    else if (key.pageUp || key.pageDown) view.pages += key.pageUp ? -1 : 1;
    else if (control === 'l') toPrompt();
    else if (control === 't') {
      view.areAllOpen = !view.areAllOpen;
      toggled.clear();
    } else if (open) pressInForm(open, input, key);
    else if (control === 'o') submit('/app');
    else if (control === 's') submit('/settings');
    else pressInPrompt(input, key);
  }

  return {
    view,
    prompt,
    form,
    suggestions,
    submit,
    /** Keys typed faster than they are read come from Ink as one piece of text, with Enter, Tab and Ctrl keys inside. */
    press(input: string, key: Key): void {
      if (input.length <= 1) return press(input, key);
      for (const [piece] of input.matchAll(/[\P{Cc}\n]+|\p{Cc}/gu)) {
        const code = piece.charCodeAt(0);
        if (piece === '\r') press('', { ...key, return: true });
        else if (piece === '\t') press('', { ...key, tab: true });
        else if (code < 0x20 && code !== 0x0a)
          press(String.fromCharCode(code + 0x60), { ...key, ctrl: true });
        else press(piece, key);
      }
    },
    isOpen: (id: string) => view.areAllOpen !== toggled.has(id),
    paste(text: string): void {
      const open = form();
      (open?.question.typed ? open.editor : prompt).insert(text);
    },
  };
}
