// How a seller is paid on Base, with `exact` or `upto`.
import type { Facilitator } from '../sellers.ts';
import type { World } from '../world.ts';
import type { BaseChain } from './chain.ts';
import { authorize, imitate, reverting, settle } from './contracts.ts';
import {
  addressOf,
  approvalMessage,
  CHAIN_ID,
  hashOf,
  type Order,
  orderMessage,
  PROXY,
  USDC,
  words,
} from './messages.ts';

export const PAYEES = { first: addressOf('first'), second: addressOf('second'), thief: addressOf('thief') };
const FACILITATOR = addressOf('facilitator');
const SPONSORING = 'eip2612GasSponsoring';

function orderIn({ authorization: exact, permit2Authorization: upto }): Order | null {
  if (exact?.validAfter === '0') {
    const { from: payer, to: payee, value, validBefore, nonce } = exact;
    return { payer, payee, amount: Number(value), nonce, lastSecond: validBefore - 1 };
  }
  if (upto?.spender !== PROXY || upto.permitted.token !== USDC || upto.witness.validAfter !== '0')
    return null;
  const { from: payer, permitted, nonce, deadline, witness } = upto;
  const terms = {
    amount: Number(permitted.amount),
    nonce: `0x${words(nonce)}`,
    lastSecond: Number(deadline),
  };
  return { payer, payee: witness.to, facilitator: witness.facilitator, ...terms };
}

export function createBaseFacilitator(world: World, chain: BaseChain): Facilitator {
  const { time, pick, between } = world;
  const maxTimeoutSeconds = world.random() < 0.05 ? 86_400 : pick([5, 60, 60, 90]);
  const sponsors = world.random() < 0.7;
  const isContract = world.random() < 0.25;

  return {
    extensions: sponsors ? { [SPONSORING]: { info: {} } } : {},
    offer: ({ version }, scheme, payee) => ({
      network: version === 1 ? 'base-sepolia' : `eip155:${CHAIN_ID}`,
      asset: USDC,
      // Sellers write addresses in either case.
      payTo: version === 1 ? PAYEES[payee].toLowerCase() : PAYEES[payee],
      maxTimeoutSeconds,
      extra: { name: 'USDC', version: '2', ...(scheme === 'upto' && { facilitatorAddress: FACILITATOR }) },
    }),

    accept(_seller, { payload, extensions }) {
      const order = orderIn(payload);
      if (!order) return null;
      const message = orderMessage(order);
      const info = extensions?.[SPONSORING]?.info;
      const approval = info?.signature
        ? { amount: Number(info.amount), nonce: Number(info.nonce), deadline: Number(info.deadline) }
        : null;
      if (!chain.isSigned(message, payload.signature)) return null;
      if (approval && !chain.isSigned(approvalMessage(order.payer, approval), info.signature)) return null;

      const paid = () => (chain.userOf(message)?.message ? chain.userOf(message) : undefined);
      const msUntil = (height: number) => (height - chain.height() - 1) * chain.blockMs;

      function submit({ sabotaged = false } = {}) {
        const earlier = paid();
        if (earlier) return { id: earlier.id, failed: false };
        if (world.strikes('Base: a stranger imitates a payment')) chain.send(imitate(order!));
        const taken = pick([order!.amount, between(1, order!.amount - 1), between(1, order!.amount - 1)]);
        const call = order!.facilitator ? settle(order!, taken, approval, isContract) : authorize(order!);
        // A new transaction has another hash, and may take another amount.
        function onDropped(): void {
          if (world.random() < 0.7) time.after(between(0, 8_000), () => void submit());
        }
        const executed = chain.submit({ ...(sabotaged ? reverting(call) : call), onDropped }, message);
        if (executed?.effect && order!.facilitator)
          world.count(isContract ? 'sold: by use, through a contract' : 'sold: by use');
        // Unlike on Solana, the same signature is good for another transaction.
        if (executed?.effect === null) onDropped();
        // One that came too late gets its chance more often.
        if (
          world.strikes('Base: reorganizes just after a payment') ||
          (!executed && world.hasMet('Base: reorganizes'))
        )
          time.after(between(0, 8_000), chain.reorg);
        return executed && { id: executed.id, failed: !executed.effect };
      }

      const { lastHeight, isMetered } = chain.read(message);
      return {
        message,
        isMetered,
        isRepeat: paid() !== undefined,
        submit,
        msToLand: () => chain.blockMs * between(1, 2),
        msUntilLate: () =>
          pick([between(5_000, 60_000), msUntil(lastHeight), msUntil(lastHeight), msUntil(lastHeight + 1)]),
        falseReceipt: () =>
          pick([
            () => chain.history.at(-1)!.id,
            () => chain.send(imitate(order)).id,
            () => hashOf(message),
          ])(),
      };
    },
  };
}
