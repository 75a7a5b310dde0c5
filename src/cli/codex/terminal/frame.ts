// One frame's lines, for a screen of a given size.
import chalk from 'chalk';
import { isRealMoney } from '../../../shared/networks.ts';
import { safe } from '../../../shared/control-characters.ts';
import type { Chat } from '../chat.ts';
import { budgetColumn, budgetStrip, warningLines } from './budget.ts';
import type { Controls } from './controls.ts';
import type { Editor } from './editor.ts';
import { entryLines, questionLines } from './log.ts';
import { grey, orange, plain, red, wrapped } from './text.ts';

export const SIDE_COLUMNS = 30;
const WIDE_COLUMNS = 100;
const MOST_PROMPT_ROWS = 6;
/** More than those rows hold, so that a long paste is not wrapped whole at each key. */
const PROMPT_CHARACTERS_SHOWN = 2_000;
/** The header, the prompt's border and the hints. */
const FIXED_ROWS = 4;

const WELCOME = [
  'Ask for something that Codex may have to pay for. Governor holds it to the budget.',
  'Try: List the services, then buy a summary of README.md.',
];

function editorLines(editor: Editor, width: number, isSecret = false): string[] {
  const show = (text: string) => (isSecret ? '•'.repeat(text.length) : plain(text));
  const { before, at, after } = editor.parts();
  const lines = (text: string) => wrapped(text, width, orange.bold('› '), '  ');
  const cursor = at === '' || at === '\n' ? chalk.inverse(' ') + at : chalk.inverse(show(at));
  const upToCursor = show(before.slice(-PROMPT_CHARACTERS_SHOWN)) + cursor;
  const first = Math.max(lines(upToCursor).length - MOST_PROMPT_ROWS, 0);
  return lines(upToCursor + show(after.slice(0, PROMPT_CHARACTERS_SHOWN))).slice(
    first,
    first + MOST_PROMPT_ROWS,
  );
}

function inputLines(controls: Controls, width: number): string[] {
  const form = controls.form();
  if (!form) {
    const suggestions = controls
      .suggestions()
      .map(([name, { help }]) => `  ${orange(name.padEnd(10))}${grey(help)}`);
    return [...editorLines(controls.prompt, width), ...suggestions];
  }
  const { question, choice, editor } = form;
  return [
    orange.bold(safe(question.title)),
    ...question.choices.map((label, index) =>
      index === choice && !editor.text() ? chalk.inverse(orange(`❯ ${safe(label)} `)) : `  ${safe(label)}`,
    ),
    ...(question.typed ? editorLines(editor, width, question.typed === 'secret') : []),
  ];
}

function logLines(chat: Chat, controls: Controls, width: number, height: number): string[] {
  const { view } = controls;
  const entries = chat.entries();
  const parts = entries.map((entry, index) =>
    entryLines(entry, entries[index - 1], {
      width,
      isOpen: controls.isOpen(entry.id),
      isSelected: entry.id === view.selected,
    }),
  );
  const question = controls.form()?.question;
  const details = question ? questionLines(question, width) : [];
  const isFresh = !entries.some(({ kind }) => kind === 'user' || kind === 'model');
  const welcome = isFresh ? ['', ...wrapped(WELCOME.join('\n'), width), ''] : [''];
  const lines = [...welcome, ...parts.flat(), ...details];

  const last = Math.max(lines.length - height, 0);
  // An approval is shown from its first line, so that padding cannot push a command out of sight.
  const home = Math.min(last, lines.length - details.length);
  let top = (view.top ?? home) + view.pages * Math.max(height - 2, 1);
  const selected = entries.findIndex(({ id }) => id === view.selected);
  if (view.isSeeking && selected >= 0) {
    const start = welcome.length + parts.slice(0, selected).flat().length;
    top = Math.min(Math.max(top, start + (parts[selected]?.length ?? 0) - height), start);
  }
  top = Math.min(Math.max(top, 0), last);
  Object.assign(view, { top: top === home ? null : top, pages: 0, isSeeking: false });

  const below = lines.length - top - height;
  if (below <= 0) return lines.slice(top);
  return [...lines.slice(top, top + height - 1), orange.bold(`↓ ${below + 1} more lines (PgDn)`)];
}

function hintsFor(chat: Chat, controls: Controls): string {
  if (controls.form()?.question.requestId === null) return grey('↑↓ choose · Enter change · Esc back');
  if (controls.form())
    return `${orange('Codex is asking')}  ${grey('↑↓ choose · Enter answer · Esc deny · Ctrl+C stop')}`;
  if (controls.view.selected !== null)
    return grey('Enter open or close · ↑↓ other calls · Esc back to the prompt');
  const activity = chat.activity();
  if (activity === 'stopping') return orange('Stopping…');
  if (activity === 'working')
    return `${orange('Working…')}  ${grey('Esc stop · Tab tool calls · PgUp scroll')}`;
  return `Ready  ${grey('Enter send · ↑ history · Tab tool calls · /help · Ctrl+Q quit')}`;
}

function headerOf({ session, settings }: Chat): string {
  const network = session.network();
  const money = network && isRealMoney(network) ? red.bold(`${network}: REAL MONEY`) : network;
  return `${orange.bold('GOVERNOR')} ${[money, safe(session.id), safe(settings.model)].join(grey(' · '))}`;
}

export function frameOf(chat: Chat, controls: Controls, columns: number, rows: number) {
  const isWide = columns >= WIDE_COLUMNS;
  const width = columns - 2;
  const input = inputLines(controls, width - 2);
  const status = [...warningLines(chat.session, width), ...(isWide ? [] : ['', budgetStrip(chat.session)])];
  const height = Math.max(rows - FIXED_ROWS - input.length - status.length, 1);
  return {
    header: headerOf(chat),
    log: logLines(chat, controls, isWide ? width - SIDE_COLUMNS : width, height),
    side: isWide ? ['', ...budgetColumn(chat.session, SIDE_COLUMNS - 4)].slice(0, height) : null,
    height,
    status,
    input,
    hints: hintsFor(chat, controls),
  };
}
