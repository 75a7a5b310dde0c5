import { parseTaskList } from '../../src/main/features/runway/task-list-file.ts';
import { readInput } from '../../src/main/features/automation/workflows/file/inputs.ts';
import { readYaml } from '../../src/main/platform/operations/yaml-file.ts';
import { admitGoal, admitProgram } from '../../src/main/features/logic/language/admit.ts';
import { itemsIn } from '../../src/main/features/logic-tools/import-file.ts';
import { resolve } from '../../src/main/features/automation/steps/references.ts';
import { readSettings } from '../../src/main/platform/settings/settings.ts';
import { canonicalInput } from '../../src/main/core/gate/input.ts';
import { endpointFor } from '../../src/main/payments/x402/endpoint.ts';
import { compileInputSchema } from '../../src/main/payments/x402/input-schema.ts';
import { requestFor } from '../../src/main/payments/x402/seller-request.ts';
import { KIB, list, nested, type Row, sized, tryEach, x } from '../support/limits.ts';
import { ref } from '../support/workflows.ts';

const setting = (name: string, most: number): Row<null> => [
  name,
  most,
  (n) => readSettings({}, { [name]: String(n) }),
];
const table = (rows: number, columns: number) =>
  readInput(
    { type: 'table', columns: Object.fromEntries(list(columns, (at) => [`c${at}`, 'text?'])) },
    `c0\n${'a\n'.repeat(rows)}`,
  );

tryEach(
  'text',
  () => null,
  [
    setting('GOVERNOR_MAX_TURNS', 100),
    setting('GOVERNOR_MAX_TOOL_CALLS', 100),
    setting('GOVERNOR_MAX_TOKENS', 100_000_000),
    setting('GOVERNOR_RUN_TIMEOUT_SECONDS', 3600),
    setting('GOVERNOR_MODEL_TIMEOUT_SECONDS', 300),
    [
      "a metrics token's characters below 100",
      80,
      (n) => readSettings({}, { GOVERNOR_METRICS_TOKEN: x(100 - n) }),
      /20 or more/,
    ],
    ['tasks', 100, (n) => parseTaskList(list(n, (at) => `a | ${at}`).join('\n'))],
    ["a task's characters", 12_000, (n) => parseTaskList(`a | ${x(n)}`)],
    [
      "all tasks' characters",
      60_000,
      (n) => parseTaskList([...list(5, (at) => `a | ${at}${x(9999)}`), `a | ${x(n - 50_000)}`].join('\n')),
    ],
    ["a program's characters", 100_000, (n) => admitProgram('a.'.padEnd(n))],
    ["a goal's nesting", 400, (n) => admitGoal(`${'f('.repeat(n)}a${')'.repeat(n)}`)],
    ["a fact's arguments", 32, (n) => admitProgram(`a(${list(n, String).join()}).`)],
    ['an integer in Prolog', Number.MAX_SAFE_INTEGER, (n) => admitProgram(`a(${n}).`)],
    ["a seller's URL", 2048, (n) => endpointFor('https://seller.example/'.padEnd(n, 'x'), 'GET')],
    [
      'that URL with input',
      8000,
      (n) => requestFor(endpointFor('https://seller.example/', 'GET'), `{"q":"${x(n - 26)}"}`),
    ],
    [
      "an input schema's bytes",
      32 * KIB,
      (n) => compileInputSchema(sized(n, (description) => ({ description }))),
    ],
    ["an input schema's nesting", 32, (n) => compileInputSchema(nested(n))],
    ["a workflow input's characters", 16_000_000, (n) => readInput({ type: 'text' }, x(n))],
    ["a purchase's input", 100_000, (n) => canonicalInput(sized(n, (a) => ({ a })))],
    [
      'what aliases repeat',
      1_000_000,
      (n) => readYaml(`[&a ${x(99_999)}, &b ${x(n - 900_001)}${', *a'.repeat(9)}, *b]`),
    ],
    ['what references bring', 32_000_000, (n) => resolve([ref('a'), ref('b')], { a: x(n - 1), b: 'x' })],
    ["a list's items", 100_000, (n) => readInput({ type: 'list' }, 'a\n'.repeat(n))],
    ["an input's nesting", 32, (n) => readInput({ type: 'object' }, JSON.stringify(nested(n)))],
  ],
  [
    ["a table's rows", 100_000, (n) => table(n, 1)],
    ["a table's rows of 100 cells", 20_000, (n) => table(n, 100), /2000000 cells/],
    ["an import's items", 1_000_000, (n) => itemsIn(`[${'"a.",'.repeat(n - 1)}"a."]`)],
  ],
);
