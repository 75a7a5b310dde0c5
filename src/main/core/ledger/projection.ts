// How a feature follows the journal. The core stores a projection's state in the commit that changes it, and the
// audit, an upgrade and a restore replay it. So every function here must be pure.
import type { z } from 'zod';
import type { Change, ChangeKind } from './changes.ts';
import type { Subject } from './journal.ts';
import type { Purchase } from './records.ts';
import type { Refusal } from './refusal.ts';
import type { Time } from './rolling-window.ts';

/** The entries that a table of schemas describes. */
export type EntryOf<Schemas extends Record<string, z.ZodType>> = {
  [Kind in keyof Schemas]: { kind: Kind; data: z.output<Schemas[Kind]> };
}[keyof Schemas];

export interface EntryContext {
  seq: number;
  time: Time;
  /** The purchase that a core entry is about, as that entry leaves it. */
  purchase: Purchase | undefined;
}

/** An entry that takes away what a restore must not give back. */
export interface Tightening<Step> {
  change: Step;
  subject: Subject;
  /** For the operator. */
  sentence: string;
}

export interface Projection<State = unknown, Own = { kind: string; data: unknown }> {
  name: string;
  /** It has a state for each session, for each agent and the operator, or one in all. */
  scope: 'session' | 'agent' | 'global';
  /** Its own kinds of entry. */
  entries: Record<string, z.ZodType>;
  /** The core's kinds that it reads as well. */
  follows?: readonly ChangeKind[];
  /** A state is plain JSON, with no undefined field. */
  initial: State;
  /** Gives the same object if nothing changes. It may throw to refuse an entry of its own. */
  reduce(state: State, change: Own | Change, context: EntryContext): State;
  /** Whether an entry of its own counts only if it is sealed. */
  loosens?(state: State, change: Own): boolean;
  /** Damage to its state stops no change of the core's, and reads as `initial`. */
  isAdvisory?: boolean;
  /** An entry of its own that may follow any change to a session, in the same commit. */
  reaction?: {
    kind: string;
    dataFor(state: State, cause: { trigger: string; spendable: () => bigint }): object | null;
  };
  /** For a global projection: why this agent may not buy from this URL, if that is so. */
  refuse?(state: State, request: { agent_id: string; url: string }): Refusal | null;
  /** For a global projection: the entries after which `state` allows no more than `bound`. */
  tighten?(state: State, bound: State): Iterable<Tightening<Own>>;
}

/** An entry that a projection declares. */
export interface FeatureChange {
  projection: Projection;
  kind: string;
  data: unknown;
}

/** A projection's state, from those that a query gave. */
export function stateIn<State, Own>(
  { name }: Projection<State, Own>,
  states: Record<string, unknown>,
): State {
  // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- only the projection writes under its name
  return states[name] as State;
}
