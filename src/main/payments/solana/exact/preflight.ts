import { LRUCache } from 'lru-cache';
import { formatUsdc } from '../../../../shared/amount.ts';
import type { Quote } from '../../../../shared/commerce.ts';
import { messageOf } from '../../../../shared/errors.ts';
import type { Chain } from '../../../../shared/networks.ts';
import { notReady, sharedSnapshots, SNAPSHOT_LIFE_MS } from '../../preflight.ts';
import { readUsdcAccount, readUsdcAccounts } from '../balances.ts';
import type { Clock } from '../../../platform/timing/clock.ts';
import { readFromChain } from '../identity.ts';
import { readLifetime, type Lifetime } from '../lifetime.ts';
import type { Rpc } from '../rpc.ts';
import type { TokenAccount } from '../token-account.ts';

const PAYEES_PER_SNAPSHOT = 20;

/** The chain as it was a moment ago, shared by the purchases of that moment. */
interface Snapshot {
  /** The wallet, and then the payees that were read with it. */
  owners: string[];
  wallet: Promise<{ lifetime: ChainLifetime; accounts: (TokenAccount | null)[] }>;
  /** Those that came later. */
  payees: Map<string, Promise<TokenAccount | null>>;
}

interface ChainLifetime extends Lifetime {
  chainId: string;
}

/** Refuses a payment that could not succeed, before it is signed. */
export function createPreflight(rpc: Rpc, chain: Chain, payer: string, clock: Clock) {
  const snapshots = sharedSnapshots(clock, takeSnapshot, checkAgainst);
  let lastRead: { chainId: string; at: number } | null = null;
  /** Those paid lately, whose accounts come in the same call as the wallet's. */
  const recentPayees = new LRUCache<string, true>({ max: PAYEES_PER_SNAPSHOT });

  function takeSnapshot(): Snapshot {
    const owners = [payer, ...recentPayees.keys()];
    const justSeen = lastRead && Math.abs(clock.now() - lastRead.at) < 2 * SNAPSHOT_LIFE_MS ? lastRead : null;
    const read = () => Promise.all([readLifetime(rpc), readUsdcAccounts(rpc, chain, owners)]);
    const reading = readFromChain(rpc, chain, read, justSeen?.chainId);
    const wallet = reading.then(({ chainId, value: [lifetime, { accounts }] }) => {
      lastRead = { chainId, at: clock.now() };
      return { lifetime: { chainId, ...lifetime }, accounts };
    });
    return { owners, wallet, payees: new Map() };
  }

  function payeeIn(snapshot: Snapshot, payTo: string): Promise<TokenAccount | null> {
    const index = snapshot.owners.indexOf(payTo);
    if (index >= 0) return snapshot.wallet.then(({ accounts }) => accounts[index] ?? null);
    const payee = snapshot.payees.get(payTo) ?? readUsdcAccount(rpc, chain, payTo);
    snapshot.payees.set(payTo, payee);
    return payee;
  }

  async function checkAgainst(snapshot: Snapshot, payTo: string, owed: bigint): Promise<ChainLifetime> {
    const reading = Promise.all([snapshot.wallet, payeeIn(snapshot, payTo)]);
    const [{ lifetime, accounts }, theirs] = await reading.catch((cause: unknown) => {
      throw notReady(`${messageOf(cause)} Nothing was signed; try again once the node is right.`, cause);
    });
    const [ours] = accounts;

    if (!theirs) {
      throw notReady(
        `The seller ${payTo} has no USDC token account on ${chain.network}. It must create one to be paid.`,
      );
    }
    if (theirs.frozen)
      throw notReady(`The USDC account of the seller ${payTo} is frozen, so it cannot be paid.`);
    if (!ours)
      throw notReady(`The wallet has no USDC token account on ${chain.network}. Send USDC to ${payer}.`);
    if (ours.frozen)
      throw notReady("The wallet's USDC account is frozen by the issuer of USDC. Use another wallet.");
    if (ours.amount < owed) {
      throw notReady(
        `The wallet holds ${formatUsdc(ours.amount)} USDC, and this costs ${formatUsdc(owed)}. Send USDC to ${payer}.`,
      );
    }
    return lifetime;
  }

  return {
    /** Throws PAYMENT_SETUP_REQUIRED. */
    check(quote: Quote): Promise<ChainLifetime> {
      recentPayees.set(quote.payTo, true);
      return snapshots.check(quote);
    },
    forget: snapshots.forget,
  };
}
