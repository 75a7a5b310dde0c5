import { PaymentPayloadV1Schema, PaymentRequiredV1Schema } from '@x402/core/schemas';
import { HTTPFacilitatorClient } from '@x402/core/server';
import express from 'express';
import { LOCAL_BASE } from '../../src/main/local/base/admin.ts';
import { chainOn } from '../../src/shared/networks.ts';
import { serveOnLoopback } from './official-facilitator.ts';

/**
 * A seller that speaks only x402 v1, at GET /weather for 2000. The official middleware no longer does, so the
 * HTTP here is a stand-in; the schemas, the verification and the settlement are the official ones. It sells on
 * the chain that `payTo` belongs to.
 */
export function startV1Seller({ facilitatorUrl, feePayer = '', payTo }) {
  const chain = payTo.startsWith('0x')
    ? { network: 'base-sepolia', asset: LOCAL_BASE.usdc, extra: { name: 'USDC', version: '2' } }
    : { network: 'solana-devnet', asset: chainOn('local').usdc, extra: { feePayer } };
  const facilitator = new HTTPFacilitatorClient({ url: facilitatorUrl });

  return serveOnLoopback(
    express().get('/weather', async (request, response) => {
      const offer: any = {
        scheme: 'exact',
        ...chain,
        maxAmountRequired: '2000',
        resource: `http://${request.host}/weather`,
        description: 'The weather',
        mimeType: 'application/json',
        payTo,
        maxTimeoutSeconds: 60,
        outputSchema: {
          input: { type: 'http', method: 'GET', queryParams: { city: { type: 'string', required: true } } },
        },
      };
      const refuse = (error) =>
        response.status(402).json(PaymentRequiredV1Schema.parse({ x402Version: 1, error, accepts: [offer] }));

      const header = request.get('x-payment');
      if (!header) return refuse('X-PAYMENT header is required');
      const payment: any = PaymentPayloadV1Schema.strict().parse(JSON.parse(atob(header)));
      const verified = await facilitator.verify(payment, offer);
      if (!verified.isValid) return refuse(verified.invalidReason);
      const settled = await facilitator.settle(payment, offer);
      if (!settled.success) return refuse(settled.errorReason);
      return response.set('x-payment-response', btoa(JSON.stringify(settled))).json(request.query);
    }),
  );
}
