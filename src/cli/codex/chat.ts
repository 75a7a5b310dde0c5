// One Codex thread on one Governor session. The terminal and --exec both use it.
import { EventEmitter } from 'node:events';
import { z } from 'zod';
import { waitAtMost } from '../../main/platform/timing/waiting.ts';
import { GovernorError, invalid, messageOf } from '../../shared/errors.ts';
import type { ModelAccess } from '../exec/environment.ts';
import { type RequestId, startAppServer } from './app-server.ts';
import type { Question } from './asker.ts';
import { createConversation } from './conversation.ts';
import { type Entry, hasContent, lineOf } from './entries.ts';
import { launchFor } from './launch.ts';
import { answerRequest } from './questions.ts';
import { serveSessionTools } from './session-tools.ts';
import { createSession, type Session, type SessionOptions } from './session.ts';
import {
  assertSignedIn,
  findSession,
  nameThread,
  openThread,
  recentEntries,
  type SessionChoice,
  type ThreadChoices,
} from './thread.ts';

const STOP_GRACE_MS = 10_000;

export interface ChatOptions extends ThreadChoices, SessionChoice {
  effort?: string;
  sessionOptions: SessionOptions;
}

export interface TurnResult {
  status: 'completed' | 'interrupted' | 'failed';
  problem?: string;
}

export interface PendingQuestion extends Question {
  /** Null when the terminal asks, and not Codex. */
  requestId: RequestId | null;
  answer(given: string | null): void;
}

interface Turn extends PromiseWithResolvers<TurnResult> {
  /** Unknown until Codex has started it. */
  id?: string;
  isStopping?: boolean;
}

const problem = z.object({ message: z.string() });

const eventSchema = z.object({
  threadId: z.string().nullish(),
  requestId: z.union([z.string(), z.number()]).optional(),
  turn: z
    .object({
      id: z.string(),
      status: z.enum(['completed', 'interrupted', 'failed']).catch('failed'),
      error: problem.nullish(),
    })
    .optional(),
  error: problem.nullish(),
  willRetry: z.boolean().optional(),
  message: z.string().optional(),
  summary: z.string().optional(),
});

export type Chat = Awaited<ReturnType<typeof openChat>>;

export async function openChat(
  address: ModelAccess,
  { cwd, effort, sessionOptions, resume, ...options }: ChatOptions,
) {
  const { session: newName, ...choices } = options;
  const events = new EventEmitter<{ change: []; entry: [Entry] }>();
  const changed = () => void events.emit('change');
  const asked = new Set<PendingQuestion>();
  const conversation = createConversation(report);
  /** The listeners start with Codex, before there is a thread or a session. */
  const opened: { threadId?: string; session?: Session } = {};
  let turn: Turn | undefined;
  let lastResult: TurnResult | undefined;
  let exitError: GovernorError | undefined;

  /** Emits the entry, and adds it to the session's transcript. */
  function report(entry: Entry): void {
    if (hasContent(entry)) opened.session?.record(lineOf(entry));
    events.emit('entry', entry);
  }

  function notify(kind: 'notice' | 'problem', text: string): void {
    events.emit('entry', conversation.addNotice(kind, text));
    changed();
  }

  function endTurn(ending: TurnResult): void {
    for (const question of asked) if (question.requestId !== null) question.answer(null);
    conversation.closeUnfinished({ calls: ending.status !== 'completed' });
    if (ending.status === 'interrupted') report(conversation.addNotice('notice', 'Codex was stopped.'));
    if (ending.status === 'failed')
      report(conversation.addNotice('problem', ending.problem ?? 'Codex failed.'));
    lastResult = ending;
    turn?.resolve(ending);
    turn = undefined;
    changed();
  }

  function onNotification(method: string, params: unknown): void {
    const event = eventSchema.safeParse(params).data ?? {};
    const isOwnThread = event.threadId === opened.threadId;
    conversation.handleNotification(method, params, isOwnThread);
    if (method === 'turn/started' && isOwnThread) {
      // Codex may start one by itself, as when a sub-agent reports back.
      turn ??= Promise.withResolvers();
      turn.id = event.turn?.id;
      if (turn.isStopping) interrupt(turn);
    } else if (method === 'turn/completed' && isOwnThread && event.turn) {
      endTurn({ status: event.turn.status, problem: event.turn.error?.message });
    } else if (method === 'serverRequest/resolved') {
      for (const question of asked) if (question.requestId === event.requestId) question.answer(null);
    } else if (method === 'error' && event.willRetry && event.error) notify('notice', event.error.message);
    else if (['warning', 'configWarning', 'guardianWarning'].includes(method))
      notify('notice', event.message ?? event.summary ?? '');
    changed();
  }

  function ask(requestId: RequestId | null, question: Question): Promise<string | null> {
    return new Promise((resolve) => {
      const pending: PendingQuestion = {
        ...question,
        requestId,
        answer(given) {
          asked.delete(pending);
          resolve(given);
          changed();
        },
      };
      asked.add(pending);
      changed();
    });
  }

  function interrupt({ id: turnId }: Turn): void {
    // It fails only if the turn has just ended by itself.
    if (turnId) codex.request('turn/interrupt', { threadId: opened.threadId, turnId }).catch(() => {});
  }

  function stop(): void {
    if (!turn || turn.isStopping) return;
    turn.isStopping = true;
    interrupt(turn);
    changed();
  }

  /** The operator's Stop ends Codex's work as well as its spending. */
  function onSessionChange(): void {
    if (opened.session?.view()?.status !== 'OPEN') stop();
    changed();
  }

  await using starting = new AsyncDisposableStack();
  const codex = await startAppServer(cwd, launchFor(address), {
    onNotification,
    onRequest: (id, method, params) =>
      answerRequest(method, params, { ask: (question) => ask(id, question), entry: conversation.entry }),
    onExit(error) {
      exitError = error;
      endTurn({ status: 'failed', problem: error.message });
    },
  });
  starting.defer(() => codex.close());
  await assertSignedIn(codex);

  const { saved, sessionId } = await findSession(codex, { cwd, session: newName, resume });
  const session = (opened.session = createSession(address, sessionId, sessionOptions, onSessionChange));
  starting.defer(() => session.close());
  await (resume ? session.rejoin() : session.assertNameIsFree());

  const tools = await serveSessionTools(address, sessionId);
  starting.defer(() => tools.close());
  const place = { cwd: saved?.cwd ?? cwd, tools, saved };
  let thread = await openThread(codex, choices, place);
  opened.threadId = thread.id;
  if (saved) for (const entry of await recentEntries(codex, thread.id)) conversation.put(entry);
  else if (resume)
    notify('notice', 'Codex has no record of this session, so only its budget and purchases carry over.');
  if (saved && saved.cwd !== cwd)
    notify('notice', `Codex goes on in the session's own folder, ${saved.cwd}.`);
  const parts = starting.move();

  /** Changes to these apply from the next turn. */
  const settings = { model: thread.model, effort };
  let isBegun = false;

  async function startTurn(text: string, input: object[]): Promise<void> {
    if (!session.view()) await session.open(text);
    if (!isBegun) {
      await nameThread(codex, thread.id, session.id);
      session.record({ kind: 'started', model: `Codex (${settings.model})` });
      isBegun = true;
    }
    await codex.request('turn/start', { threadId: thread.id, input, ...settings });
  }

  /** Returns the answer to the last prompt, or an empty string if there is none yet. */
  function answer(): string {
    const isPromptOrAnswer = (entry: Entry) =>
      entry.kind === 'user' || (entry.kind === 'model' && !entry.isCommentary);
    const last = conversation.entries().findLast(isPromptOrAnswer);
    return last?.kind === 'model' ? last.text : '';
  }

  async function stopAndWait(): Promise<void> {
    stop();
    await waitAtMost(STOP_GRACE_MS, turn?.promise);
  }

  return {
    session,
    settings,
    events,
    entries: conversation.entries,
    question: (): PendingQuestion | undefined => [...asked][0],
    activity: () => (turn ? (turn.isStopping ? 'stopping' : 'working') : 'idle'),
    answer,
    notify,
    stop,
    askUser: (question: Question) => ask(null, question),
    toolApproval: () => choices.toolApproval,

    /** Codex reads this setting only when a thread starts, so it can change only before the first prompt. */
    async setToolApproval(this: void, toolApproval: string): Promise<void> {
      if (turn || session.view()) throw invalid('Tool approval was fixed when the session opened.');
      thread = await openThread(codex, { ...choices, toolApproval }, place);
      opened.threadId = thread.id;
      choices.toolApproval = toolApproval;
    },

    /**
     * Resolves when the turn ends. If a turn is running, the text is added to it. Throws if Codex did not get the
     * text.
     */
    async send(text: string): Promise<TurnResult> {
      const status = session.view()?.status ?? 'OPEN';
      if (exitError)
        throw new GovernorError('CODEX_FAILED', `${exitError.message} Quit, and go on with --resume.`);
      if (status !== 'OPEN')
        throw new GovernorError(
          'SESSION_FINISHED',
          `The session has ended (${status}). Quit, and start another.`,
        );
      const input = [{ type: 'text', text }];
      const running = turn;
      if (running) {
        if (!running.id)
          throw new GovernorError('SESSION_RUNNING', 'Codex is starting. Send it again in a moment.');
        await codex.request('turn/steer', { threadId: thread.id, input, expectedTurnId: running.id });
        return running.promise;
      }
      const started = (turn = Promise.withResolvers<TurnResult>());
      changed();
      await startTurn(text, input).catch((error: unknown) => {
        started.resolve({ status: 'failed', problem: messageOf(error) });
        turn = undefined;
        changed();
        throw error;
      });
      return started.promise;
    },

    async finish(): Promise<void> {
      await stopAndWait();
      const isDone = (lastResult?.status ?? 'completed') === 'completed' && answer() !== '';
      if (session.view()) await session.finish(isDone ? 'COMPLETED' : 'STOPPED', answer());
    },

    /** Leaves the session open. */
    async close(): Promise<void> {
      await stopAndWait();
      await parts.disposeAsync();
    },
  };
}
