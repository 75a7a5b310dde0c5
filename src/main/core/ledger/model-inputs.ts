// What the ledger's commands for model calls take and give.
import type { Network } from '../../../shared/networks.ts';
import type { Purchase } from './records.ts';
import type { Refusal } from './refusal.ts';

/** The runner of a session that Governor opens for its own model calls, and in which nothing else is bought. */
export const MODELS_RUNNER = 'models';

/** What a model call can cost, by the output limit that it is sent with. */
export interface CostBound {
  /** The most that its prompt can cost. */
  prompt: bigint;
  /** What its prompt costs even if it is all cached. */
  least: bigint;
  /** For a million tokens of the limit. */
  outputRate: bigint;
  /** The limit that it would be sent with if money allowed, and the lowest that is of any use. */
  wanted: number;
  floor: number;
}

export interface ModelCall {
  attemptId: string;
  sessionId: string;
  agentId: string;
  providerId: string;
  /** The provider's, which the session must be on. */
  network: Network;
  model: string;
  /** Or why it has none. */
  bound: CostBound | Refusal;
  /** Names the process that makes the call. If that dies, another ends its holds. */
  holder: string;
  /** The hold on which the guards have ruled. */
  ruledAmount?: bigint;
  /** False once it has waited for as long as it may. */
  mayWait: boolean;
}

export type Admission =
  | { state: 'held'; purchase: Purchase; limit: number }
  | { state: 'awaiting approval'; purchase: Purchase }
  | { state: 'waiting' }
  | { state: 'refused'; refusal: Refusal };

export interface ModelUsage {
  /** Including those that were cached. */
  input_tokens: number;
  cached_tokens: number;
  output_tokens: number;
}

export type ModelOutcome =
  | { state: 'reported'; amount: bigint; usage: ModelUsage }
  | { state: 'unconfirmed'; reason: string; atLeast?: bigint }
  /** The provider refused it, or never got it. */
  | ({ state: 'unbilled' } & Refusal);
