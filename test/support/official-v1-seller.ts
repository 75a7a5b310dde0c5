import { PaymentPayloadV1Schema, PaymentRequiredV1Schema } from '@x402/core/schemas';
import { HTTPFacilitatorClient } from '@x402/core/server';
import express from 'express';
import { chainOn } from '../../src/shared/networks.ts';
import { serveOnLoopback } from './official-facilitator.ts';

/**
 * A seller that speaks only x402 v1, at GET /weather for 2000. The official middleware no longer does, so the
 * HTTP here is a stand-in; the schemas, the verification and the settlement are the official ones.
 */
export function startV1Seller({ facilitatorUrl, feePayer, payTo }) {
  const facilitator = new HTTPFacilitatorClient({ url: facilitatorUrl });

  return serveOnLoopback(
    express().get('/weather', async (request, response) => {
      const offer: any = {
        scheme: 'exact',
        network: 'solana-devnet',
        maxAmountRequired: '2000',
        resource: `http://${request.host}/weather`,
        description: 'The weather',
        mimeType: 'application/json',
        payTo,
        maxTimeoutSeconds: 60,
        asset: chainOn('local').usdc,
        outputSchema: {
          input: { type: 'http', method: 'GET', queryParams: { city: { type: 'string', required: true } } },
        },
        extra: { feePayer },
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
