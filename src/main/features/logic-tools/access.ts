// Which namespace a call names, and whether its caller may read or change it.
import { z } from 'zod';
import { GovernorError } from '../../../shared/errors.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import type { LongJobs } from '../../platform/operations/long-jobs.ts';
import { type AuthorizedCall, operationNeeding } from '../../platform/operations/operation.ts';
import { writeGuardFacts } from '../guards/guard-facts.ts';
import type { Triggers } from '../automation/loop/triggers.ts';
import type { LedgerFacts } from '../logic/ledger/ledger-facts.ts';
import type { Logic } from '../logic/logic.ts';
import { assertMayActFor, ownerNamed, ownerOf, worldFields } from '../logic/owners.ts';
import { EVERY_AGENT, type Filter, type World, type Write } from '../logic/types.ts';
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
export async function change(needs: ToolNeeds, call: AuthorizedCall, world: World, write: Write) {
  await writeGuardFacts(needs, call, world, write);
  return needs.logic.write(world, write);
}

/** Returns the newest `limit` entries, oldest first. */
export const entriesOf = async (logic: Logic, world: World, filter: Filter, limit: number) =>
  (await logic.list(world, filter, { limit })).toReversed();
