import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { generateKeyPairSigner } from '@solana/kit';
import { x402Facilitator } from '@x402/core/facilitator';
import { toFacilitatorSvmSigner } from '@x402/svm';
import { ExactSvmScheme } from '@x402/svm/exact/facilitator';
import { ExactSvmSchemeV1 } from '@x402/svm/exact/v1/facilitator';
import express from 'express';

export const DEVNET = 'solana:EtWTRABZaYq6iMfeYKouRu166VU2xqa1';

/** PayAI's, the strictest that a facilitator documents. */
const CEILINGS = { maxPriorityFeeMicroLamports: 5, maxComputeUnits: 40_000 };

export async function serveOnLoopback(
  handle: (request: IncomingMessage, response: ServerResponse) => unknown,
) {
  const server = createServer((request, response) => void handle(request, response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async close(this: void) {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}

/** The official facilitator for x402 v1 and v2. Give `feePayer` some SOL before anyone pays. */
export async function startOfficialFacilitator(rpcUrl: string) {
  const key = await generateKeyPairSigner();
  // Without this URL the signer would reach for the public Devnet.
  const signer = toFacilitatorSvmSigner(key, { defaultRpcUrl: rpcUrl });
  const facilitator = new x402Facilitator()
    .register(DEVNET, new ExactSvmScheme(signer, undefined, CEILINGS))
    .registerV1('solana-devnet' as never, new ExactSvmSchemeV1(signer));
  return { ...(await serveFacilitator(facilitator)), feePayer: key.address as string };
}

export function serveFacilitator(facilitator: x402Facilitator) {
  const app = express().use(express.json());
  app.get('/supported', (_request, response) => response.json(facilitator.getSupported()));
  for (const step of ['verify', 'settle'] as const) {
    app.post(`/${step}`, async ({ body }, response) =>
      response.json(await facilitator[step](body.paymentPayload, body.paymentRequirements)),
    );
  }
  return serveOnLoopback(app);
}
