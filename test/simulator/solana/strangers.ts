// What happens to the wallet on Solana with no act of Governor's. Only a thief, who has the key, can take from it.
import type { SolanaChain } from './chain.ts';
import type { Fault } from '../events.ts';
import type { Model } from '../model.ts';
import type { World } from '../world.ts';

const STOLEN = 700;

export function meddleOnSolana(world: World, chain: SolanaChain, model: Model, stormMs: number): void {
  const several = (transaction: object) => {
    for (let left = world.between(1, 12); left > 0; left--) chain.includeStranger(transaction);
  };
  function steal(): void {
    const before = chain.spent();
    chain.includeStranger({ gain: -STOLEN });
    if (chain.spent() > before) model.stolen();
  }
  function deposit(gain: number): void {
    chain.deposit(gain);
    model.deposited();
  }

  const acts = {
    'Solana: a stranger sends dust': () => several({ gain: 1 }),
    'Solana: a stranger makes a deposit': () => deposit(5_000),
    'Solana: a stranger writes long memos': () => several({ memo: 'm'.repeat(930) }),
    'Solana: a stranger hands over an account, and closes it': () => several({ closesAccount: true }),
    'Solana: a thief has the key': steal,
    'Solana: a deposit masks a theft': () => {
      deposit(world.pick([STOLEN, 2 * STOLEN]));
      steal();
    },
    'Solana: halts': () => chain.haltFor(world.between(1_000, stormMs / 2)),
  } satisfies Partial<Record<Fault, () => void>>;
  for (const fault of Object.keys(acts) as (keyof typeof acts)[]) if (world.strikes(fault)) acts[fault]();
}
