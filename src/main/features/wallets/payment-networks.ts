// One rail for each network, over the wallets of all its chains. A chain is opened only when a payment needs it.
import type { Verdict } from '../../../shared/commerce.ts';
import { GovernorError, messageOf } from '../../../shared/errors.ts';
import { type ChainNetwork, chainOf, chainsOn, isPublic, refOf } from '../../../shared/networks.ts';
import type { OpenNetwork } from '../../core/gate/payment-network.ts';
import type { Rail } from '../../core/gate/rail.ts';
import type { WalletRef } from '../../core/ledger/inputs.ts';
import { methodsOf } from '../../payments/families.ts';
import { createSandbox } from '../../payments/sandbox/sandbox.ts';
import type { Scheme, SchemeBuyer } from '../../payments/x402/scheme.ts';
import type { CallTool } from '../../payments/x402/tool-call.ts';
import type { Chains, Connection } from './chains.ts';
import { isNodeFailure, type OutflowWatch } from './outflow-watch.ts';

type Wallet = WalletRef & { enabled: boolean };

export function createPaymentNetworks(
  chains: Chains,
  outflows: OutflowWatch,
  now: () => number,
  callTool?: CallTool,
): OpenNetwork {
  const sandbox = createSandbox(now);
  const rails = new Map<ChainNetwork, { identity: string; rail: Promise<Rail> }>();
  const buyers = new WeakMap<Connection, Map<Scheme, Promise<SchemeBuyer>>>();

  function lazyBuyer(on: WalletRef, scheme: Scheme): SchemeBuyer {
    let opened: SchemeBuyer | undefined;
    async function open() {
      const connection = await chains.open(on);
      const made = buyers.get(connection) ?? new Map<Scheme, Promise<SchemeBuyer>>();
      const buyer = made.get(scheme) ?? scheme.buyer(connection.node, connection.wallet);
      buyers.set(connection, made.set(scheme, buyer));
      return { connection, buyer: (opened = await buyer) };
    }
    /** A payment is signed only after it has been prepared or looked for. */
    function current(): SchemeBuyer {
      if (opened) return opened;
      throw new Error('A payment was signed before its chain was opened.');
    }
    return {
      async prepare(...order) {
        chains.signerOn(on);
        const { connection, buyer } = await open().catch(asSetupProblem);
        return outflows
          .guard(connection, () => buyer.prepare(...order))
          .catch((error: unknown) => (isNodeFailure(error) ? asSetupProblem(error) : Promise.reject(error)));
      },
      sign: (...payment) => current().sign(...payment),
      payload: (...payment) => current().payload(...payment),
      confirm: (...payment) => open().then(({ buyer }) => buyer.confirm(...payment), unasked),
      resolve: (payments) =>
        open().then(
          ({ buyer }) => buyer.resolve(payments),
          (error: unknown) => payments.map(() => unasked(error)),
        ),
    };
  }

  async function railOver(wallets: readonly Wallet[]): Promise<Rail> {
    const { createX402Rail } = await import('../../payments/x402/rail.ts');
    const methods = wallets.flatMap((on) =>
      methodsOf(chainOf(on)).map((method) => ({
        ...method,
        enabled: on.enabled,
        payer: on.wallet,
        buyer: lazyBuyer(on, method.scheme),
      })),
    );
    const quoting = createX402Rail(
      methods.filter(({ enabled }) => enabled),
      { callTool },
    );
    return { ...createX402Rail(methods, { callTool }), quote: (...asked) => quoting.quote(...asked) };
  }

  async function walletsOn(network: ChainNetwork): Promise<Wallet[]> {
    if (!isPublic(network))
      return chainsOn(network)
        .map(refOf)
        .map((on) => ({ ...on, wallet: chains.signerOn(on), enabled: true }));
    const setups = await chains.setupsOn(network);
    return setups.flatMap(({ chain, wallet, enabled }) =>
      wallet ? { network, chain, wallet, enabled } : [],
    );
  }

  return async (network) => {
    if (network === 'sandbox') return sandbox;
    const builtIn = await chains.builtInOn(network).catch(asSetupProblem);
    const wallets = await walletsOn(network).catch(asSetupProblem);
    const identity = JSON.stringify(wallets);
    let current = rails.get(network);
    if (current?.identity !== identity) rails.set(network, (current = { identity, rail: railOver(wallets) }));
    return { rail: await current.rail, builtIn };
  };
}

const unasked = (error: unknown): Verdict => ({
  state: 'open',
  code: 'PAYMENT_UNCERTAIN',
  reason: `The chain cannot be asked. ${messageOf(error)}`,
  msLeft: null,
});

/** Agents get one code for a chain that is not ready, with the cause in its message. */
function asSetupProblem(error: unknown): never {
  if (!(error instanceof GovernorError)) throw error;
  const code = error.code === 'LEDGER_TAMPERED' ? 'FROZEN' : 'PAYMENT_SETUP_REQUIRED';
  throw new GovernorError(code, error.message, { cause: error });
}
