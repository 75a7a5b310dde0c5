// Reads YAML, and so also JSON, and can give the line of every value.
import {
  Composer,
  CST,
  type Document,
  isAlias,
  isCollection,
  isNode,
  isPair,
  isScalar,
  Lexer,
  LineCounter,
  Parser,
  visit,
  type YAMLError,
} from 'yaml';
import type { z } from 'zod';
import { invalid, messageOf } from '../../../shared/errors.ts';
import { numberFrom } from '../../../shared/json.ts';
import { problemAt, withoutWrapping } from './text-file.ts';

/** This is far deeper than any valid file needs, and far too shallow to overflow the stack. */
const MOST_LEVELS = 100;
/** The parser keeps about a kilobyte for each token. */
const MOST_TOKENS = 200_000;
const MOST_ANCHORS_AND_ALIASES = 1000;
const MOST_ALIASED_CHARACTERS = 1_000_000;
const MOST_CAUSE_CHARACTERS = 200;

/**
 * These options allow only what JSON can hold. Repeated keys are checked below, because the library's check is
 * quadratic.
 */
const OPTIONS = { schema: 'core', resolveKnownTags: false, merge: true, stringKeys: true, uniqueKeys: false };

const PARSER_MARKS: string[] = [CST.SCALAR, CST.DOCUMENT, CST.FLOW_END];

type Refuse = (offset: number, cause: string) => never;

function* tokensOf(content: string, lineCounter: LineCounter, refuse: Refuse) {
  const parser = new Parser(lineCounter.addNewLine);
  lineCounter.addNewLine(0);
  let tokens = 0;
  for (const lexeme of new Lexer().lex(content)) {
    if (!PARSER_MARKS.includes(lexeme) && lexeme.trim() !== '' && ++tokens > MOST_TOKENS)
      refuse(
        parser.offset,
        `a file has at most ${MOST_TOKENS} values and marks. Give a long list as an input`,
      );
    yield* parser.next(lexeme);
    if (parser.stack.length > MOST_LEVELS)
      refuse(parser.offset, 'it is nested too deep. Look for a bracket or quote that is not closed');
  }
  yield* parser.end();
}

/** Refuses a repeated key, and aliases that would make a small file vast. */
function assertBounded(document: Document, refuse: Refuse): void {
  const anchored = new Map<string, number | null>();
  let [marks, aliased] = [0, 0];

  function sizeOf(node: unknown): number {
    if (isPair(node)) return sizeOf(node.key) + sizeOf(node.value);
    if (!isNode(node)) return 1;
    const [start = 0, end = 0] = node.range ?? [];
    if ((isAlias(node) || node.anchor) && ++marks > MOST_ANCHORS_AND_ALIASES)
      refuse(start, `a file has at most ${MOST_ANCHORS_AND_ALIASES} anchors and aliases`);
    if (isAlias(node)) {
      const size =
        anchored.get(node.source) ??
        refuse(
          start,
          `*${node.source.slice(0, 40)} names no anchor that ends above it. If it is text, put it in quotes`,
        );
      if ((aliased += size) <= MOST_ALIASED_CHARACTERS) return size;
      refuse(start, `aliases may repeat at most ${MOST_ALIASED_CHARACTERS} characters in all`);
    }

    if (node.anchor) anchored.set(node.anchor, null);
    const keys = new Set<unknown>();
    let size = isCollection(node) ? 2 : end - start + 1;
    for (const item of isCollection(node) ? node.items : []) {
      const key = isPair(item) && isScalar(item.key) ? item.key : null;
      if (key && keys.size === keys.add(key.value).size)
        refuse(
          key.range?.[0] ?? start,
          `${JSON.stringify(key.source?.slice(0, 40))} is given twice. Keep one`,
        );
      size += sizeOf(item);
    }
    if (node.anchor && anchored.get(node.anchor) === null) anchored.set(node.anchor, size);
    return size;
  }
  sizeOf(document.contents);
}

/** The library has read each number as a float, so each is read again from its text. */
function keepDigits(document: Document, refuse: Refuse): void {
  visit(document, {
    Scalar(_key, scalar) {
      const { value, source = '', range } = scalar;
      if (typeof value !== 'number') return;
      if (!/\d/.test(source))
        refuse(range?.[0] ?? 0, `JSON has no ${source}. Write a number, or put it in quotes`);
      scalar.value = numberFrom(/^0[xo]/.test(source) ? BigInt(source).toString() : source);
    },
  });
}

/** Returns the offset of the value at this path, or of its nearest ancestor. */
function offsetOf(document: Document, path: readonly PropertyKey[]): number {
  const nodes = path.map((_, dropped) => document.getIn(path.slice(0, path.length - dropped), true));
  return nodes.find(isNode)?.range?.[0] ?? 0;
}

/** Explains two common mistakes for which the parser's own message would not help. */
function causeOf({ message }: YAMLError, line = ''): string {
  if (line.includes('\u00A0')) return 'it has a no-break space. Type an ordinary space there';
  if (/(^|\s)\/[/*]/.test(line)) return 'a comment starts with #. Change or remove it';
  return `it is not valid YAML or JSON. ${message.slice(0, MOST_CAUSE_CHARACTERS)}`;
}

function contentsOf(document: Document): unknown {
  try {
    return document.toJS({ maxAliasCount: -1 });
  } catch (error) {
    throw invalid(`It cannot be read: ${messageOf(error)}.`);
  }
}

/** The path of an issue. For an unknown field, that is the field itself and not its parent. */
export const placeOf = (issue: z.core.$ZodIssue) =>
  issue.code === 'unrecognized_keys' ? [...issue.path, ...issue.keys.slice(0, 1)] : issue.path;

export function readYaml(typed: string, { exactNumbers = false } = {}) {
  const content = withoutWrapping(typed);
  const lineCounter = new LineCounter();
  // After an empty value, the parser points at the space before what is wrong.
  const lineAt = (offset: number) =>
    lineCounter.linePos(offset + Math.max(0, content.slice(offset).search(/\S/))).line;
  const refuse: Refuse = (offset, cause) => {
    throw problemAt(lineAt(offset), cause);
  };

  const tokens = tokensOf(content, lineCounter, refuse);
  const [document, second] = new Composer(OPTIONS).compose(tokens, true, content.length);
  if (!document) throw invalid('It is empty.');
  const fault = document.errors[0] ?? document.warnings[0];
  if (fault) refuse(fault.pos[0], causeOf(fault, content.split('\n')[lineAt(fault.pos[0]) - 1]));
  if (second) refuse(second.range[0], 'a second document begins. Keep one');
  assertBounded(document, refuse);
  if (exactNumbers) keepDigits(document, refuse);

  return {
    content,
    value: contentsOf(document),
    lineOf: (path: readonly PropertyKey[]) => lineAt(offsetOf(document, path)),
  };
}
