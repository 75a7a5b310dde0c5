// The product's own RPC clients, schemes, outflow watch and rail, over the simulated nodes.
import type { Keyring } from '../../src/main/core/custody/keyring.ts';
import type { Rail } from '../../src/main/core/gate/rail.ts';
import type { Ledger } from '../../src/main/core/ledger/ledger.ts';
import { createOutflowWatch } from '../../src/main/features/wallets/outflow-watch.ts';
import { createWalletMethods } from '../../src/main/features/wallets/wallet-methods.ts';
import { createBuyer as exactOnBase } from '../../src/main/payments/evm/exact/buyer.ts';
import { nodeOver as baseNodeOver } from '../../src/main/payments/evm/node.ts';
import { createRpc as createBaseRpc } from '../../src/main/payments/evm/rpc.ts';
import { createBuyer as uptoOnBase } from '../../src/main/payments/evm/upto/buyer.ts';
import { methodsOn } from '../../src/main/payments/families.ts';
import { createBuyer as exactOnSolana } from '../../src/main/payments/solana/exact/buyer.ts';
import { nodeOver as solanaNodeOver } from '../../src/main/payments/solana/node.ts';
import { createRpc as createSolanaRpc } from '../../src/main/payments/solana/rpc.ts';
import { createX402Rail } from '../../src/main/payments/x402/rail.ts';
import type { SellerClient } from '../../src/main/payments/x402/seller-client.ts';
import type { HttpReply } from '../../src/main/platform/http/client.ts';
import { chainOn } from '../../src/shared/networks.ts';
import { BASE_ID } from './base/node.ts';
import type { ChainName } from './chain.ts';
import { KEYS } from './keys.ts';
import type { Plant } from './plants.ts';
import { IDENTITIES } from './solana/node.ts';
import type { World } from './world.ts';

const TURNED_OFF = { code: 'PAYMENT_SETUP_REQUIRED', reason: 'The chain is off.' } as const;

type Post = (chain: ChainName, body: string) => Promise<HttpReply>;

export function openWallets(world: World, ledger: Ledger, plant: Plant, post: Post) {
  const { time, network } = world;
  const solanaRpc = createSolanaRpc((body) => post('solana', body), time);
  const baseRpc = createBaseRpc((body) => post('base', body), time);
  const known = (chain: ChainName, localId: string) => ({
    ...chainOn(network, chain),
    ...(network === 'local' && { localId }),
  });
  const solanaNode = (rpc = solanaRpc) => solanaNodeOver(rpc, known('solana', IDENTITIES.own), time);
  const baseNode = baseNodeOver(baseRpc, known('base', BASE_ID), time);
  const connect = (chain: ChainName, node: any) => ({ network, chain, node, wallet: KEYS[chain].address });
  const connections = {
    solana: connect('solana', solanaNode(plant.watchedNode?.(solanaRpc))),
    base: connect('base', baseNode),
  };
  const outflows = createOutflowWatch(ledger, () => {}, time);

  /** A scheme loads its buyer with an import, which takes real time. */
  const buyers = {
    'solana exact': async () => exactOnSolana(solanaNode(), KEYS.solana.address, world.random),
    'base exact': async () => exactOnBase(baseNode, KEYS.base.address),
    'base upto': async () => uptoOnBase(baseNode, KEYS.base.address),
  };

  function railTo(sellers: SellerClient, keyring: Keyring): Rail {
    const chains: any = {
      open: async ({ chain }) => connections[chain],
      signerOn: (on) => network === 'local' || keyring.keyFor(on),
    };
    const walletMethod = createWalletMethods(chains, outflows, time.now);
    const methods = methodsOn(network).map(({ chain, family, scheme }) => {
      const isOn = world.chains.some((name) => name === chain.name);
      return walletMethod(
        { chain, family, scheme: { ...scheme, buyer: buyers[`${chain.name} ${scheme.name}`] } },
        { payer: KEYS[chain.name].address, refusal: isOn ? null : TURNED_OFF },
      );
    });
    const rail = createX402Rail(methods, { sellers });
    return {
      ...rail,
      async prepare(order) {
        const waits = world.chains.length > 1 ? await ledger.restoreWaits(network) : [];
        await Promise.allSettled(waits.map(({ chain }) => outflows.check(connections[chain])));
        return rail.prepare(order);
      },
    };
  }

  return {
    baseRpc,
    railTo,
    check: (chain: ChainName) => outflows.check(connections[chain]),
    tend: (chain: ChainName) => outflows.tend(connections[chain]),
  };
}
