import { ComputeBudgetProgram } from '@solana/web3.js';
import { chainOn } from '../../src/shared/networks.ts';
import { faults, startFaultyRpc } from '../support/faulty-rpc.ts';
import { KIB, list, refuse, tryEach, x } from '../support/limits.ts';
import {
  fundedWallet,
  paymentInstructions,
  signedTransaction,
  SOL,
  startTestChain,
} from '../support/local-chain.ts';
import { offerOf, payloadOf, startTestFacilitator } from '../support/local-seller.ts';

async function openChain() {
  const { url } = await startTestChain();
  return async (method: string, params: unknown[], bytes = 0) => {
    const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }).padEnd(bytes);
    const response = await fetch(url, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body,
    });
    const answer = await response.text();
    if (!answer.includes('"result"')) refuse(`HTTP ${response.status}: ${answer}`);
  };
}

tryEach('the local chain', openChain, [
  ['a request', 50 * KIB, (n, call) => call('getSlot', [], n), /HTTP 413/],
  ['accounts', 100, (n, call) => call('getMultipleAccounts', [list(n, () => chainOn('local').usdc)])],
  ['statuses', 256, (n, call) => call('getSignatureStatuses', [list(n, () => '1'.repeat(64))])],
  ['signatures', 1000, (n, call) => call('getSignaturesForAddress', [chainOn('local').usdc, { limit: n }])],
]);

async function openFacilitator() {
  const chain = await startTestChain();
  const node = await startFaultyRpc(chain.url);
  // This facilitator serves only the local chain, which has no rate limits.
  node.isLimited = false;
  const { url, feePayer } = await startTestFacilitator(chain, { chainUrl: node.url });
  const [buyer, seller] = [
    fundedWallet(chain, { usdc: 10_000n, lamports: SOL }),
    fundedWallet(chain, {}).publicKey,
  ];
  const instructions = (memo?: string) => paymentInstructions(buyer.publicKey, seller, 2000n, memo);
  async function present(route: string, signed = instructions()) {
    const paymentRequirements = offerOf(seller.toBase58(), feePayer);
    const payment = await signedTransaction(chain.connection, feePayer, signed, [buyer]);
    const body = JSON.stringify({
      x402Version: 2,
      paymentPayload: payloadOf(payment, paymentRequirements),
      paymentRequirements,
    });
    const answer = await (await fetch(`${url}/${route}`, { method: 'POST', body })).json();
    if (!answer.isValid && !answer.success) refuse(JSON.stringify(answer));
  }
  return { chain, node, url, buyer, instructions, present };
}

tryEach('the facilitator', openFacilitator, [
  [
    'a priority fee',
    200_000,
    (n, { present, instructions }) =>
      present('verify', [
        ComputeBudgetProgram.setComputeUnitLimit({ units: 1_000_000 }),
        ComputeBudgetProgram.setComputeUnitPrice({ microLamports: n }),
        ...instructions().slice(2),
      ]),
    /too_high/,
  ],
  [
    'quarters of a second for a confirmation',
    120,
    (n, { node, present }) => {
      let polls = 0;
      node.fault = faults.changing({
        getSignatureStatuses: (found) => (++polls < n ? { ...found, value: [null] } : found),
      });
      return present('settle');
    },
    /settlement_pending/,
  ],
  [
    'a page of its Bazaar',
    100,
    async (n, { url }) => {
      const reply = await fetch(`${url}/discovery/resources?limit=${n}`);
      if (!reply.ok) refuse(await reply.text());
    },
  ],
  [
    "a transaction's bytes",
    1232,
    async (n, { chain, buyer, instructions }) => {
      const withMemo = async (length: number) =>
        (
          await signedTransaction(chain.connection, buyer.publicKey, instructions(x(length)).slice(1), [
            buyer,
          ])
        ).serialize();
      const wire = await withMemo(200 + n - (await withMemo(200)).length);
      await chain.connection.sendRawTransaction(wire, { skipPreflight: true });
    },
  ],
]);
