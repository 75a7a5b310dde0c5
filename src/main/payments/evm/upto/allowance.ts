// A permit moves USDC only within the wallet's allowance for Permit2. A purchase that finds too little of it carries a
// grant of more, which is committed with its hold and signed with its payment. No grant is ever unlimited.
import { smallest } from '../../../../shared/amount.ts';
import { GovernorError, messageOf } from '../../../../shared/errors.ts';
import { oneAtATime } from '../../../../shared/one-at-a-time.ts';
import type { WalletKey } from '../../../core/chain/family.ts';
import { addressIn, hexOf } from '../keys.ts';
import type { EvmNode } from '../node.ts';
import { allowanceOf, approvalCall, deadlineOf, PERMIT2, type PermitOrder } from '../permit2.ts';
import { LANDING_WAITS_MS } from '../search.ts';
import { coinText, type FeeTerms, readFee, signTransaction } from '../transaction.ts';
import { struct, usdcMessage } from '../typed-data.ts';
import { readUsdc, usdcOf } from '../usdc.ts';

/** An approval costs a fee, so it covers this many purchases at their maximum, or the wallet's balance if that is less. */
const PURCHASES_PER_APPROVAL = 50n;
const READING_LIFE_MS = 6_000;

export const SPONSORING = 'eip2612GasSponsoring';

export type Grant =
  /** A transaction of the wallet's own. */
  | { by: 'approval'; amount: string; fee: FeeTerms }
  /** An EIP-2612 signature that the seller's facilitator submits. x402 wants it for exactly one purchase's maximum. */
  | { by: 'signature'; amount: string; nonce: string };

const hashApproval = struct(
  'Permit(address owner,address spender,uint256 value,uint256 nonce,uint256 deadline)',
);

export function createAllowance(node: EvmNode, wallet: string) {
  const { rpc, chain, clock } = node;
  const payer = addressIn(wallet);
  const serially = oneAtATime();
  /** The maximums of the purchases that are under way. */
  let promised = 0n;
  let spare = { amount: 0n, readAt: -Infinity };
  /** A grant replaces the allowance, so nothing else starts until it has landed or its purchase is over. */
  let pending: Grant | null = null;
  let change = Promise.withResolvers<void>();

  function announce(): void {
    change.resolve();
    change = Promise.withResolvers();
  }

  async function hasSpare(most: bigint): Promise<boolean> {
    // Purchases that overlap share a reading. Any other takes its own, in case of a revocation.
    if (promised === 0n || spare.amount < most || Math.abs(clock.now() - spare.readAt) > READING_LIFE_MS) {
      const counted = promised;
      spare = { amount: (await allowanceOf(node, payer)) - counted, readAt: clock.now() };
    }
    return spare.amount >= most;
  }

  /** If the wallet cannot pay the fee, gives the refusal instead. */
  async function approvalFor(most: bigint): Promise<Grant | GovernorError> {
    const [balance, coin, head] = await Promise.all([
      usdcOf(node, payer),
      rpc.getBalance(payer),
      rpc.getBlock('latest'),
    ]);
    const amount = promised + smallest(most * PURCHASES_PER_APPROVAL, balance > most ? balance : most);
    const { fee, most: cost } = await readFee(node, payer, approvalCall(chain, amount), head);
    return coin < cost ? noAllowance(cost, coin) : { by: 'approval', amount: String(amount), fee };
  }

  /** Waits until a purchase may go ahead, and gives the grant that it must carry, if any. */
  async function admit(most: bigint, isSponsored: boolean): Promise<Grant | null> {
    for (;;) {
      const changed = change.promise;
      if (!pending) {
        if (await hasSpare(most)) return null;
        const approval = await approvalFor(most);
        if (!(approval instanceof GovernorError)) return approval;
        // A purchase that has ended meanwhile may have left enough.
        if (changed !== change.promise) continue;
        if (promised === 0n && !isSponsored) throw approval;
        // Such signatures are numbered in sequence, so one purchase must end before the next is signed.
        if (promised === 0n) {
          const nonce = await readUsdc(node, { functionName: 'nonces', args: [payer] });
          return { by: 'signature', amount: String(most), nonce: String(nonce) };
        }
      }
      await changed;
    }
  }

  const noAllowance = (fee: bigint, held: bigint) =>
    new GovernorError(
      'PAYMENT_SETUP_REQUIRED',
      `This seller charges by use, for which the wallet must first allow Permit2 to move its USDC. That takes a fee of up to ${coinText(chain, fee)}, and it holds ${coinText(chain, held)}. Send a little ${chain.coin.symbol} on ${chain.title} to ${payer}.`,
    );

  return {
    /** Keeps `most` of the allowance for a purchase, until `leave` is called. */
    enter(most: bigint, isSponsored: boolean) {
      const askedAt = clock.now();
      return serially(async () => {
        const grant = (pending = await admit(most, isSponsored));
        promised += most;
        spare.amount = grant ? 0n : spare.amount - most;
        function leave(): void {
          promised -= most;
          if (pending === grant) pending = null;
          announce();
        }
        return { grant, leave, hasWaited: clock.now() - askedAt > READING_LIFE_MS };
      });
    },

    sign(grant: Grant, order: PermitOrder, key: WalletKey): Uint8Array {
      const amount = BigInt(grant.amount);
      if (grant.by === 'approval') return signTransaction(chain, approvalCall(chain, amount), grant.fee, key);
      return key.sign(
        usdcMessage(chain, hashApproval(payer, PERMIT2, amount, BigInt(grant.nonce), deadlineOf(order))),
      );
    },

    /** Puts a signed grant into effect, or gives the extension that has the facilitator do it. */
    async submit(
      grant: Grant,
      order: PermitOrder,
      signed: Uint8Array,
    ): Promise<Record<string, Record<string, unknown>>> {
      if (grant.by === 'signature') {
        const { amount, nonce } = grant;
        const terms = { from: payer, asset: chain.usdc, spender: PERMIT2, amount, nonce };
        return {
          [SPONSORING]: {
            ...terms,
            deadline: String(deadlineOf(order)),
            signature: hexOf(signed),
            version: '1',
          },
        };
      }
      const problem = await rpc
        .sendTransaction(hexOf(signed))
        .then(() => 'It is not in a block yet.', messageOf);
      for (const waitMs of [0, ...LANDING_WAITS_MS]) {
        if (waitMs > 0) await clock.sleep(waitMs);
        if ((await rpc.getTransactionCount(payer, 'latest')) <= grant.fee.nonce) continue;
        if (pending === grant) pending = null;
        announce();
        return {};
      }
      throw new GovernorError('RPC_UNAVAILABLE', `The allowance was not set. ${problem}`);
    },
  };
}
