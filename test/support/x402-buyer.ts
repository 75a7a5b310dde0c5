import { randomBytes } from 'node:crypto';
import { createRpc } from '../../src/main/payments/solana/rpc.ts';
import { keyFromSeed } from '../../src/main/core/custody/key.ts';
import { endpointFor } from '../../src/main/payments/x402/endpoint.ts';
import type { Payment, Service } from '../../src/shared/commerce.ts';
import { fundedWallet } from './local-chain.ts';
import { type ChainName, startPublicChain } from './public-chain.ts';
import { skipWait } from './public-limits.ts';
import { solanaRail } from './solana-rail.ts';

export { BLOCKS_TO_FINALITY, BLOCKS_TO_PROVE_EXPIRY } from './public-chain.ts';

/** Sleeping only moves its time on. */
export function instantClock() {
  let now = 0;
  return { now: () => now, sleep: (ms: number) => ((now += ms), skipWait(ms)) };
}

export function serviceAt(url: string, payTo: string, method: 'GET' | 'POST' = 'POST'): Service {
  const endpoint = endpointFor(url, method);
  return {
    id: 'goods',
    network: 'local',
    description: '',
    payTo,
    maxAmount: 2000n,
    inputSchema: null,
    endpoint,
  };
}

function solanaBuyer(chain, nodeUrl: string, clock, funds) {
  const wallet = fundedWallet(chain, funds);
  const key = keyFromSeed(wallet.secretKey.subarray(0, 32));
  const rpc = createRpc(nodeUrl, clock);
  const newRail = (changes = {}) =>
    solanaRail({ network: 'local', payer: key.address, rpc, clock, ...changes });
  return { wallet, key, rpc, newRail };
}

/** The real rail and a funded wallet, on a local chain behind a faulty proxy, with a scripted seller. */
export async function startBuyer({
  on = 'solana',
  usdc = 1_000_000n,
  lamports = 0n,
}: { on?: ChainName; usdc?: bigint; lamports?: bigint } = {}) {
  const publicChain = await startPublicChain(on);
  const { chain, node, seller } = publicChain;
  const clock = instantClock();
  const { key, newRail, ...own } =
    on === 'solana'
      ? solanaBuyer(chain, node.url, clock, { usdc, lamports })
      : await (await import('./base-sepolia.ts')).baseBuyer(chain as never, node.url, clock, usdc);
  const rail = newRail();
  const service = serviceAt(seller.url, seller.payTo);
  const sign = (payment: Payment) => rail.sign(payment, key);

  async function order(from = service, input = '{}') {
    return {
      attemptId: randomBytes(16).toString('hex'),
      service: from,
      input,
      quote: await rail.quote(from, input),
    };
  }

  async function buy(from = service, input = '{}') {
    const placed = await order(from, input);
    const payment = await rail.prepare(placed);
    const answer = await rail.send(placed, payment, sign(payment));
    return { order: placed, payment, answer, verdict: await rail.confirm(payment, answer) };
  }

  const spent = async () => usdc - (await publicChain.balanceOf(key.address));
  const resolve = async (payment: Payment) => (await rail.resolve([payment]))[0];
  return {
    ...publicChain,
    ...(own as Pick<ReturnType<typeof solanaBuyer>, 'wallet' | 'rpc'>),
    key,
    clock,
    rail,
    newRail,
    service,
    sign,
    order,
    buy,
    resolve,
    spent,
  };
}
