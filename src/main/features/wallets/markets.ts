import { GovernorError } from '../../../shared/errors.ts';
import type { Market, OpenMarket } from '../../core/gate/market.ts';
import type { Rail } from '../../core/gate/rail.ts';
import { createSandbox } from '../../payments/sandbox/sandbox.ts';
import type { CallTool } from '../../payments/x402/tool-call.ts';
import type { Chain, Chains } from './chains.ts';
import { isNodeFailure, type OutflowWatch } from './outflow-watch.ts';

export function createMarkets(
  chains: Chains,
  outflows: OutflowWatch,
  now: () => number,
  callTool?: CallTool,
): OpenMarket {
  const sandbox = createSandbox(now);
  const markets = new WeakMap<Chain, Promise<Market>>();

  async function marketOn(chain: Chain): Promise<Market> {
    const { createX402Rail } = await import('../../payments/solana/x402-rail.ts');
    const x402 = createX402Rail({ network: chain.network, payer: chain.wallet, rpc: chain.rpc, callTool });
    const rail: Rail = {
      ...x402,
      prepare: (order) =>
        outflows
          .guard(chain, () => x402.prepare(order))
          .catch((error: unknown) => (isNodeFailure(error) ? asSetupProblem(error) : Promise.reject(error))),
    };
    return { rail, builtIn: chain.builtIn };
  }

  return async (network) => {
    if (network === 'sandbox') return sandbox;
    const chain = await chains.open(network).catch(asSetupProblem);
    let market = markets.get(chain);
    if (!market) markets.set(chain, (market = marketOn(chain)));
    return market;
  };
}

/** Agents get one code for a network that is not ready, with the cause in its message. */
function asSetupProblem(error: unknown): never {
  if (!(error instanceof GovernorError)) throw error;
  const code = error.code === 'LEDGER_TAMPERED' ? 'FROZEN' : 'PAYMENT_SETUP_REQUIRED';
  throw new GovernorError(code, error.message, { cause: error });
}
