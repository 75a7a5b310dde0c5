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
  /** Text within the entry. The only field that no index serves. */
  containing?: string;
  /** The first and last `seq`. */
  within?: [number, number];
}

/** All of it happens or none. Removal comes first, so one write can replace a rule. */
export interface Write {
  remove?: Filter;
  facts?: readonly (Fact & { tag?: string | null })[];
  /** Prolog text of any number of clauses. A clause with neither body nor variables is stored as a fact. */
  rules?: readonly { text: string; tag?: string | null }[];
  /** For the facts and rules that have none of their own. */
  tag?: string | null;
}

export interface Written {
  /** Facts and then clauses, in the order given. `isNew` is false for one that was there already. */
  entries: (Entry & { isNew: boolean })[];
  /** Handles. */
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
}

/** Read-only facts that the caller keeps current, in memory. Where a query sees one, only supplies answer its predicates. */
export interface FactFeed {
  readonly id: number;
  /** Adds the fact, in place of any that has this key. The key is its handle among supporting facts. */
  put(key: string, fact: Fact): void;
  remove(key: string): void;
  /** Frees its memory, here and in the children. */
  close(): void;
}

/** A query sees these and nothing else. */
export type Source =
  | { world: World }
  | { factFeed: FactFeed }
  /** Clauses that are kept elsewhere. Compiled once for each text. */
  | { rules: string }
  /** Facts for this call alone. Like a supply's, their predicates are answered by nothing stored. */
  | { facts: readonly Fact[] };

/** Each has a child process of its own. */
export type Pool = 'queries' | 'triggers' | 'agent-guards' | 'operator-guards';

export interface Setting {
  pool: Pool;
  /** Whose turn this uses. Askers take turns, and each has its own bounded queue. */
  asker: string;
  sources: readonly Source[];
  /** What `now/1` gives. The store's clock, unless set. */
  now?: number;
  /** Answers for each goal: 50, unless set. */
  limit?: number;
  /** Gives each answer the facts behind it, those that were counted or summed too. */
  support?: boolean;
  /** A predicate that nothing defines is an error, unless this makes it fail. */
  undefinedFails?: boolean;
  /** For each goal: 800, unless set. */
  deadlineMs?: number;
}

export interface Goal {
  /** Prolog text, with or without its full stop, or a term that was built. */
  goal: string | Compound;
  /** Values for variables of the goal. This is how data gets in: never by joining text. */
  bindings?: Record<string, Value>;
}

export interface Answer {
  /** By variable, leaving out those that are unbound or start with "_". One left unbound inside a value is "_". */
  bindings: Record<string, Value>;
  /** At most 50, when asked for. */
  support?: (Fact & { handle: string | null })[];
}

export interface Answers {
  answers: Answer[];
  /** There were more than `limit`. */
  truncated: boolean;
}

/** How far a check has seen. It means nothing to another process, or after a restart. */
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

export interface Position {
  /** Both start at 1. */
  line: number;
  column: number;
}
