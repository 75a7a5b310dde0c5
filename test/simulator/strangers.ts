// What others do to the wallet on the chain. Only a thief, who has the key, can take from it.
import type { Chain } from './chain.ts';
import type { Fault } from './events.ts';
import type { Model } from './model.ts';
import type { World } from './world.ts';

const STOLEN = 700;

export function meddle(world: World, chain: Chain, model: Model): void {
  const several = (transaction: object) => {
    for (let left = world.between(1, 12); left > 0; left--) chain.includeStranger(transaction);
  };
  function steal(): void {
    const before = chain.spent();
    chain.includeStranger({ gain: -STOLEN });
    if (chain.spent() > before) model.stolen();
  }
  function deposit(gain: number): void {
    chain.includeStranger({ gain });
    model.deposited();
  }

  const acts = {
    'chain: a stranger sends dust': () => several({ gain: 1 }),
    'chain: a stranger makes a deposit': () => deposit(5_000),
    'chain: a stranger writes long memos': () => several({ memo: 'm'.repeat(930) }),
    'chain: a stranger hands over an account, and closes it': () => several({ closesAccount: true }),
    'chain: a thief has the key': steal,
    'chain: a deposit masks a theft': () => {
      deposit(world.pick([STOLEN, 2 * STOLEN]));
      steal();
    },
  } satisfies Partial<Record<Fault, () => void>>;
  for (const fault of Object.keys(acts) as (keyof typeof acts)[]) if (world.strikes(fault)) acts[fault]();
}
