import { Ajv } from 'ajv';
import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { evaluateCondition } from '../src/main/features/automation/steps/conditions.ts';
import { publishedSchema } from '../src/main/features/automation/steps/format.ts';
import { readInput } from '../src/main/features/automation/workflows/file/inputs.ts';
import {
  inspectWorkflow,
  readWorkflow,
} from '../src/main/features/automation/workflows/file/read-workflow.ts';
import { operations } from '../src/main/api.ts';
import { buyEach, fileOf, LOCAL, ref } from './support/workflows.ts';

test('the published schema is current (npm run schema), and another validator takes the examples by it', () => {
  const schema = JSON.parse(readFileSync('examples/workflow.schema.json', 'utf8'));
  expect(schema).toEqual(publishedSchema());
  const fits = new Ajv().compile(schema);
  const examples = readdirSync('examples/workflows').filter((name) => !name.endsWith('.csv'));
  expect(examples.map((name) => fits(parse(readFileSync(`examples/workflows/${name}`, 'utf8'))))).toEqual([
    true,
    true,
    true,
  ]);
  expect(fits(JSON.parse(fileOf([buyEach('summary', { if: { not: { valu: 1 } } })])))).toBe(false);
});

test('JSON, YAML and a file saved on Windows are the same workflow', () => {
  const json = fileOf([buyEach()]);
  for (const text of [stringify(JSON.parse(json)), `\uFEFF${json.replaceAll('\n', '\r\n')}`])
    expect(readWorkflow(text, operations)).toEqual(JSON.parse(json));
});

const withArgs = (args: object) => ({ args: { service_id: 'summary', text: 'A text.', ...args } });

test.each<[object, string | null, RegExp]>([
  [{ tool: 'purchase' }, 'tool', /no tool "purchase"/],
  [{ tool: 'set_policy' }, 'tool', /not for agents/],
  [{ tool: 'open_workflow' }, 'tool', /not for agents/],
  [{ tool: 'workflow_run' }, 'tool', /starts no other run/],
  [{ tool: 'start_session' }, 'tool', /cannot run unattended/],
  [{ tool: undefined }, null, /tool is missing/],
  [{ concurrency: 65 }, 'concurrency', /from 1 to 64/],
  [{ fallbak: {} }, 'fallbak', /Unrecognized key/],
  [withArgs({ text: 7 }), 'args.text', /text must be 1 to 12000/],
  [withArgs({ text: ref('steps.buy') }), 'args.text', /no earlier step/],
  [withArgs({ text: ref('inputs.txts') }), 'args.text', /The inputs are: texts/],
  [withArgs({ text: ref('process.env') }), 'args.text', /must start with inputs/],
  [withArgs({ text: ref('item', { defualt: 1 }) }), 'args.text', /takes only/],
  [withArgs({ session_id: 'other' }), 'args.session_id', /session of its own/],
  [withArgs({ idempotency_key: 'k' }), 'args.idempotency_key', /leave out/],
  [
    { tool: 'logic_query', args: { query: { $join: ['a(', ref('item'), ')'] } } },
    'args.query',
    /written out/,
  ],
  [{ for_each: undefined }, 'args.text', /only a step with for_each/],
  [{ if: 'item.length > 3' }, 'if', /must be a condition/],
  [{ if: { value: ref('item') } }, 'if', /one or more of equals/],
  [{ fallback: { ...withArgs({}), tool: 'purchase_service' } }, 'fallback.tool', /must be free/],
  [{ fallback: { ...LOCAL, value: 1 } }, 'fallback', /either tool/],
])('a mistake is named by its step and field: %j', (change, field, cause) => {
  const [problem] = inspectWorkflow(fileOf([buyEach('summary', change)]), operations).problems;
  expect(problem).toMatchObject({ step: 'buy', field, message: expect.stringMatching(cause) });
  expect(problem.message).toMatch(/^Line \d+, step "buy": /);
});

test.each([
  [
    'name: A\nbudget: 5\nsteps: [{id: a, tool: get_budget}]',
    /Line 2: budget must be an amount with its unit/,
  ],
  ['name: A\nbudget: 0.0000001 USDC\nsteps: [{id: a, tool: get_budget}]', /Line 2.*finer than/],
  [
    'name: A\nsteps:\n- {id: a, tool: get_budget}\n- {id: a, tool: get_budget}',
    /Line 4, step "a": id is taken/,
  ],
  ['name: A\nname: B', /Line 2/],
  ['name: A\nsteps: &loop [*loop]', /Line 2: \*loop names no anchor that ends above/],
  ['['.repeat(5000), /Line 1: it is nested too deep/],
  ['[1, 2]', /has a name and steps/],
])('a file that cannot be used says why: %#', (text, cause) => {
  expect(() => readWorkflow(text, operations)).toThrow(cause);
});

test.each<[unknown, object, boolean]>([
  ['2000', { equals: 2000 }, true],
  ['007', { equals: '7' }, false],
  [0, { equals: false }, false],
  [{ a: [1] }, { not_equals: { a: [1] } }, false],
  ['9007199254740993', { above: '9007199254740992' }, true],
  [5, { at_least: 5, below: 6 }, true],
  [5, { above: 1, at_most: 4 }, false],
  [null, { below: 1 }, false],
  ['Send a REFUND', { contains: 'refund' }, true],
  [['a'], { contains: 'b' }, false],
  ['High', { one_of: ['urgent', 'high'] }, true],
  ['07', { one_of: [7] }, true],
  ['07', { one_of: ['7'] }, false],
  [7, { one_of: ['a', '7'] }, true],
  [[{ a: 1 }, null], { contains: { a: 1 } }, true],
  [[], { empty: true }, true],
  [0, { empty: true }, false],
])('%j against %j is %s', (item, comparison, expected) => {
  const condition = { value: ref('item'), ...comparison };
  expect(evaluateCondition(condition, { item })).toBe(expected);
  expect(evaluateCondition({ any: [{ not: { all: [condition] } }] }, { item })).toBe(!expected);
});

test('a reference reaches only own fields, and what cannot be compared is an error', () => {
  expect(() => evaluateCondition({ value: ref('item.constructor'), empty: false }, { item: {} })).toThrow(
    /if.value: there is no value/,
  );
  expect(() => evaluateCondition({ value: ref('item'), above: 1 }, { item: 'many' })).toThrow(
    /if.above needs a number/,
  );
});

const table = (given: unknown) =>
  readInput(
    { type: 'table', columns: { name: 'text', unit_price: 'number', rush: 'boolean', note: 'text?' } },
    given,
  );

test.each([
  'name,unit_price,rush\n"Café, Ltd",1.5,yes\n007,-2,\n',
  '\uFEFFOrders for May\r\n\r\nRush;Unit Price;NAME;Other\r\nTRUE;1,50;Café, Ltd;x\r\n;;;\r\nno;-2;007;\r\n',
  'name\tunit-price\trush\n# A comment\n Café, Ltd \t15E-1\tx\n007\t-2\n',
  '[{"name": "Café, Ltd", "unit_price": 1.5, "Rush": true}, {"name": "007", "unit_price": "-2"}]',
])('a table is read however it was saved: %#', (text) => {
  expect(table(text)).toEqual([
    { name: 'Café, Ltd', unit_price: 1.5, rush: true, note: null },
    { name: '007', unit_price: -2, rush: false, note: null },
  ]);
});

test.each([
  ['name,rush\na,yes', /Line 1: the header has no unit_price/],
  ['name;unit_price;rush\na;1.234,5;no', /Line 2, unit_price: "1.234,5" is not a plain number/],
  ['name,unit_price,rush\na,"1,5",no', /Line 2, unit_price: "1,5" is not a plain number/],
  ['name;unit_price;rush\na;1,234;no', /Line 2.*thousands or decimals/],
  ['[\n{"name": "NaN",\n"unit_price": NaN}]', /Line 3: JSON has no NaN/],
  ['name;unit_price;rush\na;1.234;no', /Line 2.*thousands or decimals/],
  ['name,unit_price,rush\na,1,no\nTotal: 1 row', /Line 3, unit_price: it is empty/],
  ['name,unit_price,rush\na, b,1,no', /Line 2: cell 4 has no heading/],
  ['name,unit_price,rush\n# 7,1,no', /Line 2: this could be a comment or a row/],
  ['[{"name": "a", "unit_price": 1, "rsuh": true}]', /No row has rush/],
  ['[["a", 1, true]]', /Row 1 must be an object/],
  ['/etc/passwd', /needs a header row/],
])('a table that could be misread is refused: %j', (text, cause) => expect(() => table(text)).toThrow(cause));

test('a column of listed words takes them in any letter case, and no other', () => {
  const read = (text: string) => readInput({ type: 'table', columns: { level: ['high', 'low'] } }, text);
  expect(read('level\nHIGH\nlow')).toEqual([{ level: 'high' }, { level: 'low' }]);
  expect(() => read('level\nhihg')).toThrow('Line 2, level: "hihg" is not one of high, low.');
});

test('a table of one column has no separator, and a list keeps every digit of a number', () => {
  expect(
    readInput({ type: 'table', columns: { text: 'text' } }, 'sep=;\nText\nOne, two; three\n"# 4"'),
  ).toEqual([{ text: 'One, two; three' }, { text: '# 4' }]);
  expect(JSON.stringify(readInput({ type: 'list' }, '[1, 9007199254740993]'))).toBe('[1,9007199254740993]');
});
