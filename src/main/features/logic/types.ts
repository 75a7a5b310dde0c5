// What callers of the fact store and the engine hand in and get back.

/** The owner of the operator's worlds. No agent can have this name. */
export const OPERATOR = '@operator';
/** As a reader of a shared world: every agent. */
export const EVERY_AGENT = '*';

/** One owner's namespace. */
export interface World {
  owner: string;
  namespace: string;
}

/** Data with no variables. A string is an atom, a whole number an integer and an array a list. */
export type Value = string | number | Value[] | { functor: string; args: Value[] };

/** A goal or a part of one. `float` tells 2.0 from 2. */
export type Term = string | number | Term[] | Compound | { variable: string } | { float: number };
export interface Compound {
  functor: string;
  args: Term[];
}

/** `attribute(acme, tier, 2)` is `{ name: 'attribute', args: ['acme', 'tier', 2] }`. */
export interface Fact {
  name: string;
  args: Value[];
}

export type Status = 'active' | 'quarantined';

/** A stored fact, or one clause of a rule. */
export interface Entry extends World, Fact {
  /** Grows with each change in the store. An entry that is released gets a new one. */
  seq: number;
  handle: string;
  kind: 'fact' | 'rule';
  /** Name and arity: "attribute/3". */
  predicate: string;
  /** As Prolog. A rule keeps its author's spelling, and has no `args`. */
  text: string;
  tag: string | null;
  status: Status;
  created_at: number;
}

/** Every field that is given must match. */
export interface Filter {
  handles?: readonly string[];
  kind?: Entry['kind'];
  predicate?: string;
  /** The first argument of a fact, where that is text. */
  subject?: string;
  tag?: string;
  status?: Status;
  /** Text that the entry contains. This is the only field without an index. */
  containing?: string;
}

/** All of it happens or none. Removal comes first, so one write can replace a rule. */
export interface Write {
  remove?: Filter;
  facts?: readonly (Fact & { tag?: string | null })[];
  /** Prolog text of any number of clauses. A clause with neither body nor variables is stored as a fact. */
  rules?: readonly { text: string; tag?: string | null }[];
  /** For the facts and rules that have none of their own. */
  tag?: string | null;
  /** Of the entries that are new. Active, unless given. */
  status?: Status;
}

export interface Written {
  /** Facts and then clauses, in the order given. `isNew` is false for one that was there already. */
  entries: (Entry & { isNew: boolean })[];
  /** The handles of the removed entries. */
  removed: string[];
}

export interface WorldSummary extends World {
  facts: number;
  rules: number;
  quarantined: number;
  updated_at: number;
}

export interface PredicateChange extends World {
  predicate: string;
  kind: Entry['kind'];
  added: boolean;
  removed: boolean;
  /** The store's clock at the latest of these changes. */
  seq: number;
}

/**
 * Read-only facts that the caller keeps current in memory. In a query, they hide stored facts and rules of the same
 * predicates.
 */
export interface FactFeed {
  readonly id: number;
  /** Adds the fact, replacing any with this key. The key is its handle in an answer's `support`. */
  put(key: string, fact: Fact): void;
  remove(key: string): void;
  /** Frees its memory, here and in the children. */
  close(): void;
}

/** A query sees these and nothing else. */
export type Source =
  | { world: World }
  | { factFeed: FactFeed }
  /** Prolog text that is not in the store. Each text is compiled once. */
  | { rules: string }
  /** Facts for this call only. Like a feed, they hide stored facts and rules of the same predicates. */
  | { facts: readonly Fact[] };

/** Each pool has its own child process. */
export type Pool = 'queries' | 'triggers' | 'agent-guards' | `slow-guards-${number}` | 'operator-guards';

export interface Setting {
  pool: Pool;
  /** Who is asking. Each asker has a bounded queue, and the queues are served in turn. */
  asker: string;
  sources: readonly Source[];
  /** Every predicate that the goals can reach, if known. Recorded facts are committed first only if they may be read. */
  reads?: ReadonlySet<string>;
  /** What `now/1` gives. The store's clock, unless set. */
  now?: number;
  /** The most answers for each goal. The default is 50. */
  limit?: number;
  /** Adds the supporting facts to each answer, including those that were counted or summed. */
  support?: boolean;
  /** The time limit for each goal. The default is 800. */
  deadlineMs?: number;
}

export interface Goal {
  /** Prolog text, with or without its full stop, or a term that was built. Always pass data in a term, never in text. */
  goal: string | Compound;
}

export interface Answer {
  /**
   * Values by variable name, without unbound variables or names that start with "_". An unbound variable inside a value
   * is "_".
   */
  bindings: Record<string, Value>;
  /** At most 50, when asked for. */
  support?: (Fact & { handle: string | null })[];
}

export interface Answers {
  answers: Answer[];
  /** There were more than `limit`. */
  truncated: boolean;
}

/** The newest stored and supplied facts that a check saw. It is valid only within this process. */
export interface Watermark {
  stored: number;
  supplied: number;
}

export interface Failure {
  code: Uppercase<string>;
  message: string;
}

/** `complete` is false when answers that need no new fact may have been left out. */
export type Checked = (Answers & { complete: boolean }) | { error: Failure };
