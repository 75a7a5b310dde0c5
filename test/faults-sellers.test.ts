import { describe, expect, test } from 'vitest';
import { chainOn } from '../src/shared/networks.ts';
import { budgetOf, startScene } from './support/faults.ts';
import { ROOMY } from './support/governor.ts';
import { CHAIN_NAMES } from './support/public-chain.ts';
import { startScriptedSeller } from './support/scripted-seller.ts';

describe.for(CHAIN_NAMES)('on %s', (on) => {
  async function startOfficialScene() {
    const scene = await startScene({ on });
    return { ...scene, ...(await scene.startOfficial()) };
  }

  describe('a seller built only from the official packages', () => {
    test('is approved from its URL, and paid once for input that fits its schema', async () => {
      const { governor, session, v2, approve, expectPaid } = await startOfficialScene();
      const seen = await governor.must('inspect_seller', { network: 'devnet', url: `${v2.url}/summary` });
      const { url, method, pay_to, max_amount, input_schema } = seen;
      await approve({ service_id: 'official', url, method, pay_to, max_amount, input_schema });

      const misfit = await session.ask('purchase_service', { service_id: 'official', input: { text: 7 } });
      expect(misfit.code).toBe('INVALID_ARGUMENTS');
      for (const code of ['SETTLED', 'ALREADY_SETTLED']) {
        expect(await session.buy('official', 'One. Two.')).toMatchObject({
          ok: true,
          code,
          data: { output: { text: 'One. Two.' } },
          budget: budgetOf({ settled: 2000 }),
        });
      }
      await expectPaid(2000);
    });

    test.for(on === 'solana' ? ['/weather', '/fixed-memo'] : ['/weather'])(
      'gets 20 transfers for 20 purchases of %s at once',
      async (path) => {
        const { governor, asOperator, agent, v2, approve, expectPaid } = await startOfficialScene();
        await governor.must('set_policy', { network: 'devnet', ...ROOMY }, asOperator);
        await approve({ url: v2.url + path, method: 'GET' });
        const session = await agent.session({ network: 'devnet' });

        const replies = await Promise.all(
          Array.from({ length: 20 }, (_, index) => session.buy('seller', `City ${index}`)),
        );
        expect(replies.map(({ code, data }) => [code, data.output?.text])).toEqual(
          replies.map((_, index) => ['SETTLED', `City ${index}`]),
        );
        expect(new Set(replies.map(({ data }) => data.receipt)).size).toBe(20);
        await expectPaid(40_000);
      },
    );

    test('and one that speaks only v1 are each paid in their own version, under the same caps', async () => {
      const { session, v1, v2, approve, expectPaid } = await startOfficialScene();
      await approve({ service_id: 'old', url: `${v1.url}/weather`, method: 'GET' });
      await approve({ service_id: 'new', url: `${v2.url}/weather`, method: 'GET' });

      const codes: string[] = [];
      for (const [index, service_id] of ['old', 'new', 'old', 'new', 'old', 'new', 'old'].entries()) {
        const { ok, code } = await session.ask('purchase_service', {
          service_id,
          input: { city: `City ${index}` },
        });
        codes.push(ok ? 'ok' : code);
      }
      expect(codes).toEqual([...Array(5).fill('ok'), 'SESSION_CAP_EXCEEDED', 'SESSION_CAP_EXCEEDED']);
      await expectPaid(10_000);
    });
  });

  test('the same purchase under new keys, with a memo fixed by the seller, is a new transfer each time', async () => {
    const { seller, session, signatures, expectPaid } = await startScene({ on });
    seller.offers = [seller.offer({ extra: { memo: 'invoice 7' } })];
    for (const idempotency_key of ['a', 'b', 'c', 'a']) {
      expect((await session.buy('seller', undefined, { idempotency_key })).ok).toBe(true);
    }
    expect(signatures()).toBe(3);
    await expectPaid(6000);
  });

  describe('among offers for several networks', () => {
    const [devnet, mainnet] = [chainOn('devnet', on), chainOn('mainnet', on)];
    const elsewhere = [
      { network: 'eip155:137', asset: chainOn('mainnet', 'polygon').usdc, amount: '10' },
      { network: 'polygon', amount: '10' },
      { network: mainnet.caip2, asset: mainnet.usdc, amount: '20' },
      { network: mainnet.shortName, amount: '20' },
    ];

    test.for([devnet.caip2, devnet.shortName])(
      "the session's own is paid, when named %s",
      async (network) => {
        const { seller, session, expectPaid } = await startScene({ on });
        seller.offers = [...elsewhere, { network }].map(seller.offer);
        expect((await session.buy('seller')).ok).toBe(true);
        expect(seller.sales.map(({ payment }) => payment.accepted)).toEqual([seller.offers.at(-1)]);
        await expectPaid(2000);
      },
    );

    test.for([
      ['is missing', [], 'INVALID_CHALLENGE', 'no offer on devnet'],
      ['is in another token', [{ asset: mainnet.usdc }], 'INVALID_CHALLENGE', 'no offer in USDC'],
      ['is to another payee', [{ payTo: mainnet.usdc }], 'INVALID_CHALLENGE', 'approved payee'],
      ['is above the approved price', [{ amount: '2001' }], 'PRICE_CHANGED', 'above its listed'],
    ] as const)("none is paid when the session's own %s", async ([, own, code, cause]) => {
      const { seller, session, approve, expectPaid } = await startScene({ on });
      await approve({ max_amount: '2000' });
      seller.offers = [...elsewhere, ...own].map(seller.offer);
      expect(await session.buy('seller')).toMatchObject({
        ok: false,
        code,
        message: expect.stringContaining(cause),
        budget: budgetOf({}),
      });
      expect(seller.sales).toEqual([]);
      await expectPaid(0);
    });
  });
});

test('a seller with no token account is refused before signing, and paid once it has one', async () => {
  const { chain, session, approve, reconciled, expectPaid } = await startScene();
  const seller = await startScriptedSeller(chain, { hasTokenAccount: false });
  await approve({ url: seller.url, pay_to: seller.payTo });

  expect(await session.buy('seller')).toMatchObject({
    ok: false,
    code: 'PAYMENT_SETUP_REQUIRED',
    message: expect.stringContaining(`${seller.payTo} has no USDC token account`),
    budget: budgetOf({}),
  });
  expect(seller.sales).toEqual([]);
  expect(await reconciled()).toMatchObject({ count: 0 });

  chain.fund(seller.payTo, {});
  expect((await session.buy('seller')).ok).toBe(true);
  await expectPaid(2000, { to: seller.payTo });
});
