import type { SchemeBuyer } from '../../x402/scheme.ts';
import {
  authorizationMessage,
  authorizationPayload,
  confirmAuthorization,
  resolveAuthorizations,
  toAuthorization,
} from '../authorization.ts';
import type { EvmNode } from '../node.ts';
import { signedOrder } from '../payment.ts';
import { createPreflight } from '../preflight.ts';
import { sharedDebits } from '../receipts.ts';

export function createBuyer(node: EvmNode, payer: string): SchemeBuyer {
  const { rpc, chain } = node;
  const preflight = createPreflight(node, payer);
  const debitsOf = sharedDebits(node, payer);

  return {
    prepare: async (order, terms) => toAuthorization(await preflight.orderFor(order, terms)),
    sign: (payment, key) => key.sign(authorizationMessage(chain, signedOrder.parse(payment))),
    payload: (payment, signature) => authorizationPayload(signedOrder.parse(payment), signature),

    confirm: (payment, claimedId, isPatient) =>
      confirmAuthorization(node, payment, claimedId, isPatient ? undefined : [], debitsOf).then(
        preflight.learnFrom,
      ),

    resolve: (payments) =>
      resolveAuthorizations({ rpc: rpc.background, chain }, payments).then(preflight.learnFromReleases),
  };
}
