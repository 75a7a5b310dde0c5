// Simulated sellers and a simulated chain: no wire and no key, but the real gate and ledger.
import { z } from 'zod';
import type { Payment, Service, Verdict } from '../../../shared/commerce.ts';
import { invalid } from '../../../shared/errors.ts';
import { excerpt } from '../../../shared/excerpt.ts';
import { boundedText } from '../../../shared/fields.ts';
import { uncertain } from '../../core/chain/uncertain.ts';
import type { PaymentNetwork } from '../../core/gate/payment-network.ts';

export const SANDBOX_PAYEE = 'sandbox-seller';
const BLOCK_MS = 400;
const LIFETIME_BLOCKS = 150;

/** The service whose payments the simulated chain never speaks on. */
const SILENT = 'timeout';

const SELLERS = new Map([
  ['summary', { listed: 2_000n, asks: 2_000n, does: 'Summarises a text.' }],
  ['price-change', { listed: 1_000n, asks: 3_000n, does: 'Summarises a text, but asks more than it lists.' }],
  [
    'overpriced',
    { listed: 300_000n, asks: 300_000n, does: 'Summarises a text, at a price far above the default caps.' },
  ],
  [
    SILENT,
    { listed: 2_000n, asks: 2_000n, does: 'Takes the payment and never answers, so the money stays held.' },
  ],
]);

const simulated = z.object({ message: z.string(), expiryHeight: z.number() });
const textInput = z.strictObject({ text: boundedText(12_000) });
const inputSchema = z.toJSONSchema(textInput);

const SERVICES = [...SELLERS].map(([id, { listed, does }]): Service => ({
  id,
  network: 'sandbox',
  description: does,
  payTo: SANDBOX_PAYEE,
  maxAmount: listed,
  inputSchema,
  endpoint: null,
}));

export function createSandbox(now: () => number): PaymentNetwork {
  const height = () => Math.floor(now() / BLOCK_MS);

  /** A payment that a crash cut off never reached a seller, so it expires as it would on a real chain. */
  function verdictOn(payment: Payment): Verdict {
    const { message, expiryHeight } = simulated.parse(payment);
    const msLeft = (expiryHeight - height()) * BLOCK_MS;
    if (message === SILENT)
      return uncertain('This sandbox service never reveals whether it was paid, so the hold stays.');
    if (msLeft >= 0) return uncertain('It has not landed, and still could.', msLeft);
    return {
      state: 'released',
      code: 'PAYMENT_EXPIRED',
      reason: 'It expired without landing. Nothing was paid.',
    };
  }

  return {
    builtIn: SERVICES,
    rail: {
      async quote(service, input) {
        const parsed = textInput.safeParse(JSON.parse(input));
        if (!parsed.success) {
          throw invalid(`${service.id} takes only \`text\`, of 1 to 12000 characters.`);
        }
        return {
          amount: SELLERS.get(service.id)?.asks ?? service.maxAmount,
          payTo: SANDBOX_PAYEE,
          terms: '',
        };
      },
      async prepare({ service }) {
        const expiryHeight = height() + LIFETIME_BLOCKS;
        return {
          id: service.id,
          payer: 'sandbox',
          chainId: 'sandbox',
          message: service.id,
          expiryHeight,
        };
      },
      sign: () => new Uint8Array(),
      async send({ attemptId, service, input }) {
        if (service.id === SILENT)
          return { goods: null, claimedReceipt: null, problem: 'The seller never answered.' };
        const body = Buffer.from(excerpt(textInput.parse(JSON.parse(input)).text));
        return {
          goods: { mediaType: 'text/plain', body },
          claimedReceipt: `mock:${attemptId}`,
          problem: null,
        };
      },
      async confirm(payment, { claimedReceipt }) {
        return claimedReceipt === null ? verdictOn(payment) : { state: 'settled', receipt: claimedReceipt };
      },
      resolve: async (payments) => payments.map(verdictOn),
    },
  };
}
