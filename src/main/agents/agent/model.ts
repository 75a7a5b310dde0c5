import type { z } from 'zod';
import type { Reply } from '../../../shared/reply.ts';
import type { Usage } from '../../ledger/rules/model-usage.ts';

/** All that a model is given of a tool. It is never handed anything that it could run. */
export interface ToolDeclaration {
  name: string;
  description: string;
  input: z.ZodObject;
}

export interface ToolCall {
  name: string;
  args: unknown;
}

export interface ModelTurn {
  text: string;
  calls: ToolCall[];
}

/** Hears a request while it is under way. */
export interface Observer {
  /** Tokens used since the last call. Those of a request that then fails are billed too. */
  onUsage: (usage: Usage) => void;
  /** All of the reply's text so far. */
  onText?: (text: string) => void;
  /** The reply so far is void, and the request will be sent again. The notice says why, and when. */
  onRetry?: (notice: string) => void;
  /** A rate limit is being waited out, which must count against no time limit. Without this, it is a failure. */
  onWait?: (ms: number) => void;
}

export interface Conversation {
  /** Adds words of ours to the next request. A script has no use for them. */
  tell?(text: string): void;
  /**
   * `results` answer the previous turn's calls, in their order. The first turn has none.
   * The code of a `GovernorError` from here becomes the run's status.
   */
  next(results: Reply[], signal: AbortSignal, observer: Observer): Promise<ModelTurn>;
}

export type Model = (tools: readonly ToolDeclaration[]) => Conversation;

/** One question to a model that has no tools, answered in the given form. */
export type Consult = <Answer extends z.ZodObject>(
  question: Observer & {
    instruction: string;
    facts: object;
    answer: Answer;
    signal: AbortSignal;
  },
) => Promise<z.output<Answer>>;
