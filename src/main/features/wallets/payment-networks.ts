import { GovernorError } from '../../../shared/errors.ts';
import type { PaymentNetwork, OpenNetwork } from '../../core/gate/payment-network.ts';
import type { Rail } from '../../core/gate/rail.ts';
import { methodsOf } from '../../payments/families.ts';
import { createSandbox } from '../../payments/sandbox/sandbox.ts';
import type { CallTool } from '../../payments/x402/tool-call.ts';
import type { Chains, Connection } from './chains.ts';
import { isNodeFailure, type OutflowWatch } from './outflow-watch.ts';

export function createPaymentNetworks(
  chains: Chains,
  outflows: OutflowWatch,
  now: () => number,
  callTool?: CallTool,
): OpenNetwork {
  const sandbox = createSandbox(now);
  const opened = new WeakMap<Connection, Promise<PaymentNetwork>>();

  async function readyOn(chain: Connection): Promise<PaymentNetwork> {
    const { node, wallet: payer } = chain;
    const { createX402Rail } = await import('../../payments/x402/rail.ts');
    const methods = methodsOf(node.chain).map(async (method) => ({
      ...method,
      payer,
      buyer: await method.scheme.buyer(node, payer),
    }));
    const x402 = createX402Rail(await Promise.all(methods), { callTool });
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
    let ready = opened.get(chain);
    if (!ready) opened.set(chain, (ready = readyOn(chain)));
    return ready;
  };
}

/** Agents get one code for a network that is not ready, with the cause in its message. */
function asSetupProblem(error: unknown): never {
  if (!(error instanceof GovernorError)) throw error;
  const code = error.code === 'LEDGER_TAMPERED' ? 'FROZEN' : 'PAYMENT_SETUP_REQUIRED';
  throw new GovernorError(code, error.message, { cause: error });
}
