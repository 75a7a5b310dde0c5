// Which namespace a call names, and whether its caller may read or change it.
import { setImmediate } from 'node:timers/promises';
import { z } from 'zod';
import { GovernorError } from '../../../../shared/errors.ts';
import { identifier } from '../../../../shared/fields.ts';
import type { Ledger } from '../../../ledger/ledger.ts';
import { agentNamed } from '../../../ledger/rules/agents.ts';
import { passphraseRequired, sealKeyOf } from '../../../ledger/rules/authority.ts';
import type { BooksView } from '../../../ledger/rules/books.ts';
import { changeGuardFacts } from '../../../ledger/rules/guards.ts';
import type { BulkWork } from '../../../plumbing/operations/bulk-work.ts';
import { type AuthorizedCall, operationNeeding } from '../../../plumbing/operations/operation.ts';
import { OPERATOR_AGENT } from '../../../spending/sessions/ownership.ts';
import { journalled, journalledAdditions } from '../../guards/guard-facts.ts';
import { GUARD_NAMESPACE } from '../../guards/vocabulary.ts';
import type { LedgerFacts } from '../ledger/ledger-facts.ts';
import type { Logic } from '../logic.ts';
import {
  type Entry,
  EVERY_AGENT,
  type Filter,
  OPERATOR,
  type World,
  type Write,
  type Written,
} from '../types.ts';
import type { Translator } from './translator.ts';
import type { TriggerHook } from './trigger-hook.ts';

export interface ToolNeeds {
  ledger: Ledger;
  logic: Logic;
  bulk: BulkWork;
  ledgerFacts: LedgerFacts;
  translator: Translator;
  triggerHook: TriggerHook;
  /** The predicates that Governor alone states. */
  reserved: readonly string[];
}

export const operation = operationNeeding<ToolNeeds>();

export const worldFields = {
  namespace: z
    .string()
    .regex(
      /^[A-Za-z0-9][\w.:/-]{0,63}$/,
      'must be 1 to 64 letters, digits or "_.:/-", starting with a letter or digit',
    )
    .default('default')
    .describe('Facts and rules in one namespace know nothing of another'),
  agent_id: identifier
    .optional()
    .describe(
      'Whose namespace, if it is not your own: one that was shared with you, or for the operator any agent',
    ),
};
type Named = z.output<z.ZodObject<typeof worldFields>>;

export const ownerName = (owner: string) => (owner === OPERATOR ? OPERATOR_AGENT : owner);
/** The operator's tasks and triggers run as a built-in agent. It has the operator's facts, and none of their powers. */
export const ownerNamed = (name: string) => (name === OPERATOR_AGENT ? OPERATOR : name);

/** Null for the operator. */
export const agentCalling = ({ caller }: AuthorizedCall) => (caller.role === 'agent' ? caller.agentId : null);
export const ownerOf = (call: AuthorizedCall) => ownerNamed(agentCalling(call) ?? OPERATOR_AGENT);

/** Whose guards and ledger facts go with a namespace: an agent's are always its own. Null is the operator. */
export const agentBehind = (call: AuthorizedCall, { owner }: World) =>
  agentCalling(call) ?? (owner === OPERATOR ? null : owner);

/** False for a reader of a shared namespace, who sees its facts and rules and nothing else of its owner's. */
export const isInsider = (call: AuthorizedCall, { owner }: World) =>
  agentCalling(call) === null || ownerOf(call) === owner;

/** An agent's facts set off its triggers and loosen its guards, so the operator changes them with the passphrase. */
export function assertMayActFor(books: BooksView, call: AuthorizedCall, agentId: string): void {
  if (agentCalling(call) === agentId) return;
  if (agentCalling(call) !== null) {
    throw new GovernorError('FORBIDDEN', 'An agent changes only what is its own. Leave out agent_id.');
  }
  agentNamed(books, agentId);
  if (!call.seal && sealKeyOf(books) !== undefined) throw passphraseRequired();
}

function worldNamed(call: AuthorizedCall, { namespace, agent_id }: Named): World {
  return { owner: agent_id === undefined ? ownerOf(call) : ownerNamed(agent_id), namespace };
}

export async function worldToRead(
  { ledger, logic }: ToolNeeds,
  call: AuthorizedCall,
  named: Named,
): Promise<World> {
  const [world, reader] = [worldNamed(call, named), ownerOf(call)];
  if (reader === world.owner) return world;
  if (agentCalling(call) === null) await ledger.read((books) => agentNamed(books, world.owner));
  else if (!logic.readersOf(world).some((one) => one === reader || one === EVERY_AGENT)) {
    throw new GovernorError(
      'UNKNOWN_NAMESPACE',
      `"${named.agent_id}" shares no namespace "${world.namespace}" with you. logic_worlds lists those that you can read.`,
    );
  }
  return world;
}

export async function worldToChange(
  { ledger }: ToolNeeds,
  call: AuthorizedCall,
  named: Named,
): Promise<World> {
  const world = worldNamed(call, named);
  if (world.owner !== ownerOf(call)) await ledger.read((books) => assertMayActFor(books, call, world.owner));
  return world;
}

const isVouchedFor = ({ owner, namespace }: World) => owner === OPERATOR && namespace === GUARD_NAMESPACE;

/** Every tool writes through here, because what the operator's guards read must reach the ledger first. */
export async function change(
  needs: ToolNeeds,
  call: AuthorizedCall,
  world: World,
  write: Write,
): Promise<Written> {
  const { ledger, logic, reserved } = needs;
  if (isVouchedFor(world)) {
    if (agentCalling(call) !== null) {
      throw new GovernorError(
        'FORBIDDEN',
        "Nothing that runs unattended changes the facts of the operator's guards.",
      );
    }
    const held = new Set(
      (await entriesOf(logic, world, { status: 'quarantined' }, Infinity)).map(journalled),
    );
    const add = journalledAdditions(write, reserved).filter((fact) => !held.has(fact));
    const remove = write.remove
      ? (await entriesOf(logic, world, write.remove, Infinity)).map(journalled)
      : [];
    await ledger.commit((books) => changeGuardFacts(books, { add, remove }), call.seal);
  }
  return logic.write(world, write);
}

/** Comes before holding or releasing facts, because the operator's guards read the ledger's copy. */
export async function tellGuardsOfStatus(
  { ledger, logic }: Pick<ToolNeeds, 'ledger' | 'logic'>,
  call: AuthorizedCall,
  world: World,
  handles: string[],
  status: Entry['status'],
): Promise<void> {
  if (!isVouchedFor(world)) return;
  const facts = logic.list(world, { handles }, { limit: handles.length }).map(journalled);
  const moved = status === 'active' ? { add: facts, remove: [] } : { add: [], remove: facts };
  await ledger.commit((books) => changeGuardFacts(books, moved), call.seal);
}

const PAGE = 2000;

/** The newest `most`, oldest first. Other work goes on between pages. */
export async function entriesOf(logic: Logic, world: World, filter: Filter, most: number): Promise<Entry[]> {
  const entries: Entry[] = [];
  while (entries.length < most) {
    const limit = Math.min(PAGE, most - entries.length);
    const page = logic.list(world, filter, { before: entries.at(-1)?.seq, limit });
    entries.push(...page);
    if (page.length < limit) break;
    await setImmediate();
  }
  return entries.toReversed();
}
