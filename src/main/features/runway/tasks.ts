// Ties purchases and free excerpts to the listed task that has their text.
import { LRUCache } from 'lru-cache';
import type { Gate } from '../../core/gate/gate.ts';
import { previewOf } from '../../core/gate/input.ts';
import type { FeatureEntry, Seal, SessionState } from '../../core/ledger/inputs.ts';
import { subjectOf } from '../../core/ledger/journal.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import type { Lists } from '../../core/ledger/store.ts';
import { digestOf } from '../../platform/digest.ts';
import { jsonOf } from '../../platform/http/json.ts';
import { forecastOf } from './budget-and-runway.ts';
import type { Task } from './progress.ts';
import { runwayEntries } from './projection.ts';

const MOST_LISTS_KEPT = 1000;

/** The entries that give a new session its list. An empty list is no list. */
export const taskListEntries = (tasks: readonly Task[] = []): FeatureEntry[] =>
  tasks.length > 0 ? [{ kind: 'TASK_LIST_SET', data: { tasks } }] : [];

/** A list is a session's second entry. Its texts stay in the journal, so no purchase rewrites them. Null if there is no such session. */
export async function listedTasks(lists: Lists, session_id: string): Promise<Task[] | null> {
  const [first, second] = await lists.entries({ session_id }, { after: 0, limit: 2 });
  if (second?.kind !== 'TASK_LIST_SET') return first ? [] : null;
  return runwayEntries.TASK_LIST_SET.safeParse(jsonOf(Buffer.from(second.data))).data?.tasks ?? [];
}

/** Labels each purchase with its task, and completes a task whose purchase another session has paid for. */
export function withTasks(gate: Gate, ledger: Ledger): Gate {
  // A list never changes, so it is read once for each session.
  const idsByText = new LRUCache<string, Map<string, string>>({
    max: MOST_LISTS_KEPT,
    ignoreFetchAbort: true,
    async fetchMethod(sessionId) {
      const tasks = await listedTasks(ledger.lists, sessionId);
      return tasks ? new Map(tasks.map(({ id, text }) => [digestOf(text), id])) : undefined;
    },
  });

  return {
    ...gate,
    async purchase(request) {
      const ids = idsByText.get(request.sessionId) ?? (await idsByText.fetch(request.sessionId));
      const taskId = ids?.size ? ids.get(digestOf(previewOf(request.input))) : undefined;
      const outcome = await gate.purchase({ ...request, taskId });
      const { purchase, state } = outcome;
      if (taskId === undefined || purchase.status !== 'SETTLED' || purchase.session_id === state.session.id)
        return outcome;
      const entry = {
        kind: 'TASK_PAID_ELSEWHERE',
        data: { task_id: taskId, attempt_id: purchase.id },
      } as const;
      return { ...outcome, state: await recordTaskEntry(ledger, state, entry) };
    },
  };
}

/** Counts a free excerpt towards the task that has its text, if that task may be done locally. Commits only then. */
export async function creditExcerpt(ledger: Ledger, state: SessionState, text: string) {
  const { tasks } = forecastOf(state).observed;
  const listed = tasks && (await listedTasks(ledger.lists, state.session.id));
  const task_id = listed?.find((one) => one.text === text.trim())?.id;
  const task = tasks?.find(({ id, local }) => id === task_id && local);
  const isNew = task && !task.excerpted;
  return {
    completed_task_ids: task ? [task.id] : [],
    state: isNew
      ? await recordTaskEntry(ledger, state, { kind: 'TASK_DONE_LOCALLY', data: { task_id } })
      : state,
  };
}

/** Gives the session's state afterwards. It records nothing if the session has no list that can be read. */
export async function recordTaskEntry(
  ledger: Ledger,
  state: SessionState,
  entry: FeatureEntry,
  seal?: Seal,
): Promise<SessionState> {
  if (!forecastOf(state).observed.tasks) return state;
  await ledger.record({ entries: [entry], subject: subjectOf(state.session) }, seal);
  return ledger.sessionState(state.session.id);
}
