import type { WalletKey } from '../../core/chain/family.ts';
import { listenOnLoopback, type PortChoice } from '../../platform/http/listen.ts';
import { lockChain } from '../chain-lock.ts';
import { keyFromSeed, newSeed } from '../../core/custody/key.ts';
import { createProcessor } from './processor.ts';
import { createBlocks, FIRST_HEIGHT } from './blocks.ts';
import { addFunds, type Funds } from './funding.ts';
import { jsonRpcApp, method, methodIn } from '../json-rpc.ts';
import { FAUCET_METHOD, faucetParams } from '../faucet.ts';
import { keyParam } from './methods/node.ts';
import { loadVm, type Vm } from './vm.ts';
import { accountMethods } from './methods/accounts.ts';
import { clusterMethods } from './methods/cluster.ts';
import { historyMethods } from './methods/history.ts';
import { sendingMethods } from './methods/sending.ts';
import { type ChainStore, openChainStore } from './store.ts';

const SOL = 10n ** 9n;
const FAUCET_LAMPORTS = 1_000_000n * SOL;

interface LocalChainOptions {
  directory: string;
  port: PortChoice;
  /** Milliseconds since 1970. A clock that stands still makes no blocks. */
  now?: () => number;
}

export type LocalChain = Awaited<ReturnType<typeof startLocalChain>>;

/** Starts the Solana chain kept in `directory`, or a new one, and serves its JSON-RPC on loopback. */
export async function startLocalChain({ directory, port, now = Date.now }: LocalChainOptions) {
  const vm = await loadVm();
  await using opening = new AsyncDisposableStack();
  opening.use(lockChain(directory, 'chain.lock'));
  const store = openChainStore(directory);
  opening.defer(() => store.close());

  const identity = openIdentity(store, vm, now);
  const blocks = createBlocks(store, identity.address, now);
  const node = { identity, store, blocks, vm, processor: createProcessor(store, blocks, vm) };
  const fund = (address: string, funds: Funds) => store.atomically(() => addFunds(store, vm, address, funds));
  const dispatch = methodIn({
    ...clusterMethods(node),
    ...accountMethods(node),
    ...sendingMethods(node),
    ...historyMethods(node),
    [FAUCET_METHOD]: method(faucetParams(keyParam), ([address, usdc, withCoin]) => {
      fund(address, { usdc, lamports: withCoin ? SOL : 0n });
      return true;
    }),
  });
  const listener = await listenOnLoopback(jsonRpcApp(dispatch), port);
  opening.defer(() => listener.close());
  const opened = opening.move();

  return {
    url: listener.url,
    /** Tells this chain from every other that poses as Devnet. `getIdentity` gives it too. */
    chainId: identity.address,
    /** Adds play money to a wallet and opens its USDC account. Final at once. */
    fund,
    /** The same, unless this has funded the address before, in any run. */
    fundOnce: (address: string, funds: Funds) =>
      store.atomically(() => {
        if (store.markFunded(address)) addFunds(store, vm, address, funds);
      }),
    /** Makes empty blocks, at the same cost for any number. */
    skipBlocks: (count: number) => blocks.skip(count),
    close: () => opened.disposeAsync(),
  };
}

/** The identity is stored in the same commit as the chain, so a new chain never takes over an old identity. */
function openIdentity(store: ChainStore, vm: Vm, now: () => number): WalletKey {
  const kept = store.seed();
  if (kept) return keyFromSeed(kept);
  return store.atomically(() => {
    const seed = newSeed();
    const identity = keyFromSeed(seed);
    store.originate(seed, { height: FIRST_HEIGHT, beganMs: Math.floor(now()) });
    addFunds(store, vm, identity.address, { lamports: FAUCET_LAMPORTS });
    return identity;
  });
}
