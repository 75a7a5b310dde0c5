import chalk from 'chalk';
import fc from 'fast-check';
import stringWidth from 'string-width';
import { expect, test } from 'vitest';
import type { Entry } from '../entries.ts';
import { entryLines, questionLines } from './log.ts';
import { markdownLines } from './markdown.ts';

// So that any escape in a line is the text's own.
chalk.level = 0;

const CONTROLS = [
  '\x1b[2J',
  '\x1b]52;c;YQ==\x07',
  '\x9b',
  '\r',
  '\b',
  '\t',
  '\u202e',
  '&#27;[2J',
  '&#x1b;',
  '%1b',
];
const MARKUP = [
  '\n',
  '\n\n',
  '# ',
  '- ',
  '1. ',
  '> ',
  '```',
  '`',
  '**',
  '[',
  '](',
  ')',
  '<',
  '>',
  '|',
  '\n|-|\n',
  '\\',
];
const texts = fc
  .array(fc.constantFrom(...CONTROLS, ...MARKUP, 'word ', '漢字', 'https://a.test/'), {
    maxLength: 30,
    size: 'max',
  })
  .map((pieces) => pieces.join(''));

test('no text puts a control character on the screen, or runs past its edge', () => {
  const drawOptions = { width: 60, isOpen: true, isSelected: false };
  const property = fc.property(texts, (text) => {
    const said = (['user', 'model', 'notice', 'problem'] as const).map((kind) => ({ kind, id: '', text }));
    const reply = { ok: false as const, code: text, data: null, message: text };
    const fields = { name: text, subject: text, outcome: text, input: text, output: text };
    const call: Entry = { kind: 'tool', id: '', state: 'failed', args: null, reply, ...fields };
    const [head = '', ...body] = entryLines(call, undefined, drawOptions);
    const lines = [
      ...body,
      ...said.flatMap((entry) => entryLines(entry, undefined, drawOptions)),
      ...questionLines({ title: '', details: text, choices: [] }, drawOptions.width),
    ];
    expect(head + lines.join('')).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
    expect(lines.filter((line) => stringWidth(line) > drawOptions.width)).toEqual([]);
  });
  fc.assert(property, { seed: 1, numRuns: 150 });
});

test.each([
  ['1. One\n   - [x] Two\n2. Three', ['1. One', '   • [x] Two', '2. Three']],
  ['[Here](https://a.test) & <b>there</b>', ['Here (https://a.test) &', '<b>there</b>']],
  ['```js\n  if (a < b)\n', ['▏   if (a < b)']],
  [
    '| Name | Note |\n|-|-|\n| a | too wide for the screen |',
    ['• Name: a', '  Note: too wide for the', '  screen'],
  ],
])('%j is laid out', (markdown, lines) => {
  expect(markdownLines(markdown, 24).map((line) => line.trimEnd())).toEqual(lines);
});
