// What passes between the main process and a child.
import { GovernorError } from '../../../../shared/errors.ts';
import type { Answer, Checked, Fact, Failure, Goal, Watermark, Value, World } from '../types.ts';

/** A child starts no further goal of a batch after this long, so that other askers get their turn. */
export const BATCH_SLICE_MS = 100;

export const timedOut = (deadlineMs: number) =>
  new GovernorError(
    'PROLOG_TIMEOUT',
    `The query was stopped after ${deadlineMs} ms. Look for recursion that never ends, or put the most selective goal first.`,
  );

/** The changes to a fact feed that a child has not received yet. */
export interface FeedUpdate {
  /** Present when the update replaces the child's whole copy. */
  predicates?: readonly string[];
  removedAt: number;
  removed: string[];
  /** Each replaces any fact with the same key. */
  added: (Fact & { key: string; stamp: number })[];
}

export type SentSource =
  | { world: World }
  | { factFeed: number; update: FeedUpdate | null }
  | { rules: string }
  | { facts: readonly Fact[] };

export interface Request {
  asker: string;
  sources: SentSource[];
  closedFeeds: number[];
  goals: readonly Goal[];
  /** Leaves out an answer that repeats an earlier one. */
  distinct: boolean;
  since?: Watermark;
  now: number;
  limit: number;
  support: boolean;
  undefinedFails: boolean;
  deadlineMs: number;
}

/** Answers as a table, which is half the JSON. A null is an unbound variable. */
export interface AnswerTable {
  names: string[];
  rows: number;
  /** The cells of all rows, in row order. */
  cells: (Value | null)[];
  /** The supporting facts of each row, if they were requested. */
  support: Required<Answer>['support'][];
  truncated: boolean;
  complete: boolean;
}

/** Null if no new fact gives the goal an answer. */
export type Result = AnswerTable | { error: Failure } | null;

export function checkedOf(result: Result): Checked {
  if (!result) return { answers: [], truncated: false, complete: false };
  if ('error' in result) return result;
  const { names, rows, cells, support, truncated, complete } = result;
  const answers = Array.from({ length: rows }, (_, index) => {
    const bindings: Answer['bindings'] = {};
    names.forEach((name, column) => {
      const value = cells[index * names.length + column] ?? null;
      if (value !== null) bindings[name] = value;
    });
    return support[index] ? { bindings, support: support[index] } : { bindings };
  });
  return { answers, truncated, complete };
}

export type Message =
  /** The time from 'loading' to 'running' does not count against the deadline. */
  | { kind: 'loading' | 'running' }
  /** Results for the first goals of the request: at least one, but not always all. */
  | { kind: 'done'; stored: number; results: Result[] };

export interface ChildSettings {
  parentPid: number;
  factsPath: string;
  reserved: readonly string[];
}
