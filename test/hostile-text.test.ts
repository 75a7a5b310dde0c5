// Texts that once overflowed the stack, filled the memory or took exponential time.
import { expect, test } from 'vitest';
import { readInput } from '../src/main/features/automation/workflows/file/inputs.ts';
import { parseJson } from '../src/main/platform/operations/text-file.ts';
import { readYaml } from '../src/main/platform/operations/yaml-file.ts';
import { admitProgram } from '../src/main/features/logic/language/admit.ts';
import { batchesOf, itemsIn } from '../src/main/features/logic-tools/import-file.ts';
import { toolArguments } from '../src/main/features/automation/steps/action.ts';
import { resolve } from '../src/main/features/automation/steps/references.ts';

const table = (text: string) => readInput({ type: 'table', columns: { a: 'text', b: 'text' } }, text);
const doubling = Array.from({ length: 40 }, (_, at) => `a${at + 1}: &a${at + 1} {<<: [*a${at}, *a${at}]}`);
const inputs = { large: 'x'.repeat(1_000_000) };

test.each<[string, () => unknown, RegExp]>([
  ['escapes in an open quote', () => admitProgram(`a('${'\\x1\\b'.repeat(100)}`), /quote is not closed/],
  ['a chain of calls', () => admitProgram(`a :- call(${'call,'.repeat(19_000)}b).`), /at most 32 arguments/],
  ['an open JSON string', () => parseJson(`["${'a'.repeat(15_000_000)}`), /not valid JSON/],
  ['an import of numbers', () => itemsIn(`[${'1,'.repeat(999_999)}1]`), /Fact 1 must be a JSON object/],
  ['a fact of objects', () => batchesOf([{ key: 'k', value: Array(1_000_000).fill({}) }]), /must be text/],
  ['YAML that only indents', () => readYaml('? '.repeat(20_000)), /nested too deep/],
  [
    'YAML merges that double',
    () => readYaml(['a0: &a0 {x: 1}', ...doubling].join('\n')),
    /aliases may repeat/,
  ],
  ['a YAML type that JSON lacks', () => readYaml('a: !!set {b}'), /Line 1.*Unresolved tag/],
  [
    'deep arguments',
    () => toolArguments.parse(JSON.parse(`{"a":${'['.repeat(99)}${']'.repeat(99)}}`)),
    /nested at most 32/,
  ],
  ['a deep cell', () => table(`[{"a":${'['.repeat(20_000)}${']'.repeat(20_000)}}]`), /nested at most 32/],
  [
    'many references to one text',
    () => resolve({ $join: Array(10_000).fill({ $ref: 'inputs.large' }) }, { inputs }),
    /references bring at most/,
  ],
])('%s', (_name, read, cause) => expect(read).toThrow(cause));
