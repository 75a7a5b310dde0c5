import type { z } from 'zod';
import type { Reply } from '../../../../shared/reply.ts';
import type { Usage } from '../../spending/model-usage.ts';

/** A model gets only this description of a tool, and never a function that it could call. */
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

/** Callbacks for a model request in flight. */
export interface Observer {
  /** Tokens used since the last call. Those of a request that then fails are billed too. */
  onUsage: (usage: Usage) => void;
  /** All of the reply's text so far. */
  onText?: (text: string) => void;
  /** The partial reply is discarded, and the request will be retried. The notice says why and when. */
  onRetry?: (notice: string) => void;
  /** A rate limit is being waited out, which must count against no time limit. Without this, it is a failure. */
  onWait?: (ms: number) => void;
}

export interface Conversation {
  /** Adds text to the next request. Scripts do not implement it. */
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
