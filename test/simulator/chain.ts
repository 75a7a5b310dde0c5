// What the model and the other players need of a simulated chain. A message is the text of what the key signs.
import type { Payment } from '../../src/shared/commerce.ts';

export type ChainName = 'solana' | 'base';
/** `open` while it could still move money, and has not. */
export type Fate = 'paid' | 'open' | 'void';

export interface Terms {
  /** The most that it can take. */
  amount: number;
  payee: string;
  isMetered: boolean;
  /** Of the messages that share this, the chain executes only one. */
  identity: string;
  /** The last block that may include it. */
  lastHeight: number;
}

export interface Landing {
  receipt: string;
  amount: number;
}

export interface Chain {
  name: ChainName;
  messageOf(payment: Payment): string;
  read(message: string): Terms;
  fateOf: (message: string) => Fate;
  /** What a ledger must count for it now: all of it until that is final. */
  owedFor: (message: string) => number;
  /** All that the chain has ever shown it to take, with what a reorg has undone. */
  landingsOf: (message: string) => Landing[];
  /** Whether the chain shows Governor's own memo with it. */
  showsMemo: (message: string) => boolean;
  /** All that has left the wallet, paid or stolen. */
  spent(): number;
  /** The most that a ledger can count beyond that, from what the chain has shown. */
  overstated(): number;
  deposit(amount: number): void;
}

export type Chains = Record<ChainName, Chain>;
