// The predicates that are derived from the ledger. Amounts are atomic USDC, and times are milliseconds since 1970.
import type { Value } from '../types.ts';

const DAY_MS = 86_400_000;

export interface LedgerPredicate {
  form: string;
  meaning: string;
  /** How long a fact is kept. Null keeps it for as long as the thing that it describes exists. */
  keptMs: number | null;
  /** The most facts kept for each agent on each network, so that no agent can push out another's. */
  most: number;
}

export const LEDGER_PREDICATES = {
  'purchase/7': {
    form: 'purchase(Id, Agent, Network, Service, Payee, Amount, Time)',
    meaning: 'A payment was authorised, and has been or may yet be paid',
    keptMs: 31 * DAY_MS,
    most: 50_000,
  },
  'purchase_chain/5': {
    form: 'purchase_chain(Id, Agent, Network, Chain, Time)',
    meaning: 'The chain of that purchase, if it has one',
    keptMs: 31 * DAY_MS,
    most: 50_000,
  },
  'payment/7': {
    form: 'payment(Id, Agent, Network, Service, Payee, Amount, Time)',
    meaning: 'It was paid',
    keptMs: 31 * DAY_MS,
    most: 50_000,
  },
  'failure/7': {
    form: 'failure(Id, Agent, Network, Service, Payee, Kind, Time)',
    meaning: 'An authorised payment went wrong. Kind is uncertain, undelivered or released',
    keptMs: 31 * DAY_MS,
    most: 50_000,
  },
  'refusal/7': {
    form: 'refusal(Id, Agent, Network, Service, Payee, Code, Time)',
    meaning: 'It was refused with nothing signed. Payee is none if no price was quoted',
    keptMs: DAY_MS,
    most: 5_000,
  },
  'hold/7': {
    form: 'hold(Id, Agent, Network, Service, Payee, Amount, Time)',
    meaning: 'Its funds are held now, for a payment or an approval',
    keptMs: null,
    most: Infinity,
  },
  'first_payment/4': {
    form: 'first_payment(Agent, Network, Payee, Time)',
    meaning: 'When the agent first paid this payee, however long ago',
    keptMs: null,
    most: Infinity,
  },
  'budget/7': {
    form: 'budget(Session, Agent, Network, Cap, Settled, Held, Available)',
    meaning: 'An open session as it stands',
    keptMs: null,
    most: 5_000,
  },
} satisfies Record<string, LedgerPredicate>;

export type LedgerName = keyof typeof LEDGER_PREDICATES;

export const isLedgerPredicate = (predicate: string): predicate is LedgerName =>
  Object.hasOwn(LEDGER_PREDICATES, predicate);

/** An amount too large for a safe integer becomes an atom, so arithmetic on it fails instead of rounding. */
export function exactAmount(amount: bigint): Value {
  return Number.isSafeInteger(Number(amount)) ? Number(amount) : amount.toString();
}
