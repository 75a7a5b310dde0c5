import type { Session } from '../ledger/records.ts';

export interface SignInAsk {
  /** With no query. */
  url: string;
  nonce: string;
  issuedAt: number;
  expiresAt: number;
}

/** Proves to one seller which wallet is asking. */
export interface SignIn {
  /** Of these chains, by CAIP-2 id, those to try in turn. */
  chainsAmong(chainIds: readonly string[], url: string): Promise<string[]>;
  /** Journals the sign-in, and gives its header. Throws if anything now forbids it. */
  prove(chainId: string, ask: SignInAsk): Promise<string>;
}

/** `serviceId` is null for a request that only a permit allows. */
export type SignInFor = (
  asker: Pick<Session, 'id' | 'agent_id' | 'network'>,
  serviceId: string | null,
) => SignIn;
