import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { hashOf, vocabularyOf } from './declaration.ts';
import { readDeclaration } from './read-declaration.ts';

const EXAMPLE = readFileSync('examples/schema.yaml', 'utf8');
const hash = (text: string) => hashOf(readDeclaration(text).declaration);
const typed = (types: string) => `name: s\ntypes: ${types}`;

function reversed(value) {
  if (Array.isArray(value)) return value.toReversed();
  if (typeof value !== 'object') return value;
  return Object.fromEntries(
    Object.entries(value)
      .map(([key, one]) => [key, reversed(one)])
      .toReversed(),
  );
}

test.each([
  ['JSON in the opposite order', JSON.stringify(reversed(parse(EXAMPLE)), null, '\t')],
  ['a file from Windows', `\uFEFF${EXAMPLE.replaceAll('\n', '\r\n')}`],
  ['a chat', `\`\`\`yaml\n${EXAMPLE}\`\`\`\n`],
  ['another name and description', EXAMPLE.replace('procurement', 'x').replace('Someone', 'Anyone')],
  ['a repeated label', EXAMPLE.replace('[company]', '[company, company]')],
])('the hash is the same for %s', (_, text) => {
  expect(hash(text)).toBe(hash(EXAMPLE));
});

test('the hash tells structures apart, whatever the punctuation in their names', () => {
  const types = [
    '{}',
    '{ a: {} }',
    '{ "a,b": {} }',
    '{ a: {}, b: {} }',
    '{ a: { labels: [b] } }',
    '{ a: { former_names: [b] } }',
    '{ a: { properties: { b: any } } }',
    '{ a: { relationships: { b: any } } }',
    '{ __proto__: {} }',
  ];
  expect(new Set(types.map((one) => hash(typed(one)))).size).toBe(types.length);
});

test.each([
  ['just words', /has a name and types/],
  ['name: s', /types must map/],
  [typed('\n  a:\n  a:'), /Line 4.*given twice/],
  [typed('\n  a:\n    lables: [x]'), /Line 4.*lables/],
  [typed('{ " a": {} }'), /nothing invisible/],
  [typed('{ a: { former_names: [] } }'), /at least one/],
  [typed('{ a: { former_names: [b] }, b: {} }'), /"b" names both/],
  [typed('{ a: { properties: { x: int }, relationships: { x: a } } }'), /"x" names both/],
  [
    typed('{ a: { properties: { x: { type: int, cardinality: many } } } }'),
    /one of one, optional, set, list/,
  ],
  [typed('{ a: { properties: { x: INT } } }'), /type must be one of string/],
  ['name:\u00A0s\ntypes: {}', /Line 1.*no-break space/],
  ['// Ours\n{ "name": "s" }', /Line 1.*comment/],
  [typed('*nowhere'), /Line 2.*names no anchor/],
  [typed('{}\n---\nname: t'), /second document/],
  [typed('['.repeat(20_000)), /Line 2/],
])('a bad declaration is refused: %#', (text, message) => {
  expect(() => readDeclaration(text)).toThrow(message);
});

test('a type is found by a former, short or qualified name, and never by a label', () => {
  const { declaration } = readDeclaration(
    typed('{ shop.Vendor: { former_names: [Supplier], labels: [Firm] } }'),
  );
  const spellings = ['Vendor', 'Supplier', 'old.Supplier', 'other.Vendor', 'vendor', 'Firm'];
  expect(spellings.map((name) => vocabularyOf(declaration).typesNamed(name).length)).toEqual([
    1, 1, 1, 0, 0, 0,
  ]);
});
