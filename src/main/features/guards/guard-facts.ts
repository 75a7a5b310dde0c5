// The operator's facts that guards read live in the ledger. The fact store has a copy, for browsing and queries.
import { z } from 'zod';
import { invalid } from '../../../shared/errors.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import type { GuardSet } from '../../core/ledger/records.ts';
import type { AuthorizedCall } from '../../platform/operations/operation.ts';
import { factText } from '../logic/language/write.ts';
import type { Logic } from '../logic/logic.ts';
import { groundFacts, prologValue } from '../logic/typed-facts.ts';
import { type Entry, type Fact, OPERATOR, type World, type Write } from '../logic/types.ts';
import { requireAddressesAsShown } from './addresses.ts';
import { needsQuotes, unquotedName } from './mistakes.ts';
import { GUARD_NAMESPACE, GUARD_READS, VERDICTS } from './vocabulary.ts';

const MOST_CHARACTERS = 1000;

const storedFact = z.object({ name: z.string(), args: z.array(prologValue) });

export const guardFactJson = ({ name, args }: Fact) => JSON.stringify({ name, args });

export function factsOf({ facts }: GuardSet): Fact[] {
  return facts.map((json) => storedFact.parse(JSON.parse(json)));
}

/**
 * The facts that a write adds, in the ledger's form. Throws for a rule, and for anything that the fact store would
 * refuse afterwards.
 */
export function guardFactsAdded({ facts = [], rules = [] }: Write, reserved: readonly string[]): string[] {
  const closed = [...reserved, ...GUARD_READS.keys(), ...VERDICTS];
  const texts = [...facts.map(factText), ...rules.map(({ text }) => text)];
  const onlyFacts =
    "The operator's namespace for guards holds facts only. Put a rule in the guard that uses it.";
  const ground = texts.flatMap((text) => groundFacts(text, closed, onlyFacts));
  const unquoted = ground.flatMap(({ args }) => args.map(unquotedName)).find(Boolean);
  if (unquoted) throw invalid(needsQuotes(unquoted));
  const added = ground.map(guardFactJson);
  added.forEach(requireAddressesAsShown);
  if (added.every(({ length }) => length <= MOST_CHARACTERS)) return added;
  throw invalid(`A fact for guards must be at most ${MOST_CHARACTERS} characters.`);
}

export const isOperatorGuardWorld = ({ owner, namespace }: World) =>
  owner === OPERATOR && namespace === GUARD_NAMESPACE;

/** Call this before quarantining or releasing facts, because the operator's guards read the ledger's copy. */
export async function syncGuardFactStatus(
  { ledger, logic }: { ledger: Ledger; logic: Logic },
  call: AuthorizedCall,
  world: World,
  handles: string[],
  status: Entry['status'],
): Promise<void> {
  if (!isOperatorGuardWorld(world)) return;
  const facts = (await logic.list(world, { handles }, { limit: handles.length })).map(guardFactJson);
  const moved = status === 'active' ? { add: facts, remove: [] } : { add: [], remove: facts };
  await ledger.changeGuardFacts(moved, call.seal);
}
