// Executes a run from its saved position until it ends or must wait. Steps run in order, and a step's items may run
// concurrently. A stored result is never computed again, so a retried purchase always has its original arguments.
import { GovernorError } from '../../../../shared/errors.ts';
import { isObject } from '../../../../shared/json.ts';
import { asText, resolveFields } from '../steps/references.ts';
import { type Condition, evaluateCondition } from '../steps/conditions.ts';
import { type Call, callsOf, conditionsOf, type Step } from '../steps/format.ts';
import { createStepCaller, failure, EMPTY_OUTCOME, type StepResult } from './call-step.ts';
import { createLists, type List, outcomeOf } from './lists.ts';
import { createProgress } from './progress.ts';
import type { Program } from './program.ts';
import type { RunExit, Result, Run } from './records.ts';
import { PAGE, type RunParts } from './store.ts';

/** Other items go on while a payment is held, but a seller that never answers must not be paid for them all. */
const MOST_PENDING = 8;
const MOST_OUTPUT_CHARACTERS = 1_000_000;
const LABEL_CHARACTERS = 80;

interface Item {
  position: number;
  value: unknown;
  /** The stored result of each of the step's calls, if it has one. */
  before: (Result | undefined)[];
}

const SKIPPED: StepResult = { ...EMPTY_OUTCOME, status: 'skipped' };

const isFinal = ({ status }: Result, call: Call) =>
  status !== 'pending' && (status !== 'failed' || call.on_failure === 'continue');

function labelOf(item: unknown): string {
  const first = isObject(item) ? (Object.values(item)[0] ?? '') : item;
  return asText(first).slice(0, LABEL_CHARACTERS).toWellFormed();
}

const placeText = (id: string, { position, label }: Pick<Result, 'position' | 'label'>) =>
  `Step "${id}"${label === null ? '' : `, item ${position + 1} (${JSON.stringify(label.slice(0, 40))})`}: `;

/** Returns null if the signal interrupted it. Throws a GovernorError that names the step if a step cannot begin. */
export async function executeRun(
  parts: RunParts,
  run: Run,
  program: Program,
  interruption: AbortSignal,
): Promise<RunExit | null> {
  const { store } = parts;
  const { steps } = program;
  const stopper = new AbortController();
  const signal = AbortSignal.any([interruption, stopper.signal]);
  const lists = createLists(store, run, steps, program.inputs);
  const progress = createProgress(parts, run, () => stopper.abort());
  const match = run.owner_id === null ? undefined : run.bindings;
  /** A task with one tool has no step of its author's to name. */
  const placeIn = match && steps.length === 1 ? () => '' : placeText;

  async function* itemsOf(list: List, places: number[]): AsyncGenerator<Item> {
    for (let from = run.position; from < list.length; from += PAGE) {
      const pages = await Promise.all(places.map((step) => store.resultsOf(run, step, from)));
      const stored = pages.map((page) => new Map(page.map((one) => [one.position, one])));
      for (const [offset, value] of (await list.page(from)).entries())
        yield { position: from + offset, value, before: stored.map((results) => results.get(from + offset)) };
    }
  }

  async function prepare(step: Step) {
    const list = await lists.itemsFor(step);
    const calls = callsOf(step).map((call) => ({
      call,
      place: lists.placeOf(call.id),
      callTool: createStepCaller(parts, run, program, call, signal),
    }));
    const ids = calls.map(({ call }) => call.id);
    return { list, calls, shared: await lists.scopeFor({ ...step, for_each: null }, ids) };
  }

  async function runStep(step: Step): Promise<RunExit | undefined> {
    const { list, calls, shared } = await prepare(step).catch((error: unknown) => {
      if (!(error instanceof GovernorError)) throw error;
      throw new GovernorError(error.code, `Step "${step.id}": ${error.message}`);
    });
    for (const { place } of calls) Object.assign(run.tallies[place] ?? {}, { total: list.length });
    const { concurrency = 1 } = step;
    const unfinished = new Set<number>();
    const held: RunExit[] = [];
    let exit: RunExit | undefined;
    let taken = run.position;

    /** False if the item has calls left to make. */
    async function runItem({ position, value, before }: Item): Promise<boolean> {
      const scope = {
        ...shared,
        steps: { ...shared.steps },
        outcomes: { ...shared.outcomes },
        match,
        item: value,
        index: position + 1,
      };
      const label = step.for_each ? labelOf(value) : null;
      for (const [index, { call, place, callTool }] of calls.entries()) {
        let result = before[index];
        if (!result || !isFinal(result, call)) {
          if (signal.aborted || exit) return false;
          const { ends, ...outcome } =
            skipUnless(conditionsOf(step, call), scope) ?? (await callTool(scope, result));
          const { status, code } = outcome;
          const message = `${placeIn(call.id, { position, label })}${outcome.message}`;
          // A failure that a stop caused, or that affects the whole run, is not stored as this item's result.
          if (status === 'failed' && signal.aborted) return false;
          if (ends) {
            exit ??= { status: ends, code, message };
            return false;
          }
          result = { ...outcome, step: place, position, label };
          // Without a loop, the step's own end saves its result before anything else is called.
          const mayWait =
            !step.for_each ||
            status === 'skipped' ||
            (status === 'done' && outcome.amount !== '0' && index === calls.length - 1);
          if (status === 'pending') held.push({ status: 'waiting', code, message });
          else if (!isFinal(result, call)) exit ??= { status: 'failed', code, message };
          await progress.record(result, before[index], mayWait);
          if (!isFinal(result, call)) return false;
        }
        scope.steps[call.id] = result.value;
        scope.outcomes[call.id] = outcomeOf(result);
      }
      return true;
    }

    const items = itemsOf(
      list,
      calls.map(({ place }) => place),
    );
    async function work(): Promise<void> {
      while (!signal.aborted && !exit && held.length < MOST_PENDING) {
        const next = await items.next();
        if (next.done) return;
        const { position } = next.value;
        unfinished.add(position);
        taken = position + 1;
        if (await runItem(next.value)) unfinished.delete(position);
        // A Set keeps insertion order, so its first position is the lowest.
        run.position = unfinished.values().next().value ?? taken;
      }
    }

    // A storage failure stops the other workers too, but their calls in flight are awaited first.
    const working = Array.from({ length: concurrency }, () =>
      work().catch(async (error: unknown) => {
        await items.return(undefined);
        throw error;
      }),
    );
    await Promise.allSettled(working);
    await Promise.all(working);
    return exit ?? held[0];
  }

  for (const step of steps.slice(run.step)) {
    let exit: RunExit | undefined;
    try {
      exit = await runStep(step);
      if (!exit && !signal.aborted)
        Object.assign(run, { step: run.step + 1, position: 0, waiting_since: null });
    } finally {
      await progress.save();
    }
    if (signal.aborted && run.step < steps.length) return null;
    if (exit) return exit;
  }
  return completed(program, lists.scopeFor);
}

/** The work is done and paid for, so outputs that are too large do not fail it. */
async function completed(
  { outputs: wanted = {} }: Program,
  scopeFor: (value: unknown) => Promise<object>,
): Promise<RunExit> {
  try {
    const outputs = resolveFields(wanted, await scopeFor(wanted), ['outputs']);
    if (JSON.stringify(outputs).length <= MOST_OUTPUT_CHARACTERS)
      return { status: 'completed', code: null, message: null, outputs };
  } catch (error) {
    if (failure(error).code !== 'RESULT_TOO_LARGE') throw error;
  }
  const message = `Its outputs are left out, being over ${MOST_OUTPUT_CHARACTERS} characters. Export the results, which have every value.`;
  return { status: 'completed', code: 'OUTPUTS_TOO_LARGE', message };
}

/** Null if every condition holds. */
function skipUnless(conditions: Condition[], scope: object): StepResult | null {
  try {
    return conditions.every((one) => evaluateCondition(one, scope)) ? null : SKIPPED;
  } catch (error) {
    return failure(error);
  }
}
