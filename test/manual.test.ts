import { existsSync, globSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { marked, type Token } from 'marked';
import { expect, test } from 'vitest';
import { allCommands } from '../scripts/build/commands.ts';
import { referencePages } from '../scripts/reference/pages.ts';

const ROOT = join(import.meta.dirname, '..');
const read = (path: string) => readFileSync(path, 'utf8');

function tokensOf(path: string) {
  const tokens: Token[] = [];
  void marked.walkTokens(marked.lexer(read(path)), (token) => void tokens.push(token));
  return tokens;
}

const pages = new Map(
  globSync(['README.md', 'docs/**/*.md', '{bench,test,test/simulator,src/main/local}/README.md'], {
    cwd: ROOT,
  })
    .map((page) => join(ROOT, page))
    .map((path) => [path, tokensOf(path)]),
);

/** As GitHub names them. */
const anchorsIn = (tokens: Token[] = []) =>
  tokens.flatMap((token) =>
    token.type === 'heading'
      ? token.text
          .toLowerCase()
          .replaceAll(/[^\w -]/g, '')
          .replaceAll(' ', '-')
      : [],
  );

test('docs/reference is what `npm run reference` would write', async () => {
  // Formatting takes several seconds, and only pads tables and escapes marks.
  const linesOf = (text: string) =>
    text
      .replaceAll(/[ \\]|-{3,}/g, '')
      .trim()
      .split('\n');
  for (const { filepath, markdown } of await referencePages())
    expect(linesOf(read(filepath)), 'Run: npm run reference').toEqual(linesOf(markdown));
});

test('every link leads to a file and a heading, and some link leads to every page', () => {
  const unlinked = new Set([...pages.keys()].filter((path) => path !== join(ROOT, 'README.md')));
  const broken: string[] = [];
  for (const [path, tokens] of pages) {
    for (const token of tokens) {
      if ((token.type !== 'link' && token.type !== 'image') || /^\w+:/.test(token.href)) continue;
      const [file, anchor] = token.href.split('#');
      const target = file ? join(dirname(path), file) : path;
      if (file) unlinked.delete(target);
      if (!existsSync(target) || (anchor && !anchorsIn(pages.get(target)).includes(anchor)))
        broken.push(`${relative(ROOT, path)}: ${token.href}`);
    }
  }
  expect([broken, [...unlinked]]).toEqual([[], []]);
});

test('every command that the manual shows exists, with its flags', async () => {
  const commands = new Map((await allCommands()).map(({ path, command }) => [path, command]));
  const takes = (path: string, flag: string) =>
    [commands.get(path)!, commands.get('governor')!, commands.get(`${path} start`)].some((command) =>
      command?.options.some(({ long }) => long === flag),
    );

  function isSound(line: string): boolean {
    const words = line
      .replaceAll(/'[^']*'|"[^"]*"| (#|--|\|) .*/g, ' ')
      .trim()
      .split(/\s+/);
    let path = words.shift()!;
    while (commands.has(`${path} ${words[0]}`)) path += ` ${words.shift()}`;
    const group = commands.get(path)!;
    if (group.commands.length > 0 && group.registeredArguments.length === 0 && /^[a-z]/.test(words[0] ?? ''))
      return false;
    return words.every((word) => !/^--\w/.test(word) || word === '--help' || takes(path, word));
  }

  const shown = [...pages]
    .filter(([path]) => !path.includes('reference'))
    .flatMap(([, tokens]) => tokens)
    .flatMap((token) => (token.type === 'code' || token.type === 'codespan' ? token.text : []))
    .flatMap((code) => code.replaceAll('\\\n', '').match(/^governor .*/gm) ?? []);
  expect(shown.length).toBeGreaterThan(100);
  expect(shown.filter((line) => !isSound(line))).toEqual([]);
});
