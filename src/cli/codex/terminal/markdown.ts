// A model's Markdown as terminal lines. Every piece of its text passes through `plain`.
import chalk from 'chalk';
import { Lexer, type MarkedToken, type Token, type Tokens } from 'marked';
import stringWidth from 'string-width';
import { grey, orange, plain, wrapped } from './text.ts';

/** Longer text is not formatted, because lexing it again for each streamed piece would be slow. */
const MOST_FORMATTED = 30_000;
const GUTTER = grey(' │ ');

const known = (tokens: Token[]) => tokens as MarkedToken[];

function inline(tokens: Token[]): string {
  return known(tokens).map(span).join('');
}

function span(token: MarkedToken): string {
  switch (token.type) {
    case 'strong':
      return chalk.bold(inline(token.tokens));
    case 'em':
      return chalk.italic(inline(token.tokens));
    case 'del':
      return chalk.strikethrough(inline(token.tokens));
    case 'codespan':
      return orange(plain(token.text));
    case 'link':
    case 'image':
      // The address is shown, so that a label cannot hide it.
      return (
        chalk.underline(plain(token.text)) +
        (token.text === token.href ? '' : grey(` (${plain(token.href)})`))
      );
    case 'br':
      return '\n';
    case 'text':
      return token.tokens ? inline(token.tokens) : plain(token.text);
    case 'escape':
      return plain(token.text);
    default:
      return plain(token.raw);
  }
}

function list({ items, ordered, start }: Tokens.List, width: number): string[] {
  return items.flatMap(({ tokens, task, checked }, index) => {
    const mark = `${ordered ? `${Number(start) + index}.` : '•'} ${task ? (checked ? '[x] ' : '[ ] ') : ''}`;
    const lines = tokens.flatMap((token) => block(token, width - mark.length));
    return lines.map((line, row) => (row === 0 ? orange(mark) : ' '.repeat(mark.length)) + line);
  });
}

function table({ header, rows }: Tokens.Table, width: number): string[] {
  const names = header.map(({ tokens }) => chalk.bold(inline(tokens)));
  const body = rows.map((row) => row.map(({ tokens }) => inline(tokens)));
  const widths = names.map((_name, column) =>
    Math.max(...[names, ...body].map((row) => stringWidth(row[column] ?? ''))),
  );
  const rule = widths.map((columns) => '─'.repeat(columns)).join('─┼─');
  if (rule.length > width) {
    const record = (row: string[]) => row.map((cell, column) => `${names[column]}: ${cell}`).join('\n');
    return body.flatMap((row) => wrapped(record(row), width, orange('• '), '  '));
  }
  const line = (row: string[]) =>
    row.map((cell, column) => cell + ' '.repeat((widths[column] ?? 0) - stringWidth(cell))).join(GUTTER);
  return [line(names), grey(rule), ...body.map(line)];
}

function block(given: Token, width: number): string[] {
  const token = given as MarkedToken;
  switch (token.type) {
    case 'space':
    case 'checkbox':
      return [];
    case 'heading':
      return wrapped(orange.bold(inline(token.tokens)), width);
    case 'paragraph':
      return wrapped(inline(token.tokens), width);
    case 'code':
      return wrapped(plain(token.text), width, orange('▏ '));
    case 'blockquote':
      return blocks(token.tokens, width - 2).map((line) => grey('│ ') + line);
    case 'list':
      return list(token, width);
    case 'table':
      return table(token, width);
    case 'hr':
      return [grey('─'.repeat(Math.max(width, 1)))];
    default:
      return wrapped(span(token).trimEnd(), width);
  }
}

function blocks(tokens: Token[], width: number): string[] {
  return tokens
    .map((token) => block(token, width))
    .filter((lines) => lines.length > 0)
    .flatMap((lines, index) => (index === 0 ? lines : ['', ...lines]));
}

export function markdownLines(text: string, width: number): string[] {
  try {
    if (text.length <= MOST_FORMATTED) return blocks(Lexer.lex(text), width);
  } catch {
    // Nested past the stack's depth.
  }
  return wrapped(plain(text), width);
}
