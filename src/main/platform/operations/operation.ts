import type { z } from 'zod';
import type { Reply } from '../../../shared/reply.ts';

export interface AgentCaller {
  role: 'agent';
  agentId: string;
  /** The agent that the operator added, whose share it uses. It is left out where no share applies. */
  rootId?: string;
  /** Gives the token that it called with, to sign for a child. What runs unattended in its name has none. */
  token?: () => string;
}

export type Caller = AgentCaller | { role: 'operator' } | { role: 'vendor' };
export type Role = Caller['role'];

export interface Progress {
  progress: number;
  total?: number;
  message?: string;
}

/** One request's part in its agent's share. Whatever may refuse throws RATE_LIMITED. */
export interface Slot {
  /** Waits until the agent may use the thread. It may refuse, so call it only before anything is done. */
  turn: () => Promise<void>;
  /** The same between two pieces of work that has begun. It never refuses. */
  pause(): Promise<void>;
  /** For a stream, which is worth pausing only if the agent has used far more time than another. */
  pauseIfAhead(): Promise<void> | undefined;
  /** Counts memory that the request is about to take, until it ends. It may refuse. */
  reserve(bytes: number): void;
  /** The same for memory that is taken already. It never refuses. */
  hold(bytes: number): void;
  /** The same for a stream's buffer, which fills and drains. Only the largest size that it reaches is counted. */
  holdPeak(bytes: number): void;
  /** How much of the agent's memory is taken, where 1 is all of it. */
  partInUse(): number;
  /** For work that takes much memory while it runs: the agent does one of each kind at a time. It may refuse. */
  oneAtATime<Result>(kind: string, work: () => Promise<Result>): Promise<Result>;
  /** Keeps the slot until this work ends, even if the caller goes. */
  keep<Result>(work: Promise<Result>): Promise<Result>;
}

/** One call of an operation: who makes it, and with what proof. */
export interface Call {
  caller: Caller;
  /** The operator's passphrase, for this call alone. */
  passphrase?: string;
  /** A person is at this interface, so a passphrase given once counts until they have been idle a while. */
  attended?: boolean;
  /** Aborted when the caller has gone or given up. A payment under way ignores it. */
  signal?: AbortSignal;
  /** Called with the progress that another MCP server's tool reports. */
  onProgress?: (progress: Progress) => void;
  /** Present if an agent sent the call to the server. */
  slot?: Slot;
  /** For a call that a trigger made: how many triggers in a row led to it. */
  chainDepth?: number;
  /** Marks a background read. It is not the agent's activity, so it is neither journalled nor made a fact. */
  isPoll?: boolean;
}

/** The means by which a caller follows a call's progress and cancels it. */
export type Watch = Pick<Call, 'signal' | 'onProgress' | 'slot'>;

/** A call as its handler sees it. */
export interface AuthorizedCall extends Omit<Call, 'passphrase'> {
  /** Signs with the key that only the passphrase opens. Present when this caller has proved that they know it. */
  seal?: (digest: string) => string;
}

export interface UpstreamOrigin {
  server: string;
  /** The server's own name for the tool. */
  tool: string;
  /** The whole input as JSON Schema, of which `input` has only the outline. */
  inputSchema: Record<string, unknown> & { properties: object; required: string[] };
  /** What the server says of the tool, which nothing checks. */
  hints: Partial<Record<`${'readOnly' | 'destructive' | 'idempotent' | 'openWorld'}Hint`, boolean>>;
}

export interface Operation<
  Needs = never,
  Name extends string = string,
  Input extends z.ZodObject = z.ZodObject,
  Output extends z.ZodType = z.ZodType,
> {
  name: Name;
  /** Written for whoever chooses the operation, a model included. */
  description: string;
  roles: readonly Role[];
  /** An agent sees and calls it only with this in its grant. */
  grant?: 'governance';
  effect: 'read' | 'write' | 'spend';
  /** For the program that hosts a model. It is not offered as a tool, and calling it is not the agent's activity. */
  forHost?: true;
  /**
   * Its words on the command line, then the input fields that are given by position: "policy show [network]".
   * The other fields become flags. Without this, it is reached through `governor op`.
   */
  command?: string;
  input: Input;
  output: Output;
  /** Present on a tool of another MCP server, which the gateway offers for as long as that server has it. */
  upstream?: UpstreamOrigin;
  /** May throw a GovernorError, which dispatch turns into a refusal. */
  run(input: z.output<Input>, needs: Needs, call: AuthorizedCall): Promise<Reply<z.input<Output>>>;
}

/**
 * Declarations hold no state, so help text and OpenAPI can be made without opening a ledger.
 * `Needs` is the part of the core that a feature's handlers are handed.
 */
export function operationNeeding<Needs>() {
  return <const Name extends string, Input extends z.ZodObject, Output extends z.ZodType>(
    declaration: Operation<Needs, Name, Input, Output>,
  ) => declaration;
}

/** The typed surface of a list of operations, for clients. Both sides are as on the wire: amounts are strings. */
export type ApiOf<Declared extends { name: string; input: z.ZodType; output: z.ZodType }> = {
  [One in Declared as One['name']]: { input: z.input<One['input']>; output: z.input<One['output']> };
};
