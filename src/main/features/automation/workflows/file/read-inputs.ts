// Reads a job's inputs without holding up payments: small ones at once, and large ones on another thread.
import { once } from 'node:events';
import { extname, join } from 'node:path';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { errorOf, invalid, within } from '../../../../../shared/errors.ts';
import { parseExact } from '../../../../../shared/json.ts';
import { oneAtATime } from '../../../../../shared/one-at-a-time.ts';
import { valueAt } from '../../steps/references.ts';
import { type Input, listed, type Workflow } from '../../steps/format.ts';
import type { Outcome } from './inputs-worker.ts';
import { textGiven } from './inputs.ts';
import { type GivenInput, type JsonInputs, jsonInputsOf } from './json-inputs.ts';

/** The cost is characters times columns, because even a very short row expands to every column. */
const MOST_WORK_AT_ONCE = 50_000;
const CHARACTERS_PER_YIELD = 500_000;

/** Only one worker runs at a time, because each may use hundreds of megabytes. */
const enqueue = oneAtATime();

async function readInWorker(given: GivenInput[]): Promise<JsonInputs> {
  // The build puts the worker beside the bundle that contains this file.
  const entry = join(import.meta.dirname, `inputs-worker${extname(import.meta.filename)}`);
  const worker = new Worker(entry, { workerData: given, execArgv: [] });
  // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- our own thread's one message
  const [outcome] = (await once(worker, 'message')) as [Outcome];
  if ('code' in outcome) throw errorOf(outcome);
  return outcome.inputs;
}

const workOf = ({ input, text }: GivenInput) =>
  text.length * Math.max(1, Object.keys(input.columns ?? {}).length);

async function read(given: GivenInput[]): Promise<JsonInputs> {
  const work = given.reduce((sum, one) => sum + workOf(one), 0);
  return work <= MOST_WORK_AT_ONCE ? jsonInputsOf(given) : enqueue(() => readInWorker(given));
}

/** Returns every declared input, using its default if it was not given. */
export function readInputs({ inputs = {} }: Workflow, given: Record<string, unknown>): Promise<JsonInputs> {
  const stray = Object.keys(given).find((name) => !Object.hasOwn(inputs, name));
  if (stray !== undefined)
    throw invalid(
      `There is no input ${JSON.stringify(stray).slice(0, 40)}. The workflow takes: ${listed(Object.keys(inputs))}.`,
    );
  return read(
    Object.entries(inputs).map(([name, input]) => {
      const value = valueAt(given, [name]) ?? input.default;
      if (value === undefined)
        throw invalid(`Input "${name}" has no default. Give it, as a ${input.type} value.`);
      const place = `Input "${name}": `;
      return {
        name,
        place,
        input,
        text: within(place, () => textGiven(value)),
        isJson: typeof value !== 'string',
      };
    }),
  );
}

export async function valuesOf(
  inputs: JsonInputs,
  giveWay: () => Promise<void>,
): Promise<Record<string, unknown>> {
  const values: [string, unknown][] = [];
  for (const [name, json] of Object.entries(inputs))
    values.push([name, Array.isArray(json) ? await itemsOf(json, giveWay) : parseExact(json)]);
  return Object.fromEntries(values);
}

async function itemsOf(list: string[], giveWay: () => Promise<void>): Promise<unknown[]> {
  const items: unknown[] = [];
  let characters = 0;
  for (const json of list) {
    items.push(parseExact(json));
    if ((characters += json.length) < CHARACTERS_PER_YIELD) continue;
    characters = 0;
    await giveWay();
  }
  return items;
}

export async function readTable(columns: Input['columns'], text: string): Promise<unknown[]> {
  const { rows = [] } = await read([
    { name: 'rows', place: '', input: { type: 'table', columns }, text, isJson: false },
  ]);
  return itemsOf([rows].flat(), yieldToEventLoop);
}
