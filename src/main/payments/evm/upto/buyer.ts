import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import type { Payment } from '../../../../shared/commerce.ts';
import type { SchemeBuyer } from '../../x402/scheme.ts';
import type { EvmNode } from '../node.ts';
import { paymentIdOf } from '../payment.ts';
import { permitMessage, permitOrder, permitPayload } from '../permit2.ts';
import { createPreflight } from '../preflight.ts';
import { address } from '../rpc.ts';
import { createAllowance, type Grant, SPONSORING } from './allowance.ts';
import { createSettlementSearch } from './settlement.ts';

const SIGNATURE_BYTES = 65;

const offerTerms = z.object({
  facilitator: address,
  envelope: z.object({ extensions: z.record(z.string(), z.unknown()).nullish() }),
});

export function createBuyer(node: EvmNode, payer: string): SchemeBuyer {
  const { chain } = node;
  const preflight = createPreflight(node, payer);
  const allowance = createAllowance(node, payer);
  const search = createSettlementSearch(node);
  /** Of the purchases that are under way, by payment id. */
  const turns = new Map<string, { grant: Grant | null; leave: () => void }>();

  /** A grant that is only in storage is never signed. */
  function grantOf(payment: Payment): Grant | null {
    const grant = turns.get(payment.id)?.grant ?? null;
    return 'allowance' in payment && isDeepStrictEqual(payment.allowance, grant) ? grant : null;
  }

  function endTurn(id: string, turn = turns.get(id)): void {
    if (turn !== turns.get(id)) return;
    turns.delete(id);
    turn?.leave();
  }

  return {
    async prepare(order, terms) {
      const { facilitator, envelope } = offerTerms.parse(terms);
      const checked = await preflight.orderFor(order, terms);
      const id = paymentIdOf('upto', checked);
      endTurn(id);
      const turn = await allowance.enter(order.quote.amount, envelope.extensions?.[SPONSORING] !== undefined);
      endTurn(id);
      turns.set(id, turn);
      void order.whenOver?.().then(() => endTurn(id, turn));
      // The wait for its turn must not use up its window.
      const signed = turn.hasWaited ? await preflight.orderFor(order, terms) : checked;
      return { id, ...signed, facilitator, ...(turn.grant && { allowance: turn.grant }) };
    },

    sign(payment, key) {
      const [order, grant] = [permitOrder.parse(payment), grantOf(payment)];
      const signature = key.sign(permitMessage(chain, order));
      return grant ? Buffer.concat([signature, allowance.sign(grant, order, key)]) : signature;
    },

    async payload(payment, signed) {
      const [order, grant] = [permitOrder.parse(payment), grantOf(payment)];
      const extensions = grant ? await allowance.submit(grant, order, signed.subarray(SIGNATURE_BYTES)) : {};
      return { ...permitPayload(chain, order, signed.subarray(0, SIGNATURE_BYTES)), extensions };
    },

    async confirm(payment, claimedId, isPatient) {
      const turn = turns.get(payment.id);
      const verdict = await search.confirm(payment, claimedId, isPatient);
      if (turn) endTurn(payment.id, turn);
      return preflight.learnFrom(verdict);
    },

    resolve: (payments) => search.resolve(payments).then(preflight.learnFromReleases),
  };
}
