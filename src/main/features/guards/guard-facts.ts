// The operator's facts that guards read live in the ledger. The fact store has a copy, for browsing and queries.
import { z } from 'zod';
import { GovernorError, invalid } from '../../../shared/errors.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import type { GuardSet } from '../../core/ledger/records.ts';
import type { AuthorizedCall } from '../../platform/operations/operation.ts';
import { agentCalling } from '../access/ownership.ts';
import { assertMaySteer } from '../access/steering.ts';
import { factText } from '../logic/language/write.ts';
import type { Logic } from '../logic/logic.ts';
import { groundFacts, prologValue } from '../logic/typed-facts.ts';
import { type Fact, type Filter, OPERATOR, type Status, type World, type Write } from '../logic/types.ts';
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
function guardFactsAdded({ facts = [], rules = [] }: Write, reserved: readonly string[]): string[] {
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

const isOperatorGuardWorld = ({ owner, namespace }: World) =>
  owner === OPERATOR && namespace === GUARD_NAMESPACE;

const storedAs = async (logic: Logic, world: World, filter: Filter) =>
  (await logic.list(world, filter, { limit: Infinity })).map(guardFactJson);

interface Needs {
  ledger: Ledger;
  logic: Logic;
  reserved: readonly string[];
}

/** Call this before any write to the fact store. */
export async function writeGuardFacts(
  { ledger, logic, reserved }: Needs,
  call: AuthorizedCall,
  world: World,
  write: Write,
) {
  if (!isOperatorGuardWorld(world)) return;
  if (agentCalling(call) !== null)
    throw new GovernorError(
      'FORBIDDEN',
      "Nothing that runs unattended changes the facts of the operator's guards.",
    );
  const given = guardFactsAdded(write, reserved);
  // The ledger does not change, but a fact in quarantine stays out of force when it is stated later.
  if (write.status === 'quarantined') await assertMaySteer(ledger, call);
  const quarantined = new Set(await storedAs(logic, world, { status: 'quarantined' }));
  const add = write.status === 'quarantined' ? [] : given.filter((fact) => !quarantined.has(fact));
  const remove = write.remove ? await storedAs(logic, world, write.remove) : [];
  await ledger.changeGuardFacts({ add, remove }, call.seal);
}

/** Call this before quarantining or releasing facts. */
export async function moveGuardFacts(
  { ledger, logic }: Needs,
  call: AuthorizedCall,
  world: World,
  handles: string[],
  to: Status,
) {
  if (!isOperatorGuardWorld(world)) return;
  const facts = await storedAs(logic, world, { handles });
  await ledger.changeGuardFacts(
    to === 'active' ? { add: facts, remove: [] } : { add: [], remove: facts },
    call.seal,
  );
}
