import { gzipSync } from 'node:zlib';
import { Keypair } from '@solana/web3.js';
import { describe, expect, test } from 'vitest';
import { fromPayment } from '../src/main/payments/solana/payment.ts';
import { memoIn } from '../src/main/payments/solana/wire-transaction.ts';
import { createSellerClient } from '../src/main/payments/x402/seller-client.ts';
import { chainOn } from '../src/shared/networks.ts';
import { faults } from './support/faulty-rpc.ts';
import { startTestChain, usdcAccount } from './support/local-chain.ts';
import { startScriptedSeller } from './support/scripted-seller.ts';
import { serviceAt, startBuyer } from './support/x402-buyer.ts';

const STRANGER = Keypair.generate().publicKey.toBase58();
const refusal = (code: string, cause: string) => ({ code, message: expect.stringContaining(cause) });

describe('a quote', () => {
  test("is the cheapest offer on the session's network, whatever the order and the names", async () => {
    const { seller, buy, spent, newRail, service } = await startBuyer();
    const foreign = [
      { network: 'eip155:8453', price: 1 },
      seller.offer({ network: 'solana', asset: chainOn('mainnet').usdc, amount: '2' }),
    ];
    const cheapest = seller.offer({ network: 'solana-devnet', amount: '1500', unknownField: true });
    const upfront = seller.offer({ amount: '1500', extra: { paymentFlow: 'upfront' } });
    seller.offers = [...foreign, seller.offer(), seller.offer({ amount: '0' }), upfront, cheapest];

    await buy();
    expect([await spent(), seller.sales[0]?.payment.accepted]).toEqual([1500n, cheapest]);
    expect((await newRail({ network: 'mainnet' }).quote(service, '{}')).amount).toBe(2n);
    seller.offers = foreign;
    await expect(buy()).rejects.toMatchObject(refusal('INVALID_CHALLENGE', 'only "eip155:8453", "solana"'));
  });

  test('is refused with the reason when no offer fits', async () => {
    const { seller, order, key } = await startBuyer();
    const badAmounts = ['0', '-1', '1.5', '1e3', '02000', ' 2000', '0x10', String(2n ** 63n)];
    const cases: [object, string][] = [
      [{ scheme: 'upto' }, '"exact" scheme'],
      [{ asset: STRANGER }, 'in USDC'],
      [{ payTo: STRANGER }, 'approved payee'],
      [{ amount: 2000 }, 'amount is missing or malformed'],
      ...badAmounts.map((amount): [object, string] => [{ amount }, 'not a whole number']),
      [{ extra: { feePayer: key.address } }, 'our own wallet'],
      [{ extra: { feePayer: undefined } }, 'fee payer is missing'],
      [{ extra: { feePayer: 'z'.repeat(44) } }, 'not a Solana address'],
      [{ extra: { memo: 'é'.repeat(129) } }, 'over 256 bytes'],
      [{ extra: { paymentFlow: 'subscription' } }, 'its paymentFlow is none of'],
      [{ extra: { memo: 7 } }, 'memo is not text'],
      [{ extra: { padding: 'x'.repeat(9_000) } }, 'over 8192 bytes'],
      [{ extra: { deep: JSON.parse('['.repeat(40) + ']'.repeat(40)) } }, 'nested'],
    ];
    for (const [changes, cause] of cases) {
      seller.offers = [seller.offer(changes)];
      await expect(order()).rejects.toMatchObject(refusal('INVALID_CHALLENGE', cause));
    }
  });

  test("keeps the seller's text short and inert", async () => {
    const { seller, order } = await startBuyer();
    seller.offers = [seller.offer({ network: `\u001b[2J\n\u202e${'x'.repeat(5_000)}` })];
    await expect(order()).rejects.toThrow(/^\P{C}{1,300}$/u);
  });

  test('is unavailable when the seller names no price', async () => {
    const { seller, order } = await startBuyer();
    const cases: [typeof seller.onUnpaid, string, string][] = [
      [(reply) => reply.end('free'), 'QUOTE_UNAVAILABLE', 'without asking for payment'],
      [(reply) => reply.writeHead(307, { location: seller.url }).end(), 'QUOTE_UNAVAILABLE', 'not followed'],
      [(reply) => reply.writeHead(503).end(), 'QUOTE_UNAVAILABLE', 'HTTP 503'],
      [(reply) => reply.destroy(), 'QUOTE_UNAVAILABLE', 'broke the connection'],
      [(reply) => reply.writeHead(402).end(Buffer.alloc(300_000)), 'QUOTE_UNAVAILABLE', 'more than 262144'],
      [(reply) => reply.writeHead(402).end('<html>'), 'INVALID_CHALLENGE', 'no well-formed'],
    ];
    for (const [onUnpaid, code, cause] of cases) {
      seller.onUnpaid = onUnpaid;
      await expect(order()).rejects.toMatchObject(refusal(code, cause));
    }
    expect(seller.requests).toHaveLength(cases.length);
  });

  test('is not asked for when the input breaks the schema', async () => {
    const { seller, service, order } = await startBuyer();
    const strict = { ...service, inputSchema: { required: ['text'] } };
    await expect(order(strict)).rejects.toMatchObject(refusal('INVALID_ARGUMENTS', '"text" is required'));
    expect(seller.requests).toEqual([]);
  });
});

describe('the seller client', () => {
  test('reaches a loopback address, by name or number, only when that is allowed', async () => {
    const { seller, service, newRail } = await startBuyer();
    const rail = newRail({ sellers: createSellerClient(async () => [{ address: '127.0.0.1', family: 4 }]) });
    const quote = (host: string, allowPrivate: boolean) => {
      const url = seller.url.replace('127.0.0.1', host);
      return rail.quote({ ...service, endpoint: { url, method: 'POST', allowPrivate } }, '{}');
    };

    await quote('seller.test', true);
    for (const host of ['seller.test', '127.0.0.1', '2130706433', '[::ffff:127.0.0.1]']) {
      await expect(quote(host, false)).rejects.toThrow('not a public address');
    }
    expect(seller.requests).toHaveLength(1);
  });

  test('gives up on a body that trickles for ever', async () => {
    const { seller } = await startBuyer();
    seller.onUnpaid = (reply) => {
      const drip = setInterval(() => reply.write('.'), 5);
      reply.on('close', () => clearInterval(drip));
    };
    const request = { url: new URL(seller.url), method: 'GET', headers: {}, body: null } as const;
    const asked = createSellerClient()({ ...request, timeoutMs: 100, maxBodyBytes: 1e6 }, true);
    await expect(asked).rejects.toMatchObject({ kind: 'timeout' });
  });
});

describe('preparing', () => {
  const notReady = (cause: string) => refusal('PAYMENT_SETUP_REQUIRED', cause);

  test('refuses a seller with no token account, and takes it as soon as it has one', async () => {
    const { chain, buy } = await startBuyer();
    const seller = await startScriptedSeller(chain, { hasTokenAccount: false });
    const service = serviceAt(seller.url, seller.payTo);
    await expect(buy(service)).rejects.toMatchObject(notReady(`${seller.payTo} has no USDC token account`));
    expect(seller.sales).toEqual([]);
    chain.fund(seller.payTo, {});
    expect((await buy(service)).verdict.state).toBe('settled');
  });

  test('sees a wallet run dry, and refilled, with no time passing', async () => {
    const { chain, key, buy } = await startBuyer({ usdc: 5_000n });
    await buy();
    await buy();
    await expect(buy()).rejects.toMatchObject(notReady('holds 0.001 USDC, and this costs 0.002'));
    chain.fund(key.address, { usdc: 1_000n });
    expect((await buy()).verdict.state).toBe('settled');
  });

  test('names each other cause', async () => {
    const { node, key, seller, order, newRail } = await startBuyer();
    const frozen = (owner: string) =>
      faults.only('getMultipleAccounts', async ({ params }, forward) => {
        const answer = await forward();
        const account = answer.result.value[params[0].indexOf(usdcAccount(owner).toBase58())];
        const data = Buffer.from(account.data[0], 'base64');
        const stateOffset = 108;
        data[stateOffset] = 2;
        account.data[0] = data.toString('base64');
        return answer;
      });
    const placed = await order();
    for (const [fault, changes, cause] of [
      [faults.none, { payer: STRANGER }, 'The wallet has no USDC token account'],
      [faults.changing({ getGenesisHash: () => chainOn('mainnet').nodeId }), {}, 'not on local'],
      [faults.none, { network: 'mainnet' }, 'No wallet here pays on the chain'],
      [frozen(key.address), {}, "wallet's USDC account is frozen"],
      [frozen(seller.payTo), {}, `${seller.payTo} is frozen`],
      [faults.down, {}, 'could not be reached'],
    ] as const) {
      node.fault = fault;
      await expect(newRail(changes).prepare(placed)).rejects.toMatchObject(notReady(cause));
    }
  });

  test('names the chain that the blockhash came from', async () => {
    const { chain, node, clock, key, seller, rail, newRail, order } = await startBuyer();
    const placed = await order();
    expect(fromPayment(await rail.prepare(placed)).chainId).toBe(chain.chainId);
    expect(fromPayment(await newRail({ network: 'devnet' }).prepare(placed)).chainId).toBe(
      chainOn('devnet').nodeId,
    );

    const other = await startTestChain();
    for (const owner of [key.address, seller.payTo]) other.fund(owner, { usdc: 2_000n });
    node.target = other.url;
    await clock.sleep(6_000);
    expect(fromPayment(await rail.prepare(placed)).chainId).toBe(other.chainId);
  });

  test('gives each attempt a message of its own, with no further RPC calls', async () => {
    const { node, rail, order } = await startBuyer({ usdc: 10n ** 9n });
    const placed = await order();
    const memo = memoIn(fromPayment(await rail.prepare(placed)).message);
    expect(memo).toMatch(/^[0-9a-f]{32}$/);
    expect(memo).not.toBe(placed.attemptId);
    node.calls.length = 0;
    const payments = await Promise.all(
      Array.from({ length: 5_000 }, (_, index) => rail.prepare({ ...placed, attemptId: `attempt-${index}` })),
    );
    expect(new Set(payments.map(({ message }) => message)).size).toBe(5_000);
    expect(node.calls).toEqual([]);
  });
});

describe('sending', () => {
  test('echoes extensions, adds the payment identifier, and leaves out an oversized listing', async () => {
    const { seller, buy } = await startBuyer();
    seller.offers = [seller.offer({ extra: { memo: 'é'.repeat(128) } })];
    const identifier = { info: { required: true }, schema: { type: 'object' } };
    seller.extensions = {
      'payment-identifier': identifier,
      other: [1],
      bazaar: { text: 'x'.repeat(20_000) },
    };

    const { order, verdict } = await buy();
    expect(verdict.state).toBe('settled');
    expect(seller.sales[0]?.payment.extensions).toEqual({
      'payment-identifier': { ...identifier, info: { required: true, id: order.attemptId } },
      other: [1],
    });
  });

  test('keeps goods byte for byte, under a clean media type', async () => {
    const { seller, buy } = await startBuyer();
    const body = gzipSync('goods');
    for (const [type, encoding, mediaType] of [
      ['Image/PNG; name="<b>"', 'identity', 'image/png'],
      ['text/plain; charset=ISO-8859-1', 'identity', 'text/plain; charset=iso-8859-1'],
      ['<script>', 'identity', 'application/octet-stream'],
      ['text/plain', 'gzip', 'application/octet-stream'],
    ] as const) {
      seller.onPayment = async (sale) => {
        sale.response.setHeader('content-encoding', encoding);
        sale.deliver(await sale.settle(), { type, body });
      };
      expect((await buy()).answer.goods).toEqual({ mediaType, body });
    }
  });

  test('a huge or redirected reply is paid and not delivered', async () => {
    const { seller, buy } = await startBuyer();
    for (const [status, body, problem] of [
      [200, Buffer.alloc(9 * 1024 * 1024), 'more than 8388608 bytes'],
      [307, '', 'HTTP 307'],
    ] as const) {
      seller.onPayment = async (sale) => {
        await sale.settle();
        sale.response.writeHead(status, { location: seller.url }).end(body);
      };
      expect(await buy()).toMatchObject({
        answer: { goods: null, problem: expect.stringContaining(problem) },
        verdict: { state: 'settled' },
      });
    }
    expect(seller.sales).toHaveLength(2);
  });
});
