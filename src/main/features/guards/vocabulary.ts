// What a guard reads beside the ledger's facts, and what it may conclude.
import { exactAmount, LEDGER_PREDICATES } from '../logic/ledger/predicates.ts';
import type { Fact } from '../logic/types.ts';
import type { Proposal } from '../../core/ledger/ruling.ts';

/** An owner's facts in this namespace are the ones that their guards read. */
export const GUARD_NAMESPACE = 'guards';

export const DAYS = ['mon', 'tue', 'wed', 'thu', 'fri', 'sat', 'sun'] as const;

const PROPOSAL_PREDICATES = {
  'proposed/7': {
    form: 'proposed(Agent, Session, Network, Service, Payee, Amount, Time)',
    meaning: 'The purchase that is being judged',
  },
  'proposed_chain/1': {
    form: 'proposed_chain(Chain)',
    meaning: 'The chain that it would be paid on, such as solana or base, or none',
  },
  'local_time/3': {
    form: 'local_time(Day, Hour, Minute)',
    meaning: "That time in the guard's time zone. Day is mon to sun, and Hour 0 to 23",
  },
};

export const GUARD_READS = new Map<string, { form: string; meaning: string }>(
  Object.entries({ ...PROPOSAL_PREDICATES, ...LEDGER_PREDICATES }),
);

export const GUARD_DEFAULTS = { description: '', time_zone: 'UTC', look_back_minutes: null };

export const VERDICTS = ['deny/1', 'require_approval/1'];

/** A denial is looked for first, so it wins over a demand for approval. */
export const VERDICT_GOAL =
  'once((deny(Reason), Verdict = deny ; require_approval(Reason), Verdict = require_approval))';

export function proposedFact(proposal: Proposal, now: number): Fact {
  const { agent_id, session_id, network, service_id, pay_to, amount } = proposal;
  const args = [agent_id, session_id, network, service_id, pay_to ?? 'none', exactAmount(amount), now];
  return { name: 'proposed', args };
}

export const proposedChainFact = ({ chain }: Proposal): Fact => ({
  name: 'proposed_chain',
  args: [chain ?? 'none'],
});

export function localTimeFact(timeZone: string, now: number): Fact {
  const clock = { timeZone, weekday: 'short', hour: 'numeric', minute: 'numeric', hourCycle: 'h23' } as const;
  const parts = new Intl.DateTimeFormat('en-US', clock).formatToParts(now);
  const part = (name: string) => parts.find(({ type }) => type === name)?.value.toLowerCase() ?? '';
  return { name: 'local_time', args: [part('weekday'), Number(part('hour')), Number(part('minute'))] };
}
