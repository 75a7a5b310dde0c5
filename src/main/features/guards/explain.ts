// What an agent is told of a guard's finding.
import { GovernorError } from '../../../shared/errors.ts';
import { printable } from '../../../shared/quoted.ts';
import { factText } from '../logic/language/write.ts';
import { isLedgerPredicate } from '../logic/ledger/predicates.ts';
import type { Fact } from '../logic/types.ts';
import type { Finding } from './evaluator.ts';

const MOST_FACTS = 6;
const MOST_CHARACTERS = 300;

function titleOf(name: string, ownerId: string | null, agentId: string): string {
  if (ownerId === null) return `The operator's guard "${name}"`;
  return ownerId === agentId
    ? `The agent's own guard "${name}"`
    : `The guard "${name}" of agent "${ownerId}"`;
}

function isAnothers({ name, args }: Fact, agentId: string): boolean {
  return isLedgerPredicate(`${name}/${args.length}`) && args[name === 'first_payment' ? 0 : 1] !== agentId;
}

export function explainFinding(name: string, ownerId: string | null, finding: Finding, agentId: string) {
  const { verdict, reason, facts } = finding;
  const shown = facts
    .filter((fact) => !isAnothers(fact, agentId))
    .slice(0, MOST_FACTS)
    .map((fact) => printable(factText(fact), MOST_CHARACTERS));
  if (shown.length < facts.length) shown.push('others that are not shown');

  const action = verdict === 'deny' ? 'denies it' : 'asks for approval';
  const why = printable(reason.replace(/\.$/, ''), MOST_CHARACTERS);
  const behind = shown.length > 0 ? ` The facts behind that: ${shown.join('; ')}.` : '';
  return `${titleOf(name, ownerId, agentId)} ${action}: ${why}.${behind}`;
}

/** An error may quote any fact that the guard read, so only the guard's owner is shown more than the code. */
export function explainFailure(
  name: string,
  ownerId: string | null,
  error: unknown,
  agentId: string,
): string {
  const { code, message } = error instanceof GovernorError ? error : { code: 'INTERNAL_ERROR', message: '' };
  const next =
    ownerId === agentId
      ? `${printable(message, MOST_CHARACTERS)} Mend the guard, or remove it.`
      : ownerId === null
        ? "Try again later, or tell the operator: Governor's log has the cause."
        : 'Try again later, or tell that agent.';
  return `${titleOf(name, ownerId, agentId)} could not be checked (${code}), so the purchase is refused. ${next}`;
}
