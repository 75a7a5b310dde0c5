import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseTaskList, readTaskListFile } from '../src/main/features/runway/task-list-file.ts';
import { openTestGovernor } from './support/governor.ts';
import { scratchDirectory } from './support/scratch.ts';

const example = (name) => join(import.meta.dirname, '../examples', name);

const CLEAN = [
  { id: 'item-01', type: 'summary', text: 'One, "two".', allow_local: true },
  { id: 'item-02', type: 'summary', text: 'Three\nfour', allow_local: false },
];

test.each([
  ['JSON with a BOM', `\uFEFF${JSON.stringify(CLEAN)}`],
  ['JSON in a fence', `\`\`\`json\n${JSON.stringify(CLEAN)}\n\`\`\`\n`],
  [
    'CSV',
    'id,type,text,allow_local\nitem-01,summary,"One, ""two"".",true\nitem-02,summary,"Three\nfour",false\n',
  ],
  [
    'a European export',
    '\uFEFFsep=;\r\nMy tasks;;\r\n\r\nText;TYPE;Allow local\r\n"One, ""two"".";Summary;TRUE\r\n;;\r\n"Three\r\nfour";summary;\r\n',
  ],
  [
    'cells copied with a header and notes',
    'type\ttext\tNotes\tallowLocal\nsummary\tOne, "two".\turgent\tyes\nsummary\t"Three\nfour"',
  ],
  ['cells copied without a header', 'summary\tOne, "two".\tx\nsummary\t"Three\nfour"\t\n'],
  ['lines', '# Monday, early\n\n- summary | One,\u00A0"two". | yes\n2. Summary|"Three\nfour"  \n'],
  [
    'a Markdown table',
    '| type | text | allow_local |\n|---|---|:-:|\n| summary | One, "two". | yes |\n| summary | "Three\nfour" | no |',
  ],
])('%s gives the same list', (_name, text) => {
  expect(parseTaskList(text)).toEqual(CLEAN);
});

test.each([
  'First, read it; then sum up.\nCompare A | B\n',
  'For Monday:\n\n1. First, read it; then sum up.\n- [ ] Compare A | B',
  'Text\r\n"First, read it; then sum up."\r\nCompare A | B\r\n',
  'task | First, read it; then sum up.\n"Compare A | B"',
])('plain lines are tasks (%#)', (text) => {
  expect(parseTaskList(text)).toEqual([
    { id: 'item-01', type: 'task', text: 'First, read it; then sum up.', allow_local: false },
    { id: 'item-02', type: 'task', text: 'Compare A | B', allow_local: false },
  ]);
});

const lines = (count, length) =>
  Array.from({ length: count }, (_, index) => `a | ${`${index}`.padEnd(length, 'x')}`).join('\n');

test.each([
  ['type,text\na,"One\ntwo"\n\na,Three,four', /^Line 5: cell 3 has no heading/],
  ['type,text,allow_local\na,One,maybe', /^Line 2: allow_local must be true or false/],
  ['type,text,local ok\na,One,yes', /^Line 1: if the column "local ok" is allow_local/],
  ['type,text,Text\na,One,Two', /^Line 1: there are two text columns/],
  ['id,type\n1,a', /^Line 1: the header has no text column/],
  ['a,One\ntype,text\na,Two', /^Line 1: this looks like a task/],
  ['type,text\na,One\na,"Two\na,Three', /^Line 3: a cell starts with a quote/],
  ['type,text\na,"One\na,"Two"', /^Line 2: a cell starts with a quote/],
  ['kind,task\na,One\na,Two', /^Line 1: write a task as/],
  ['My tasks\na | One', /^Line 1: write a task as/],
  ['a | "Go" was all he said.', /^Line 1: a cell starts with a quote/],
  ['a | One | two', /^Line 1: only yes or no/],
  ['web search | One', /^Line 1: type must be/],
  ['a | One\n\nb |  One ', /^Line 3: text must be unique/],
  ['[{"id":"a","type":"a","text":"One","note":1}]', /^Task 1: Unrecognized key: "note"/],
  ['[\n{"id":"a",}\n]', /^Line 2: JSON allows no/],
  ['[\n{"id":"//" "type"}\n]', /not valid JSON.*line 2/],
  ['{"tasks":[]}', /must be an array/],
  ['type,text\n', /no tasks/],
  [lines(101, 5), /at most 100 tasks/],
  [lines(1, 12_001), /^Line 1: text must be 1 to 12000/],
  [lines(100, 601), /at most 60000 characters/],
])('a list is refused with its place and cause (%#)', (text, message) => {
  expect(() => parseTaskList(text)).toThrow(message);
});

test('a file that is not UTF-8 is refused, not misread', async () => {
  const path = join(scratchDirectory(), 'latin.csv');
  writeFileSync(path, 'type,text\na,café', 'latin1');
  await expect(readTaskListFile(path)).rejects.toThrow(/latin\.csv.*not UTF-8/);
});

test('the examples agree, and a previewed list starts a session', async () => {
  const governor = await openTestGovernor();
  const { task_list } = await governor.must('preview_task_list', { path: example('tasks.csv') });
  expect(task_list).toEqual(await readTaskListFile(example('tasks.json')));
  expect(await governor.must('preview_task_list', { text: JSON.stringify(task_list) })).toEqual({
    task_list,
  });
  expect((await governor.must('start_session', { task: 'Examples', task_list })).runway.tasksRemaining).toBe(
    6,
  );
});
