// The conversation as lines.
import chalk from 'chalk';
import stringWidth from 'string-width';
import { clipped } from '../../../main/features/agents/agent/transcript.ts';
import { safe } from '../../../shared/control-characters.ts';
import type { Question } from '../asker.ts';
import type { Entry, ToolEntry } from '../entries.ts';
import { markdownLines } from './markdown.ts';
import { green, grey, orange, plain, red, wrapped } from './text.ts';

export interface DrawOptions {
  width: number;
  isOpen: boolean;
  isSelected: boolean;
}

const MARKS = { running: orange('…'), done: green('✓'), failed: red('✗') };
const LEAST_SUBJECT_COLUMNS = 8;

function toolLines(call: ToolEntry, { width, isOpen, isSelected }: DrawOptions): string[] {
  const { name, subject, state, outcome, input, output, reply } = call;
  const isWaiting = outcome.endsWith('_PENDING');
  const ending = (isWaiting ? orange : state === 'failed' ? red : green)(safe(outcome));
  const room = Math.max(width - stringWidth(`> x ${safe(name)} …  ${ending}`), LEAST_SUBJECT_COLUMNS);
  const title = `${safe(name)} ${grey(clipped(safe(clipped(subject, room)), room))}`;
  const head = `${orange(isOpen ? '▾' : '▸')} ${MARKS[isWaiting ? 'running' : state]} ${isSelected ? chalk.inverse(title) : title}  ${ending}`;
  // Why a purchase was refused, or what it waits for, is too important to fold away.
  const reason = reply && !reply.ok ? wrapped(grey(plain(reply.message)), width, '    ') : [];
  const part = (label: string, text: string) =>
    text ? [`    ${grey(label)}`, ...wrapped(plain(clipped(text).trimEnd()), width, grey('    │ '))] : [];
  return [head, ...reason, ...(isOpen ? [...part('Input', input), ...part('Result', output)] : [])];
}

function draw(entry: Entry, drawOptions: DrawOptions): string[] {
  const { width } = drawOptions;
  switch (entry.kind) {
    case 'tool':
      return toolLines(entry, drawOptions);
    case 'user':
      return wrapped(chalk.bold(plain(entry.text)), width, orange.bold('› '), '  ');
    case 'model':
      return markdownLines(entry.text, width - 2).map(
        (line, row) => (row === 0 ? orange('● ') : '  ') + line,
      );
    case 'notice':
      return wrapped(plain(entry.text), width, '· ', '  ').map((line) => grey(line));
    case 'problem':
      return wrapped(plain(entry.text), width, '! ', '  ').map((line) => red(line));
  }
}

const drawn = new WeakMap<Entry | Question, { key: string; lines: string[] }>();

function cached(subject: Entry | Question, key: string, make: () => string[]): string[] {
  let drawing = drawn.get(subject);
  if (drawing?.key !== key) drawn.set(subject, (drawing = { key, lines: make() }));
  return drawing.lines;
}

/** Puts a blank line before the entry, except between consecutive tool calls. */
export function entryLines(entry: Entry, previous: Entry | undefined, drawOptions: DrawOptions): string[] {
  const lines = cached(entry, `${drawOptions.width} ${drawOptions.isOpen} ${drawOptions.isSelected}`, () =>
    draw(entry, drawOptions),
  );
  const isJoined = !previous || (previous.kind === 'tool' && entry.kind === 'tool');
  return isJoined || lines.length === 0 ? lines : ['', ...lines];
}

export const questionLines = (question: Question, width: number) =>
  cached(question, `${width}`, () => ['', ...wrapped(plain(question.details), width, orange('┃ '))]);
