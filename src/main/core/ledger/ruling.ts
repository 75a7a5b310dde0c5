// Guards are evaluated outside the ledger, because a commit cannot wait for Prolog. A commit is given their ruling,
// and accepts it only if nothing that it depends on has changed since.
import type { Purchase } from './records.ts';
import type { Refusal } from './refusal.ts';

/** A purchase that every cap allows. */
export type Proposal = Pick<
  Purchase,
  'id' | 'agent_id' | 'session_id' | 'network' | 'chain' | 'service_id' | 'pay_to' | 'amount'
>;

export interface Ruling {
  /** The journal's last entry when the guards were read. */
  seq: number;
  /** For guards that read past purchases: how many had been admitted, in each account that they saw. */
  counted: [accountKey: string, admitted: number][];
  refusal: Refusal | null;
  /** Why the operator must approve it, if so. */
  approval: string | null;
}

/** Enough while there are no guards. */
export const NO_RULING: Ruling = { seq: 0, counted: [], refusal: null, approval: null };

/** The commit recorded nothing. Ask the guards, and try again. */
export class RulingNeeded extends Error {
  readonly proposal: Proposal;

  constructor(proposal: Proposal) {
    super('The guards have not ruled on this purchase.');
    this.proposal = proposal;
  }
}
