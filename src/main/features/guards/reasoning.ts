// Builds the fact store, the ledger's facts and the guards. None opens a file or starts a process until it is used.
import type { Ledger } from '../../core/ledger/ledger.ts';
import { createGuards, type GuardParts } from './guards.ts';
import { GUARD_READS } from './vocabulary.ts';
import { createLedgerFacts } from '../logic/ledger/ledger-facts.ts';
import { createLogic, type LogicOptions } from '../logic/logic.ts';

export function createReasoning(
  parts: LogicOptions & { ledger: Ledger } & Pick<GuardParts, 'trusted' | 'shares'>,
) {
  const reserved = [...GUARD_READS.keys(), ...(parts.reserved ?? [])];
  const accountOf = async (owner: string) => (await parts.ledger.findAgent(owner))?.root ?? owner;
  const logic = createLogic({ ...parts, reserved, accountOf });
  const ledgerFacts = createLedgerFacts(parts.ledger, logic);
  return { logic, ledgerFacts, reserved, underGuards: createGuards({ ...parts, logic, ledgerFacts }) };
}
