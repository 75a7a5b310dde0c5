// Loads what references can name besides the current item: the inputs, and the results of earlier steps.
import { GovernorError, invalid } from '../../../../shared/errors.ts';
import { parseExact } from '../../../../shared/json.ts';
import { MOST_REFERENCED_CHARACTERS, referencesIn, resolve } from '../steps/references.ts';
import { callsOf, MOST_ITEMS, type Step } from '../steps/format.ts';
import type { Outcome, Run } from './records.ts';
import { PAGE, type Store, type StoredInputs } from './store.ts';

export interface List {
  length: number;
  page(from: number): Promise<unknown[]>;
}

type Scope = Record<'inputs' | 'steps' | 'outcomes', Record<string, unknown>>;

export const outcomeOf = ({ status, code, amount, attempt_id }: Outcome) => ({
  status,
  code,
  amount,
  attempt_id,
});

const inMemory = (items: unknown[]): List => ({
  length: items.length,
  page: async (from) => items.slice(from, from + PAGE),
});

export function assertList(value: unknown): unknown[] {
  if (Array.isArray(value) && value.length <= MOST_ITEMS) return value;
  const found = Array.isArray(value) ? `${value.length} items` : JSON.stringify(value).slice(0, 60);
  throw invalid(`for_each needs a list of at most ${MOST_ITEMS} items, and found ${found}.`);
}

export function createLists(store: Store, run: Run, steps: Step[], inputs: StoredInputs) {
  const calls = steps.flatMap((step) => callsOf(step).map(({ id }) => ({ id, isLoop: 'for_each' in step })));
  const placeOf = (id: string) => calls.findIndex((call) => call.id === id);

  const partOf = (root: string) => (result: Outcome) => (root === 'steps' ? result.value : outcomeOf(result));

  /** Null unless it is a list that is stored item by item. */
  function stored(root = '', name = ''): List | null {
    if (root === 'inputs') {
      const length = Object.hasOwn(inputs.lists, name) ? inputs.lists[name] : undefined;
      if (length === undefined) return null;
      const page = async (from: number) =>
        (await store.items(run, name, from, length)).map((json) => parseExact(json));
      return { length, page };
    }
    const step = placeOf(name);
    if (!calls[step]?.isLoop) return null;
    return {
      length: run.tallies[step]?.total ?? 0,
      page: async (from) => (await store.resultsOf(run, step, from)).map(partOf(root)),
    };
  }

  async function whole(root: string, name: string, loaded: { characters: number }): Promise<unknown> {
    const list = stored(root, name);
    if (!list && root === 'inputs') return inputs.values[name];
    if (!list) return (await store.resultsOf(run, placeOf(name), 0)).map(partOf(root))[0];
    const items: unknown[] = [];
    for (let from = 0; from < list.length; from += PAGE) {
      for (const item of await list.page(from)) {
        items.push(item);
        if ((loaded.characters += JSON.stringify(item).length) <= MOST_REFERENCED_CHARACTERS) continue;
        throw new GovernorError(
          'RESULT_TOO_LARGE',
          `${root}.${name} is too large to use whole. Go through it with for_each.`,
        );
      }
    }
    return items;
  }

  /** Loads only what the references in `value` name. It skips the `own` steps, whose results differ for each item. */
  async function scopeFor(value: unknown, own: readonly string[] = []): Promise<Scope> {
    const scope: Scope = { inputs: {}, steps: {}, outcomes: {} };
    const loaded = { characters: 0 };
    for (const { path } of referencesIn(value)) {
      const [root, name = ''] = path;
      if (root !== 'inputs' && root !== 'steps' && root !== 'outcomes') continue;
      if (!Object.hasOwn(scope[root], name) && (root === 'inputs' || !own.includes(name)))
        scope[root][name] = await whole(root, name, loaded);
    }
    return scope;
  }

  return {
    placeOf,
    scopeFor,

    async itemsFor({ for_each }: Step): Promise<List> {
      if (!for_each) return inMemory([null]);
      const [root, name, ...deeper] = Array.isArray(for_each) ? [] : for_each.$ref.split('.');
      const list = deeper.length === 0 ? stored(root, name) : null;
      return list ?? inMemory(assertList(resolve(for_each, await scopeFor(for_each), ['for_each'])));
    },
  };
}
