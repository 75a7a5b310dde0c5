import { invalid } from '../../../../shared/errors.ts';
import { fitsFloat } from '../../../../shared/json.ts';
import type { Term } from '../types.ts';
import { PrologError } from './prolog-error.ts';

export type Token = { offset: number; end: number } & (
  | { kind: 'name' | 'quoted' | 'variable' | 'punctuation' | 'stop'; text: string }
  | { kind: 'number'; text: string; value: Term }
);

const LAYOUT = /(?:\s|%.*|\/\*[^]*?\*\/)*/y;
const PATTERNS = [
  ['stop', /\.(?=\s|%|$)/y],
  ['punctuation', /[()[\],|]/y],
  ['number', /0x[\da-fA-F]+|\d+(?:_\d+)*(?:\.\d+)?(?:[eE][+-]?\d+)?/y],
  ['variable', /[\p{Lu}_][\p{L}\p{N}_]*/uy],
  ['name', /\p{L}[\p{L}\p{N}_]*|[!;]|(?!\/\*)[#$&*+\-./:<=>?@^~\\]+/uy],
  // An escape must match in one way only, or a quote that is never closed takes exponential time.
  ['quoted', /(['"])(?:(?!\1)[^\\\n]|\1\1|\\x[\da-fA-F]+\\|\\(?!x[\da-fA-F]+\\).)*\1/y],
] as const;
const ESCAPE = /\\x([\da-fA-F]+)\\|\\u([\da-fA-F]{4})|\\(.)|''|""/g;
const ESCAPED: Record<string, string> = { n: '\n', r: '\r', t: '\t', '\\': '\\', "'": "'", '"': '"' };
const LAST_CODE_POINT = 0x10ffff;

type Refuse = (problem: string) => never;

function matchAt(pattern: RegExp, text: string, offset: number): string {
  pattern.lastIndex = offset;
  return pattern.exec(text)?.[0] ?? '';
}

function unquote(quoted: string, refuse: Refuse): string {
  const quote = quoted.charAt(0);
  return quoted.slice(1, -1).replace(ESCAPE, (match, hex?: string, unit?: string, letter?: string) => {
    if (!match.startsWith('\\')) return match.startsWith(quote) ? quote : match;
    const code = Number.parseInt(hex ?? unit ?? '', 16);
    if (code <= LAST_CODE_POINT) return String.fromCodePoint(code);
    return ESCAPED[letter ?? ''] ?? refuse(`${match} is not an escape. Write \\\\ for a backslash.`);
  });
}

function numberOf(text: string, refuse: Refuse): Term {
  const value = Number(text.replaceAll('_', ''));
  const isFloat = !text.startsWith('0x') && /[.eE]/.test(text);
  if (isFloat ? !Number.isFinite(value) : !Number.isSafeInteger(value)) {
    refuse(
      `This number is too large to be exact. Integers end at ${Number.MAX_SAFE_INTEGER}: quote a longer id.`,
    );
  }
  return isFloat && Number.isInteger(value) ? { float: value } : value;
}

function tokenAt(source: string, offset: number): Token {
  const refuse: Refuse = (problem) => {
    throw new PrologError(problem, { text: source, offset });
  };
  for (const [kind, pattern] of PATTERNS) {
    const text = matchAt(pattern, source, offset);
    if (!text) continue;
    const end = offset + text.length;
    if (kind === 'number') return { kind, text, offset, end, value: numberOf(text, refuse) };
    return { kind, text: kind === 'quoted' ? unquote(text, refuse) : text, offset, end };
  }
  if (source.startsWith('/*', offset)) refuse('This comment is never closed. End it with */.');
  if (/['"]/.test(source.charAt(offset))) refuse('This quote is not closed on its line.');
  return refuse(`The character ${JSON.stringify(source.charAt(offset))} is allowed only within quotes.`);
}

/** Refuses a decimal that a float would round, because a trigger may pass a fact's value to a purchase. */
export function assertExactDecimals(fact: string): void {
  if (!/\d[\d._]{15}|\d[eE]/.test(fact)) return;
  for (const { kind, text } of tokenize(fact)) {
    if (kind === 'number' && /\.|^[\d_]+e/i.test(text) && !fitsFloat(text.replaceAll('_', '')))
      throw invalid(`The number ${text.slice(0, 40)} has more digits than Prolog can keep. Give it as text.`);
  }
}

export function tokenize(text: string): Token[] {
  const tokens: Token[] = [];
  for (let offset = matchAt(LAYOUT, text, 0).length; offset < text.length;) {
    const token = tokenAt(text, offset);
    tokens.push(token);
    offset = token.end + matchAt(LAYOUT, text, token.end).length;
  }
  return tokens;
}
