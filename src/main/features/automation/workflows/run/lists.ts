// Loads what references can name besides the current item: the inputs, and the results of earlier steps.
import { createHash } from 'node:crypto';
import { GovernorError, invalid } from '../../../../../shared/errors.ts';
import type { Network } from '../../../../../shared/networks.ts';
import { MOST_BROUGHT_CHARACTERS, referencesIn, resolve } from '../../scheduler/firing/references.ts';
import { callsOf, MOST_ITEMS, type Step, type Workflow } from '../file/format.ts';
import type { Outcome, Run } from './records.ts';
import type { RunFile, Store } from './store.ts';

export const PAGE = 128;

export interface List {
  length: number;
  page(from: number): unknown[];
}

export type Scope = Record<'inputs' | 'steps' | 'outcomes', Record<string, unknown>>;

export const outcomeOf = ({ status, code, amount, attempt_id }: Outcome) => ({
  status,
  code,
  amount,
  attempt_id,
});

const inMemory = (items: unknown[]): List => ({
  length: items.length,
  page: (from) => items.slice(from, from + PAGE),
});

function* itemsOf(list: List): Generator {
  for (let from = 0; from < list.length; from += PAGE) yield* list.page(from);
}

/** Identifies a job regardless of the file's layout and comments, and of how its inputs were written. */
export function jobDigest(workflow: Workflow, network: Network, jsonOf: (name: string) => Iterable<string>) {
  const hash = createHash('sha256').update(JSON.stringify([{ ...workflow, $schema: undefined }, network]));
  for (const name of Object.keys(workflow.inputs ?? {})) {
    hash.update(`\n\n${name}`);
    for (const item of jsonOf(name)) hash.update(`\n${item}`);
  }
  return hash.digest('hex');
}

export function assertList(value: unknown): unknown[] {
  if (Array.isArray(value) && value.length <= MOST_ITEMS) return value;
  const found = Array.isArray(value) ? `${value.length} items` : JSON.stringify(value).slice(0, 60);
  throw invalid(`for_each needs a list of at most ${MOST_ITEMS} items, and found ${found}.`);
}

export function createLists(store: Store, run: Run, { workflow, inputs }: RunFile) {
  const calls = workflow.steps.flatMap((step) =>
    callsOf(step).map(({ id }) => ({ id, isLoop: 'for_each' in step })),
  );
  const placeOf = (id: string) => calls.findIndex((call) => call.id === id);

  const partOf = (root: string) => (result: Outcome) => (root === 'steps' ? result.value : outcomeOf(result));

  /** Null unless it is a list that is stored item by item. */
  function stored(root = '', name = ''): List | null {
    if (root === 'inputs') {
      const length = Object.hasOwn(inputs.lists, name) ? inputs.lists[name] : undefined;
      return length === undefined ? null : { length, page: (from) => store.items(run, name, from, PAGE) };
    }
    const step = placeOf(name);
    if (!calls[step]?.isLoop) return null;
    return {
      length: run.tallies[step]?.total ?? 0,
      page: (from) => store.resultsOf(run, step, from, PAGE).map(partOf(root)),
    };
  }

  function whole(root: string, name: string, loaded: { characters: number }): unknown {
    const list = stored(root, name);
    if (!list)
      return root === 'inputs'
        ? inputs.values[name]
        : store.resultsOf(run, placeOf(name), 0, 1).map(partOf(root))[0];
    return Array.from(itemsOf(list), (item) => {
      loaded.characters += JSON.stringify(item).length;
      if (loaded.characters <= MOST_BROUGHT_CHARACTERS) return item;
      throw new GovernorError(
        'RESULT_TOO_LARGE',
        `${root}.${name} is too large to use whole. Go through it with for_each.`,
      );
    });
  }

  /** Loads only what the references in `value` name. It skips the `own` steps, whose results differ for each item. */
  function scopeFor(value: unknown, own: readonly string[] = []): Scope {
    const scope: Scope = { inputs: {}, steps: {}, outcomes: {} };
    const loaded = { characters: 0 };
    for (const { path } of referencesIn(value)) {
      const [root, name = ''] = path;
      if (root !== 'inputs' && root !== 'steps' && root !== 'outcomes') continue;
      if (!Object.hasOwn(scope[root], name) && (root === 'inputs' || !own.includes(name)))
        scope[root][name] = whole(root, name, loaded);
    }
    return scope;
  }

  return {
    placeOf,
    scopeFor,

    itemsFor({ for_each }: Step): List {
      if (!for_each) return inMemory([null]);
      const [root, name, ...deeper] = Array.isArray(for_each) ? [] : for_each.$ref.split('.');
      const list = deeper.length === 0 ? stored(root, name) : null;
      return list ?? inMemory(assertList(resolve(for_each, scopeFor(for_each), ['for_each'])));
    },

    /** Hashes the stored job, so that an edited row is detected. */
    digest: () =>
      jobDigest(workflow, run.network, (name) =>
        Object.hasOwn(inputs.lists, name)
          ? store.itemsAsJson(run, name, inputs.lists[name] ?? 0)
          : [JSON.stringify(inputs.values[name])],
      ),
  };
}
