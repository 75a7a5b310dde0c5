// What passes between the main process and a child.
import { GovernorError } from '../../../../shared/errors.ts';
import type { Checked, Goal, Setting, Source, Watermark } from '../types.ts';

/** A child starts no further goal of a batch after this long, so that other askers get their turn. */
export const BATCH_SLICE_MS = 100;

export const timedOut = (deadlineMs: number) =>
  new GovernorError(
    'PROLOG_TIMEOUT',
    `The query was stopped after ${deadlineMs} ms. Look for recursion that never ends, or put the most selective goal first.`,
  );

/** `seq` is the time of the change, on its source's clock. A fact's `body` is its arguments as JSON. */
export type Change = { seq: number } & (
  | { kind: 'fact'; predicate: string; id: number | string; handle: string; body: string }
  /** With the id 0, it says only when the predicate last lost a fact. */
  | { kind: 'removal'; predicate: string; id: number | string }
  /** All the rules are replaced by those in this update. */
  | { kind: 'rules' }
  | { kind: 'rule'; body: string }
);

/** Changes to a child's copy of a stored world or a fact feed, oldest first. */
export interface Update {
  copy: string;
  clock: keyof Watermark;
  /** It replaces the whole copy. */
  isAfresh: boolean;
  changes: Change[];
}

export type SentSource = { copy: string } | Extract<Source, { rules: unknown } | { facts: unknown }>;

export interface Request extends Required<Omit<Setting, 'sources' | 'reads'>> {
  sources: SentSource[];
  /** The copies that the child may free once it has answered. */
  dropped: string[];
  goals: readonly Goal[];
  /** Leaves out an answer that repeats an earlier one. */
  distinct: boolean;
  since?: Watermark;
}

export interface ToChild {
  updates: Update[];
  request?: Request;
  /** Asks for a 'running' message, because the time until then does not count against the deadline. */
  isLoading?: boolean;
}

export type FromChild =
  | { kind: 'running' }
  /** Results for the first goals of the request: at least one, but not always all. */
  | { kind: 'done'; results: Checked[] };
