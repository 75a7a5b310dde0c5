// What can be told of a job's calls from its inputs alone, before any step has run.
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { GovernorError, within } from '../../../../shared/errors.ts';
import type { AuthorizedCall } from '../../../platform/operations/operation.ts';
import { assertList } from '../runs/lists.ts';
import { evaluateCondition } from '../steps/conditions.ts';
import { callsOf, conditionsOf } from '../steps/format.ts';
import { referencesIn, resolve } from '../steps/references.ts';
import { valuesOf } from './file/read-inputs.ts';
import type { Job } from './job.ts';

const ITEMS_PER_YIELD = 1000;

const isKnownWith = (hasItems: boolean) => (value: unknown) =>
  referencesIn(value).every(
    ({ path: [root] }) => root === 'inputs' || (hasItems && /^(item|index)$/.test(root ?? '')),
  );

export type PredictedCall = Awaited<ReturnType<typeof predictCalls>>[number];

export async function predictCalls(job: Job, { slot }: AuthorizedCall) {
  const giveWay = slot?.turn ?? yieldToEventLoop;
  const inputs = await valuesOf(job.inputs, giveWay);
  return job.workflow.steps.flatMap((step) => {
    const { for_each = [null] } = step;
    const items = isKnownWith(false)(for_each)
      ? within(`Step "${step.id}": `, () => assertList(resolve(for_each, { inputs }, ['for_each'])))
      : null;
    const isKnown = isKnownWith(items !== null);
    return callsOf(step).map((call) => ({
      call,
      /** False if an earlier step gives the list. */
      hasItems: items !== null,
      isKnown,

      /** Visits each item that no known condition skips. `onFault` is told of one that would fail. */
      async forEachItem(this: void, visit: (scope: object) => void, onFault?: (message: string) => void) {
        const conditions = conditionsOf(step, call).filter(isKnown);
        for (const [position, item] of (items ?? [null]).entries()) {
          if (position % ITEMS_PER_YIELD === 0) await giveWay();
          const scope = { inputs, item, index: position + 1 };
          try {
            if (conditions.every((one) => evaluateCondition(one, scope))) visit(scope);
          } catch (error) {
            if (!(error instanceof GovernorError)) throw error;
            onFault?.(
              `Step "${call.id}"${step.for_each ? `, item ${position + 1}` : ''} would fail: ${error.message}`,
            );
          }
        }
      },
    }));
  });
}
