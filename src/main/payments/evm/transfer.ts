// A wallet's own transfers. USDC always leaves by an authorization, which expires and can land only once. The wallet
// submits that itself if it can pay the fee, and otherwise hands it to a facilitator.
import { encodeFunctionData, parseSignature, zeroAddress } from 'viem';
import type { Payment, Verdict } from '../../../shared/commerce.ts';
import { invalid, messageOf } from '../../../shared/errors.ts';
import type { Chain } from '../../../shared/networks.ts';
import { quoted } from '../../../shared/quoted.ts';
import type { ChainNode, Relay, SentTransfer, TransferPlan } from '../../core/chain/family.ts';
import { uncertain } from '../../core/chain/uncertain.ts';
import { digestOf } from '../../platform/digest.ts';
import type { Clock } from '../../platform/timing/clock.ts';
import { RpcError } from '../rpc/rpc-call.ts';
import { notReady, refusedRecipient, tooLittleUsdc } from '../preflight.ts';
import {
  authorizationMessage,
  authorizationPayload,
  confirmAuthorization,
  findUse,
  isNonceUsed,
  resolveAuthorizations,
  toAuthorization,
} from './authorization.ts';
import { addressIn, canonicalAddress, type Hex, hexOf } from './keys.ts';
import { nonceOf, signedOrder, windowEnd } from './payment.ts';
import { allowanceOf, approvalCall } from './permit2.ts';
import { bytes32, readTips } from './rpc.ts';
import { awaitLanding, judgeAll, NOT_GIVEN, LANDING_WAITS_MS } from './search.ts';
import {
  type Call,
  feeTerms,
  hashOf,
  judgeTransaction,
  lacksCoin,
  plainTransaction,
  readFee,
  signTransaction,
} from './transaction.ts';
import { isBlacklisted, type OnChain, readBalances, USDC_ABI } from './usdc.ts';

const WINDOW_SECONDS = 300;
/** Beyond a plain transfer's, which is all that can be estimated before signing: the signature and the nonce's slot. */
const AUTHORIZATION_GAS = 60_000n;

/** With no `fee`, a facilitator sends it. */
const usdcTransfer = signedOrder.extend({ fee: feeTerms.nullish() });

const isPlain = (transfer: Payment) => 'call' in transfer;

type Transfers = Pick<
  ChainNode,
  `${'find' | 'prepare' | 'sign' | 'send' | 'confirm'}Transfer` | 'resolveTransfers'
>;

export function createTransfers(on: OnChain & { clock: Clock }): Transfers {
  const { rpc, chain, clock } = on;
  const background = { rpc: rpc.background, chain };
  /** Not stored with the transfer, since a facilitator may need credentials. */
  const relays = new WeakMap<Payment, Relay>();

  async function prepareTransfer(from: string, plan: TransferPlan): Promise<Payment> {
    if (plan.kind === 'token-account')
      throw invalid(`A wallet on ${chain.title} needs no account for its USDC.`);
    const payer = addressIn(from);
    const [balances, { chainId, head, final }] = await Promise.all([
      readBalances(on, payer),
      readTips(rpc, chain),
    ]);
    const validBefore = windowEnd(head.timestamp, clock.now(), WINDOW_SECONDS);
    const common = { chainId, payer, fromBlock: final.number, validBefore };

    async function plain(call: Call, advice?: string): Promise<Payment> {
      const value = BigInt(call.value);
      // A node refuses to estimate for more than the wallet has.
      const { fee, most } = await readFee(
        on,
        payer,
        value > balances.native ? { ...call, value: '0' } : call,
        head,
      );
      if (balances.native < value + most)
        throw lacksCoin(chain, payer, value + most, balances.native, advice);
      const transaction = { id: digestOf(`${chainId} ${payer} ${plan.id}`), ...common, call, fee };
      return transaction;
    }
    if (plan.kind === 'revocation') {
      if ((await allowanceOf(on, payer)) === 0n) throw invalid('The wallet has no allowance to revoke.');
      return plain(approvalCall(chain, 0n));
    }

    if (plan.amount <= 0n) throw invalid('The amount to withdraw must be more than zero.');
    const payTo = recipient(chain, payer, plan.to);
    if (plan.kind !== 'usdc')
      return plain({ to: payTo, value: String(plan.amount), data: '0x' }, ', or send less');

    if (balances.frozen) throw notReady("The wallet's USDC is frozen by the issuer of USDC.");
    if (balances.usdc < plan.amount) throw tooLittleUsdc(balances.usdc, plan);
    if (await isBlacklisted(on, payTo))
      throw refusedRecipient(`The USDC of ${payTo} is frozen.`, plan, 'Give another address.');
    const data = encodeFunctionData({ abi: USDC_ABI, functionName: 'transfer', args: [payTo, plan.amount] });
    const alike = { to: addressIn(chain.usdc), value: '0', data };
    const { fee, most } = await readFee(on, payer, alike, head, AUTHORIZATION_GAS);
    const canPayFee = balances.native >= most;
    if (!canPayFee && !plan.relay)
      throw lacksCoin(chain, payer, most, balances.native, ', or set a facilitator, which pays the fee');
    const nonce = plan.reference === undefined ? nonceOf(plan.id) : bytes32.parse(plan.reference);
    const authorization = toAuthorization({ ...common, payTo, amount: String(plan.amount), nonce });
    const transfer = { ...authorization, fee: canPayFee ? fee : null };
    if (plan.relay) relays.set(transfer, plan.relay);
    return transfer;
  }

  async function sendThrough(transfer: Payment, signature: Uint8Array) {
    const relay = relays.get(transfer);
    if (!relay) return { id: '', problem: 'No facilitator is set to send it.' };
    const order = signedOrder.parse(transfer);
    const { amount, payTo } = order;
    const where = { scheme: 'exact', network: chain.caip2, asset: chain.usdc, extra: { ...chain.eip712 } };
    const accepted = { ...where, amount, payTo, maxTimeoutSeconds: WINDOW_SECONDS };
    const { success, transaction, errorReason } = await relay({
      x402Version: 2,
      paymentPayload: { x402Version: 2, accepted, payload: authorizationPayload(order, signature) },
      paymentRequirements: accepted,
    });
    return {
      id: transaction,
      problem: success ? null : `The facilitator refused it: ${quoted(errorReason ?? '')}.`,
    };
  }

  const resolvePlain = (at: OnChain, transfers: readonly Payment[]) =>
    judgeAll(at, plainTransaction, transfers, (sent, tips) => judgeTransaction(at, sent, tips));

  return {
    findTransfer: (key, transferId) => findSent(on, key.address, nonceOf(transferId), 0),
    prepareTransfer,

    signTransfer(transfer, key) {
      if (isPlain(transfer)) {
        const { call, fee } = plainTransaction.parse(transfer);
        return signTransaction(chain, call, fee, key);
      }
      const { fee, ...order } = usdcTransfer.parse(transfer);
      const signature = key.sign(authorizationMessage(chain, order));
      if (!fee) return signature;
      const { r, s, yParity } = parseSignature(hexOf(signature));
      const { payer, payTo, amount, validBefore, nonce } = order;
      const args = [
        payer,
        payTo,
        BigInt(amount),
        0n,
        BigInt(validBefore),
        nonce,
        27 + yParity,
        r,
        s,
      ] as const;
      const data = encodeFunctionData({ abi: USDC_ABI, functionName: 'transferWithAuthorization', args });
      return signTransaction(chain, { to: addressIn(chain.usdc), value: '0', data }, fee, key);
    },

    async sendTransfer(transfer, signed) {
      if (!('fee' in transfer && transfer.fee))
        return sendThrough(transfer, signed).catch((error: unknown) => ({
          id: '',
          problem: messageOf(error),
        }));
      return {
        id: hashOf(signed),
        problem: await rpc.sendTransaction(hexOf(signed)).then(() => null, messageOf),
      };
    },

    confirmTransfer(transfer, id) {
      if (!isPlain(transfer)) return confirmAuthorization(on, transfer, id, LANDING_WAITS_MS);
      const looks = {
        atClaim: async (): Promise<Verdict | null> =>
          (await rpc.getReceipt(bytes32.parse(id)))?.status === 1 ? { state: 'settled', receipt: id } : null,
        isUsed: async () => false,
        search: async () => (await resolvePlain(on, [transfer]))[0] ?? uncertain(NOT_GIVEN),
      };
      return awaitLanding(clock, looks, LANDING_WAITS_MS);
    },

    async resolveTransfers(transfers) {
      const verdicts = new Map<Payment, Verdict | undefined>();
      for (const [plain, group] of Map.groupBy(transfers, isPlain)) {
        const found = await (plain ? resolvePlain : resolveAuthorizations)(background, group);
        for (const [index, transfer] of group.entries()) verdicts.set(transfer, found[index]);
      }
      return transfers.map((transfer) => verdicts.get(transfer) ?? uncertain(NOT_GIVEN));
    },
  };
}

/** The transfer that a wallet has sent with this nonce since a block, from the chain alone. The nonce is its reference. */
export async function findSent(
  on: OnChain,
  wallet: string,
  nonce: Hex,
  fromBlock: number,
): Promise<SentTransfer> {
  const { chainId, head } = await readTips(on.rpc, on.chain);
  const sought = { chainId, payer: addressIn(wallet), nonce, fromBlock, validBefore: head.timestamp + 1 };
  if (!(await isNonceUsed(on, sought, head.number))) return { reference: nonce, earlier: null };

  // The search may pass blocks from before USDC was deployed. It only says where to look for the log.
  const isUsedAt = (block: number) =>
    isNonceUsed(on, sought, block).catch((error: unknown) =>
      error instanceof RpcError && error.refusal?.message === 'no contract' ? false : Promise.reject(error),
    );
  const debit = (await findUse(on, sought, head.number, isUsedAt))?.debit;
  if (!debit)
    throw new RpcError(
      'shows that this was sent before, but does not give the transaction, so none was sent',
    );
  const payment = toAuthorization({ ...sought, payTo: debit.payTo, amount: String(debit.amount) });
  return { reference: nonce, earlier: { payment, receipt: debit.transaction } };
}

/** Refuses an address that nobody could spend from. */
function recipient(chain: Chain, wallet: Hex, text: string): Hex {
  const advice = "Give the recipient's wallet address.";
  const to = canonicalAddress(text);
  if (to === null && canonicalAddress(text.toLowerCase()) !== null)
    throw invalid(
      `The capital letters in ${text} do not fit its checksum, so it has a typing mistake. Copy it again.`,
    );
  if (to === null) throw invalid(`${quoted(text)} is not an address on ${chain.title}. ${advice}`);
  if (to === wallet) throw invalid(`${to} is this wallet's own address. ${advice}`);
  if (to === chain.usdc) throw invalid(`${to} is the USDC contract. ${advice}`);
  if (to === zeroAddress) throw invalid(`${to} belongs to nobody. ${advice}`);
  return to;
}
