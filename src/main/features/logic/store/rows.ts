// Converts between entries and table rows.
import { hash } from 'node:crypto';
import { invalid } from '../../../../shared/errors.ts';
import { admitProgram, headProblem } from '../language/admit.ts';
import { termProblem, isValue, mapVariables, variablesOf } from '../language/terms.ts';
import { assertExactDecimals } from '../language/tokens.ts';
import { factText } from '../language/write.ts';
import type { Entry, Fact, Value, World, Write } from '../types.ts';

const MAX_ENTRY_CHARACTERS = 16_384;
const MAX_WRITE_ENTRIES = 50_000;

export interface Draft extends Pick<Entry, 'kind' | 'predicate' | 'tag'> {
  /** Null for a recorded fact, which is named by its number and so is never a duplicate. */
  handle: string | null;
  subject: string | null;
  body: string;
}

export interface Row extends Draft, Pick<Entry, 'seq' | 'status' | 'created_at'> {
  handle: string;
}

export const worldKey = ({ owner, namespace }: World) => JSON.stringify([owner, namespace]);
export const nameOf = (predicate: string) => predicate.slice(0, predicate.lastIndexOf('/'));
export const argumentsOf = (body: string) => JSON.parse(body) as Value[];

/** A rule has no `args`. */
export const factOf = ({ kind, predicate, body }: Row): Fact => ({
  name: nameOf(predicate),
  args: kind === 'fact' ? argumentsOf(body) : [],
});

export function entryOf({ owner, namespace }: World, row: Row): Entry {
  const { seq, handle, kind, predicate, body, tag, status, created_at } = row;
  const fact = factOf(row);
  const text = kind === 'fact' ? `${factText(fact)}.` : body;
  return { seq, handle, owner, namespace, kind, predicate, ...fact, text, tag, status, created_at };
}

function withinSize(body: string, predicate: string): string {
  if (body.length <= MAX_ENTRY_CHARACTERS) return body;
  throw invalid(
    `One ${predicate} is longer than ${MAX_ENTRY_CHARACTERS} characters. Store it in smaller parts.`,
  );
}

export function factDraft({ name, args }: Fact, reserved: ReadonlySet<string> = new Set()): Draft {
  const problem = headProblem({ functor: name, args }, reserved) ?? termProblem(args);
  if (problem) throw invalid(`A fact cannot be stored. ${problem}`);
  const predicate = `${name}/${args.length}`;
  const body = withinSize(JSON.stringify(args, ['functor', 'args']), predicate);
  const subject = typeof args[0] === 'string' ? args[0] : null;
  return { handle: null, kind: 'fact', predicate, subject, body, tag: null };
}

/** Checks everything that a write would add. */
export function draftsOf(world: World, write: Write, reserved: ReadonlySet<string>): Draft[] {
  const drafts: Draft[] = [];

  function add(draft: Draft, identity: unknown, tag = write.tag ?? null): void {
    const digest = hash('sha256', JSON.stringify([world.owner, world.namespace, draft.predicate, identity]));
    const handle = `${draft.kind.charAt(0)}_${digest.slice(0, 24)}`;
    if (drafts.push({ ...draft, handle, tag }) <= MAX_WRITE_ENTRIES) return;
    throw invalid(`One write takes at most ${MAX_WRITE_ENTRIES} facts and rules. Send them in parts.`);
  }
  function addFact(fact: Fact, tag?: string | null): void {
    const draft = factDraft(fact, reserved);
    add(draft, draft.body, tag);
  }

  for (const fact of write.facts ?? []) addFact(fact, fact.tag);
  // Facts are tried before rules, so a clause that follows a rule stays one, and keeps its place.
  const ruled = new Set<string>();
  for (const { text, tag } of write.rules ?? []) {
    for (const { head, body, predicate, text: source } of admitProgram(text, reserved)) {
      if (body === 'true' && !ruled.has(predicate) && isValue(head)) {
        assertExactDecimals(source);
        addFact({ name: head.functor, args: head.args }, tag);
        continue;
      }
      ruled.add(predicate);
      const places = new Map([...variablesOf([head, body])].map((name, place) => [name, place]));
      const identity = mapVariables([head, body], (name) => ({ variable: String(places.get(name)) }));
      const rule = withinSize(source, predicate);
      add({ handle: null, kind: 'rule', predicate, subject: null, body: rule, tag: null }, identity, tag);
    }
  }
  return drafts;
}
