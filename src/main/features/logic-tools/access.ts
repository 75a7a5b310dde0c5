// Which namespace a call names, and whether its caller may read or change it.
import { setImmediate } from 'node:timers/promises';
import { z } from 'zod';
import { GovernorError } from '../../../shared/errors.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import type { LongJobs } from '../../platform/operations/long-jobs.ts';
import { type AuthorizedCall, operationNeeding } from '../../platform/operations/operation.ts';
import { guardFactJson, guardFactsAdded, isOperatorGuardWorld } from '../guards/guard-facts.ts';
import type { Triggers } from '../automation/loop/triggers.ts';
import type { LedgerFacts } from '../logic/ledger/ledger-facts.ts';
import type { Logic } from '../logic/logic.ts';
import { assertMayActFor, ownerNamed, ownerOf, worldFields } from '../logic/owners.ts';
import {
  type Entry,
  EVERY_AGENT,
  type Filter,
  type World,
  type Write,
  type Written,
} from '../logic/types.ts';
import type { Translator } from './translator.ts';
import { agentCalling } from '../access/ownership.ts';

export interface ToolNeeds {
  ledger: Ledger;
  logic: Logic;
  longJobs: LongJobs;
  ledgerFacts: LedgerFacts;
  translator: Translator;
  triggerHook: Triggers;
  /** The predicates that Governor alone states. */
  reserved: readonly string[];
}

export const operation = operationNeeding<ToolNeeds>();

type Named = z.output<z.ZodObject<typeof worldFields>>;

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
  if (agentCalling(call) === null) await ledger.agent(world.owner);
  else if (!(await logic.readersOf(world)).some((one) => one === reader || one === EVERY_AGENT)) {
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
  if (world.owner !== ownerOf(call)) await assertMayActFor(ledger, call, world.owner);
  return world;
}

/**
 * Every tool writes through this function, because facts that the operator's guards read must reach the ledger first.
 */
export async function change(
  needs: ToolNeeds,
  call: AuthorizedCall,
  world: World,
  write: Write,
): Promise<Written> {
  const { ledger, logic, reserved } = needs;
  if (isOperatorGuardWorld(world)) {
    if (agentCalling(call) !== null) {
      throw new GovernorError(
        'FORBIDDEN',
        "Nothing that runs unattended changes the facts of the operator's guards.",
      );
    }
    const held = new Set(
      (await entriesOf(logic, world, { status: 'quarantined' }, Infinity)).map(guardFactJson),
    );
    const add = guardFactsAdded(write, reserved).filter((fact) => !held.has(fact));
    const remove = write.remove
      ? (await entriesOf(logic, world, write.remove, Infinity)).map(guardFactJson)
      : [];
    await ledger.changeGuardFacts({ add, remove }, call.seal);
  }
  return logic.write(world, write);
}

const PAGE = 2000;

/** Returns the newest `most` entries, oldest first. It yields to other work between pages. */
export async function entriesOf(logic: Logic, world: World, filter: Filter, most: number): Promise<Entry[]> {
  const entries: Entry[] = [];
  while (entries.length < most) {
    const limit = Math.min(PAGE, most - entries.length);
    const page = await logic.list(world, filter, { before: entries.at(-1)?.seq, limit });
    entries.push(...page);
    if (page.length < limit) break;
    await setImmediate();
  }
  return entries.toReversed();
}
