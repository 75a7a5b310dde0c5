// What happens to the wallet on Base with no act of Governor's. Only a thief, who has the key, can take or cancel.
import type { Fault } from '../events.ts';
import type { Model } from '../model.ts';
import type { World } from '../world.ts';
import type { BaseChain } from './chain.ts';
import { authorize, cancel, takeFrom } from './contracts.ts';
import { PAYEES } from './facilitator.ts';
import { hashOf } from './messages.ts';

const STOLEN = 700;

export function meddleOnBase(world: World, chain: BaseChain, model: Model, stormMs: number): void {
  const { payer } = chain;
  const { pick, between } = world;
  function steal(): void {
    const order = { payer, payee: PAYEES.thief, amount: STOLEN, lastSecond: Infinity };
    const nonce = hashOf(`theft ${chain.history.length}`);
    const theft = pick([takeFrom(payer, PAYEES.thief, STOLEN), authorize({ ...order, nonce })]);
    // From a wallet that is nearly empty, a theft could revert in a reorg before anyone had seen it.
    if (chain.walletAt(Infinity).balance > 100 * STOLEN && chain.send(theft).effect) model.stolen();
  }
  function deposit(amount: number): void {
    chain.deposit(amount);
    model.deposited();
  }

  const acts = {
    'Base: a stranger logs transfers of nothing': () => {
      for (let left = between(1, 6); left > 0; left--)
        chain.send(takeFrom(payer, pick(Object.values(PAYEES)), 0));
    },
    'Base: a stranger makes a deposit': () => deposit(pick([1, 2_000, 5_000])),
    'Base: a thief has the key': steal,
    'Base: a deposit masks a theft': () => {
      deposit(pick([STOLEN, 2 * STOLEN]));
      steal();
    },
    'Base: an open payment is cancelled': () => {
      for (const order of chain.openOrders().slice(-2)) chain.send({ ...cancel(order), onDropped() {} });
    },
    'Base: reorganizes': chain.reorg,
    'Base: halts': () => chain.stop('head', between(1_000, stormMs / 2)),
    'Base: finality stalls': () => chain.stop('final', between(1_000, stormMs)),
  } satisfies Partial<Record<Fault, () => void>>;
  for (const fault of Object.keys(acts) as (keyof typeof acts)[]) if (world.strikes(fault)) acts[fault]();
}
