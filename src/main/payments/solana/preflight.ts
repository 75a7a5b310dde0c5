import { LRUCache } from 'lru-cache';
import { formatUsdc } from '../../../shared/amount.ts';
import type { Quote } from '../../../shared/commerce.ts';
import { GovernorError, messageOf } from '../../../shared/errors.ts';
import type { ChainNetwork } from '../../../shared/networks.ts';
import { readUsdcAccount, readUsdcAccounts } from './balances.ts';
import type { Clock } from '../../platform/timing/clock.ts';
import { readFromChain } from './identity.ts';
import { readLifetime, type Lifetime } from './lifetime.ts';
import type { Rpc } from './rpc.ts';
import type { TokenAccount } from './token-account.ts';

/** Fifteen of a blockhash's 150 blocks. */
const VIEW_LIFE_MS = 6_000;
const PAYEES_PER_VIEW = 20;

/** The chain as it was a moment ago, shared by the purchases of that moment. */
interface View {
  takenAt: number;
  /** The wallet, and then the payees that were read with it. */
  owners: string[];
  wallet: Promise<{ clearance: Clearance; accounts: (TokenAccount | null)[] }>;
  /** Those that came later. */
  payees: Map<string, Promise<TokenAccount | null>>;
  /** What has been cleared against the wallet's balance since it was read. */
  cleared: bigint;
}

interface Clearance extends Lifetime {
  chainId: string;
}

/**
 * Refuses a payment that could not succeed, before it is signed. A stale view can at worst clear one that then
 * fails, and is released; a refusal always rests on a view taken after the purchase was asked for.
 */
export function createPreflight(rpc: Rpc, network: ChainNetwork, payer: string, clock: Clock) {
  let latest: View | null = null;
  let lastRead: { chainId: string; at: number } | null = null;
  /** Those paid lately, whose accounts come in the same call as the wallet's. */
  const regulars = new LRUCache<string, true>({ max: PAYEES_PER_VIEW });

  function takeView(): View {
    const owners = [payer, ...regulars.keys()];
    const justSeen = lastRead && Math.abs(clock.now() - lastRead.at) < 2 * VIEW_LIFE_MS ? lastRead : null;
    const read = () => Promise.all([readLifetime(rpc), readUsdcAccounts(rpc, network, owners)]);
    const reading = readFromChain(rpc, network, read, justSeen?.chainId);
    const wallet = reading.then(({ chainId, value: [lifetime, { accounts }] }) => {
      lastRead = { chainId, at: clock.now() };
      return { clearance: { chainId, ...lifetime }, accounts };
    });
    return { takenAt: clock.now(), owners, wallet, payees: new Map(), cleared: 0n };
  }

  function payeeIn(view: View, payTo: string): Promise<TokenAccount | null> {
    const index = view.owners.indexOf(payTo);
    if (index >= 0) return view.wallet.then(({ accounts }) => accounts[index] ?? null);
    const payee = view.payees.get(payTo) ?? readUsdcAccount(rpc, network, payTo);
    view.payees.set(payTo, payee);
    return payee;
  }

  /** `owed` is what the wallet must hold. */
  async function clearAgainst(view: View, payTo: string, owed: bigint): Promise<Clearance> {
    const reading = Promise.all([view.wallet, payeeIn(view, payTo)]);
    const [{ clearance, accounts }, theirs] = await reading.catch((cause: unknown) => {
      throw notReady(`${messageOf(cause)} Nothing was signed; try again once the node is right.`, cause);
    });
    const [ours] = accounts;

    if (!theirs) {
      throw notReady(
        `The seller ${payTo} has no USDC token account on ${network}. It must create one to be paid.`,
      );
    }
    if (theirs.frozen)
      throw notReady(`The USDC account of the seller ${payTo} is frozen, so it cannot be paid.`);
    if (!ours) throw notReady(`The wallet has no USDC token account on ${network}. Send USDC to ${payer}.`);
    if (ours.frozen)
      throw notReady("The wallet's USDC account is frozen by the issuer of USDC. Use another wallet.");
    if (ours.amount < owed) {
      throw notReady(
        `The wallet holds ${formatUsdc(ours.amount)} USDC, and this costs ${formatUsdc(owed)}. Send USDC to ${payer}.`,
      );
    }
    return clearance;
  }

  return {
    /** Throws PAYMENT_SETUP_REQUIRED. */
    async clear({ payTo, amount }: Quote): Promise<Clearance> {
      regulars.set(payTo, true);
      const shared = latest;
      if (shared && Math.abs(clock.now() - shared.takenAt) < VIEW_LIFE_MS) {
        shared.cleared += amount;
        const clearance = await clearAgainst(shared, payTo, shared.cleared).catch(() => null);
        if (clearance) return clearance;
      }
      // Purchases that a shared view fails together also share the next one.
      const fresh = latest && latest !== shared ? latest : takeView();
      latest = fresh;
      fresh.cleared += amount;
      return clearAgainst(fresh, payTo, amount);
    },

    /** For when a payment has not gone as expected, and the view may be why. */
    forget(): void {
      latest = null;
    },
  };
}

function notReady(message: string, cause?: unknown): GovernorError {
  return new GovernorError('PAYMENT_SETUP_REQUIRED', message, { cause });
}
