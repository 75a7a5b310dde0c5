// What passes between the main process and a child.
import { GovernorError } from '../../../../shared/errors.ts';
import type { Checked, Fact, Goal, Setting, Source, Watermark } from '../types.ts';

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

/** A stored world's changes, oldest first. `number` is the `seq` of the entry that a removal took. */
export interface WorldChange {
  kind: 'clock' | 'fact' | 'removal' | 'last removal' | 'rules' | 'rule';
  seq: number;
  predicate: string;
  body: string;
  handle: string;
  number: number;
}

export interface WorldUpdate {
  key: string;
  /** It replaces the child's whole copy. */
  isAfresh: boolean;
  changes: WorldChange[];
}

export type SentSource =
  Exclude<Source, { factFeed: unknown }> | { factFeed: number; update: FeedUpdate | null };

export interface Request extends Required<Omit<Setting, 'sources'>> {
  sources: SentSource[];
  closedFeeds: number[];
  droppedWorlds: string[];
  goals: readonly Goal[];
  /** Leaves out an answer that repeats an earlier one. */
  distinct: boolean;
  since?: Watermark;
}

export type Message =
  /** The time from the start of a large request to 'running' does not count against the deadline. */
  | { kind: 'running' }
  /** Results for the first goals of the request: at least one, but not always all. */
  | { kind: 'done'; results: Checked[] };
