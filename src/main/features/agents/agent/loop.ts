// The agent loop, with its limits. Ending it only stops new calls. Holds stay in the ledger.
import { GovernorError } from '../../../../shared/errors.ts';
import type { Reply } from '../../../../shared/reply.ts';
import type { RunLimits } from '../../../../shared/run-limits.ts';
import { counted } from '../../../../shared/words.ts';
import { timeLimit, unlessAborted } from '../../../platform/timing/waiting.ts';
import { addUsage, NO_USAGE, type Usage } from '../../spending/model-usage.ts';
import type { Conversation, ModelTurn, Observer, ToolCall } from '../gemini/model.ts';
import type { Toolbox } from './tools.ts';

export interface LoopResult {
  status: string;
  answer: string | null;
  /** Why it did not complete, and what to do. */
  problem: string | null;
  model_turns: number;
  tool_calls: number;
}

export interface LoopParts extends Partial<Omit<Observer, 'onWait'>> {
  conversation: Conversation;
  toolbox: Toolbox;
  limits: RunLimits;
  /** Aborted to stop the run. */
  stop: AbortSignal;
  /** True unless set. */
  isResumable?: boolean;
  /** The tokens that this run has used, including its scout's. */
  tokensUsed?: () => number;
  /** Waits for background work that the model started and has not read, and returns its result as text. */
  unread?: () => Promise<string | null>;
  onTurn(turn: ModelTurn, usage: Usage): void | Promise<void>;
  onCall?: (call: ToolCall) => void;
  onResult(call: ToolCall, reply: Reply): void | Promise<void>;
}

/** After one of these no tool will work, so there is nothing for a model to try. */
const FATAL_CODES = /^(STORAGE_|LEDGER_|INTERNAL_|SHUTTING_)/;

function problemMessages({ limits, isResumable = true }: LoopParts): Record<string, string> {
  const reached = (limit: string, variable: string) =>
    `${limit}. ${isResumable ? 'Resume it, or raise' : 'To allow more, raise'} GOVERNOR_${variable}.`;
  const resuming = isResumable ? ' It can be resumed.' : '';
  return {
    TURN_LIMIT: reached(`The run took its ${counted(limits.max_turns, 'turn')}`, 'MAX_TURNS'),
    TOOL_LIMIT: reached(
      `The model asked for more than ${counted(limits.max_tool_calls, 'tool call')}`,
      'MAX_TOOL_CALLS',
    ),
    TOKEN_LIMIT: reached(`The run used its ${counted(limits.max_tokens, 'token')}`, 'MAX_TOKENS'),
    RUN_TIMEOUT: reached(`The run took its ${limits.run_timeout_seconds} s`, 'RUN_TIMEOUT_SECONDS'),
    MODEL_TIMEOUT: reached(
      `The model did not answer within ${limits.model_timeout_seconds} s`,
      'MODEL_TIMEOUT_SECONDS',
    ),
    EMPTY_RESPONSE: `The model gave neither an answer nor a tool call.${resuming}`,
    STOPPED: `The run was stopped.${resuming}`,
  };
}

export async function runLoop(parts: LoopParts): Promise<LoopResult> {
  const { conversation, toolbox, limits, stop, tokensUsed = () => 0, unread = async () => null } = parts;
  const deadline = timeLimit(limits.run_timeout_seconds * 1000);
  const run = AbortSignal.any([stop, deadline.signal]);
  const counts = { model_turns: 0, tool_calls: 0 };
  const end = (status: string, problem = problemMessages(parts)[status] ?? null) => ({
    status,
    answer: null,
    problem,
    ...counts,
  });
  const interrupted = () => end(stop.aborted ? 'STOPPED' : 'RUN_TIMEOUT');
  const isOutOfTokens = () => tokensUsed() >= limits.max_tokens;

  let results: Reply[] = [];
  while (counts.model_turns < limits.max_turns) {
    if (isOutOfTokens()) return end('TOKEN_LIMIT');
    const turnDeadline = timeLimit(limits.model_timeout_seconds * 1000);
    const request = AbortSignal.any([run, turnDeadline.signal]);
    const onWait = (ms: number) => [deadline, turnDeadline].forEach((limit) => limit.extend(ms));
    let usage = NO_USAGE;
    const onUsage = (more: Usage) => {
      usage = addUsage(usage, more);
      parts.onUsage?.(more);
    };
    const observer = { onUsage, onWait, onText: parts.onText, onRetry: parts.onRetry };
    let turn: ModelTurn;
    try {
      turn = await unlessAborted(request, () => conversation.next(results, request, observer));
    } catch (error) {
      if (run.aborted) return interrupted();
      if (request.aborted) return end('MODEL_TIMEOUT');
      if (error instanceof GovernorError) return end(error.code, error.message);
      // An unknown error's message could hold a secret, so only its name is reported.
      return end(
        'MODEL_OR_TOOL_ERROR',
        `The model failed with ${error instanceof Error ? error.name : 'an error'}.`,
      );
    }
    counts.model_turns += 1;
    await parts.onTurn(turn, usage);
    results = [];

    if (turn.calls.length === 0) {
      if (!turn.text.trim()) return end('EMPTY_RESPONSE');
      const mayGoOn = counts.model_turns < limits.max_turns && !isOutOfTokens();
      const news = await unlessAborted(run, unread).catch(() => null);
      if (stop.aborted) return interrupted();
      if (news === null || !mayGoOn) return { ...end('COMPLETED'), answer: turn.text };
      conversation.tell?.(news);
      continue;
    }
    // Running part of a batch could leave a plan half done, so a batch that does not fit is dropped.
    if (counts.tool_calls + turn.calls.length > limits.max_tool_calls) return end('TOOL_LIMIT');
    if (isOutOfTokens()) return end('TOKEN_LIMIT');

    for (const call of turn.calls) {
      if (run.aborted) return interrupted();
      counts.tool_calls += 1;
      parts.onCall?.(call);
      const reply = await unlessAborted(run, () => toolbox.call(call, run)).catch(() => null);
      if (reply === null) return interrupted();
      await parts.onResult(call, reply);
      if (FATAL_CODES.test(reply.code)) return end('MODEL_OR_TOOL_ERROR', reply.message);
      results.push(reply);
    }
  }
  return end('TURN_LIMIT');
}
