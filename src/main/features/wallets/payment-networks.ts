// One rail for each network, over the wallets of all its chains.
import { type Chain, type ChainNetwork, chainsOn, isPublic } from '../../../shared/networks.ts';
import type { OpenNetwork } from '../../core/gate/payment-network.ts';
import type { Rail } from '../../core/gate/rail.ts';
import type { NetworkSetup } from '../../core/ledger/records.ts';
import { setupRefusal } from '../../core/ledger/refusal.ts';
import { methodsOf } from '../../payments/families.ts';
import { createSandbox } from '../../payments/sandbox/sandbox.ts';
import type { CallTool } from '../../payments/x402/tool-call.ts';
import type { Chains } from './chains.ts';
import type { OutflowWatch } from './outflow-watch.ts';
import { asSetupProblem, createWalletMethods, type Wallet } from './wallet-methods.ts';

export function createPaymentNetworks(
  chains: Chains,
  outflows: OutflowWatch,
  now: () => number,
  callTool?: CallTool,
): OpenNetwork {
  const sandbox = createSandbox(now);
  const walletMethod = createWalletMethods(chains, outflows, now);
  const rails = new Map<ChainNetwork, { identity: string; rail: Promise<Rail> }>();

  function walletOn({ network, name: chain }: Chain, setups: NetworkSetup[]): Wallet {
    if (!isPublic(network)) return { payer: chains.signerOn({ network, chain }), refusal: null };
    const setup = setups.find((one) => one.chain === chain);
    const refusal = setup?.enabled && setup.wallet ? null : setupRefusal({ network, chain }, setups);
    return { payer: setup?.wallet ?? undefined, refusal };
  }

  async function railOn(network: ChainNetwork, setups: NetworkSetup[]): Promise<Rail> {
    const { createX402Rail } = await import('../../payments/x402/rail.ts');
    // A chain that is off is listed too, so that its holds end and its offers are refused by name.
    const methods = chainsOn(network).flatMap((chain) =>
      methodsOf(chain).map((method) => walletMethod(method, walletOn(chain, setups))),
    );
    const x402 = createX402Rail(methods, { callTool });

    let mayBeWaiting = isPublic(network);
    /** After a restore all chains wait for each other, and a single command has nothing else that would check them. */
    async function checkWaitingWallets(): Promise<void> {
      const waits = await chains.restoreWaitsOn(network);
      mayBeWaiting = waits.length > 0;
      if (setups.length > 1)
        await Promise.allSettled(waits.map(async (wait) => outflows.check(await chains.open(wait))));
    }
    return {
      ...x402,
      async prepare(order) {
        if (mayBeWaiting) await checkWaitingWallets();
        return x402.prepare(order);
      },
    };
  }

  return async (network) => {
    if (network === 'sandbox') return sandbox;
    const builtIn = await chains.builtInOn(network).catch(asSetupProblem);
    const setups = isPublic(network) ? await chains.setupsOn(network).catch(asSetupProblem) : [];
    const identity = setups.map(({ chain, enabled, wallet }) => [chain, enabled, wallet]).join();
    let current = rails.get(network);
    if (current?.identity !== identity) {
      const rail = railOn(network, setups);
      rails.set(network, (current = { identity, rail }));
      rail.catch(() => rails.delete(network));
    }
    return { rail: await current.rail.catch(asSetupProblem), builtIn };
  };
}
