// One scheme on one of our wallets. Its chain is opened only when a payment needs it, so no chain depends on another.
import { GovernorError, hasCode, messageOf } from '../../../shared/errors.ts';
import { refOf } from '../../../shared/networks.ts';
import { uncertain } from '../../core/chain/uncertain.ts';
import { type Refusal, refusalError } from '../../core/ledger/refusal.ts';
import type { WalletMethod } from '../../payments/x402/rail.ts';
import type { PaymentMethod, Scheme, SchemeBuyer } from '../../payments/x402/scheme.ts';
import type { Chains, Connection } from './chains.ts';
import { isNodeFailure, type OutflowWatch } from './outflow-watch.ts';

/** For this long after a wallet could not pay, an offer at the same price on another chain is tried before it. */
const REFUSED_MS = 30_000;

export interface Wallet {
  payer: string | undefined;
  /** Why it makes no new payment. */
  refusal: Refusal | null;
}

export function createWalletMethods(chains: Chains, outflows: OutflowWatch, now: () => number) {
  const buyers = new WeakMap<Connection, Map<Scheme, Promise<SchemeBuyer>>>();

  return (method: PaymentMethod, { payer, refusal }: Wallet): WalletMethod => {
    const [on, { scheme }] = [refOf(method.chain), method];
    let opened: SchemeBuyer | undefined;
    let refusedAt = -Infinity;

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

    const buyer: SchemeBuyer = {
      async prepare(...order) {
        if (refusal) throw refusalError(refusal);
        chains.signerOn(on);
        try {
          const ready = await open().catch(asSetupProblem);
          return await outflows.guard(ready.connection, () => ready.buyer.prepare(...order));
        } catch (error) {
          if (!isNodeFailure(error) && !hasCode(error, 'PAYMENT_SETUP_REQUIRED')) throw error;
          refusedAt = now();
          throw isNodeFailure(error) ? asSetupProblem(error) : error;
        }
      },
      sign: (...payment) => current().sign(...payment),
      payload: (...payment) => current().payload(...payment),
      confirm: (...payment) => open().then((ready) => ready.buyer.confirm(...payment), unasked),
      resolve: (payments) =>
        open().then(
          (ready) => ready.buyer.resolve(payments),
          (error: unknown) => payments.map(() => unasked(error)),
        ),
    };

    function standing() {
      if (refusal || outflows.stopsPayments(on)) return 'unavailable';
      return Math.abs(now() - refusedAt) < REFUSED_MS ? 'refused' : 'ready';
    }
    return { ...method, payer, buyer, standing };
  };
}

const unasked = (error: unknown) => uncertain(`The chain cannot be asked. ${messageOf(error)}`);

/** Agents get one code for a chain that is not ready, with the cause in its message. */
export function asSetupProblem(error: unknown): never {
  if (!(error instanceof GovernorError)) throw error;
  const code = error.code === 'LEDGER_TAMPERED' ? 'FROZEN' : 'PAYMENT_SETUP_REQUIRED';
  throw new GovernorError(code, error.message, { cause: error });
}
