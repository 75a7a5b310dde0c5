// A seller settles, and its reply is lost.
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { startScene } from './support/faults.ts';
import { skippingClock } from './support/governor.ts';
import { CHAIN_NAMES } from './support/public-chain.ts';
import { conduct } from './support/scripted-seller.ts';

describe.for(CHAIN_NAMES)('on %s', (on) => {
  async function paidAndNotDelivered(options = {}) {
    const scene = await startScene({ on, ...options });
    scene.seller.onPayment = conduct.losesReply;
    const lost = await scene.session.buy('seller');
    expect(lost).toMatchObject({ ok: false, code: 'SETTLED', data: { delivered: false } });
    const named = { session_id: scene.session.id, attempt_id: lost.data.attempt_id };
    const buyInNewSession = async (more = {}) =>
      (await scene.agent.session({ network: 'devnet' })).buy('seller', undefined, more);
    return { ...scene, named, buyInNewSession };
  }

  test('the same request joins it from any session, and gets its goods once they are recovered', async () => {
    const { governor, seller, named, buyInNewSession, expectPaid } = await paidAndNotDelivered();
    const joined = { code: 'ALREADY_SETTLED', data: { attempt_id: named.attempt_id } };
    expect(await buyInNewSession()).toMatchObject({ ok: false, ...joined });

    seller.onPayment = (sale) => sale.deliver();
    await governor.must('reconcile_receipt', named);
    expect(await buyInNewSession()).toMatchObject({ ok: true, ...joined });
    await expectPaid(2000);

    // The agent has had them now, so the next session wants new ones.
    seller.onPayment = conduct.honest;
    expect(await buyInNewSession()).toMatchObject({ ok: true, code: 'SETTLED' });
    await expectPaid(4000);
  });

  test('recovered goods wait a day to be asked for, and missing ones for ever', async () => {
    const clock = skippingClock();
    const { governor, seller, named, buyInNewSession } = await paidAndNotDelivered({ now: clock.now });
    clock.skip(30 * 86_400_000);
    expect((await buyInNewSession()).code).toBe('ALREADY_SETTLED');
    seller.onPayment = (sale) => sale.deliver();
    await governor.must('reconcile_receipt', named);
    seller.onPayment = conduct.honest;
    clock.skip(86_400_001);
    expect((await buyInNewSession()).code).toBe('SETTLED');
  });

  test('a new key buys anew, and so does the same request once the operator has dismissed it', async () => {
    const { governor, seller, session, named, buyInNewSession, expectPaid } = await paidAndNotDelivered();
    seller.onPayment = conduct.honest;
    expect(await buyInNewSession({ idempotency_key: 'again' })).toMatchObject({ ok: true, code: 'SETTLED' });
    expect((await session.buy('seller')).code).toBe('ALREADY_SETTLED');

    await governor.must('dismiss_undelivered', { attempt_id: named.attempt_id });
    expect(await session.buy('seller')).toMatchObject({ ok: true, code: 'SETTLED' });
    expect(await session.buy('seller')).toMatchObject({ ok: true, code: 'ALREADY_SETTLED' });
    await expectPaid(6000);
  });

  test('a key keeps naming its purchase after a dismissal, and the reply says how to go on', async () => {
    const { governor, seller, session, expectPaid } = await startScene({ on });
    seller.onPayment = conduct.losesReply;
    const buy = () => session.buy('seller', undefined, { idempotency_key: 'once' });
    await governor.must('dismiss_undelivered', { attempt_id: (await buy()).data.attempt_id });
    expect(await buy()).toMatchObject({
      code: 'ALREADY_SETTLED',
      message: expect.stringMatching(/new idempotency_key/),
    });
    await expectPaid(2000);
  });

  test('paying by hand joins it too', async () => {
    const { governor, seller, asOperator, expectPaid } = await startScene({ on });
    seller.onPayment = conduct.losesReply;
    const pay = (more = {}) =>
      governor.ask(
        'pay_service',
        { network: 'devnet', service_id: 'seller', text: 'Hi.', ...more },
        asOperator,
      );
    const { attempt_id } = (await pay()).data;
    expect(await pay()).toMatchObject({ code: 'ALREADY_SETTLED', data: { attempt_id } });
    await expectPaid(2000);
    expect((await pay({ idempotency_key: 'on purpose' })).code).toBe('SETTLED');
    await expectPaid(4000);
  });

  test('asking again says when the seller was not asked, and what it said when it was', async () => {
    const { governor, seller, named, asOperator } = await paidAndNotDelivered();
    const askAgain = () => governor.ask('reconcile_receipt', named);
    const notAsked = (code) => ({ code, message: expect.stringMatching(/^The seller was not asked/) });

    await governor.must('freeze');
    expect(await askAgain()).toMatchObject(notAsked('FROZEN'));
    await governor.must('unfreeze', {}, asOperator);
    await governor.must('lock');
    expect(await askAgain()).toMatchObject(notAsked('WALLET_LOCKED'));
    expect(seller.sales).toHaveLength(1);

    await governor.must('unlock', asOperator);
    seller.onPayment = conduct.neverBroadcasts500;
    expect((await askAgain()).data.reason).toMatch(/still not delivered.*HTTP 500/);
    expect(seller.sales).toHaveLength(2);
  });

  test.each([
    [1, 121],
    [300, 420],
    [86_400, 900],
  ])(
    'under an offer of %i s, the answer to a payment is awaited for %i s',
    async (maxTimeoutSeconds, seconds) => {
      const { seller, session } = await startScene({ on });
      seller.offers = [seller.offer({ maxTimeoutSeconds })];
      const timers = vi.spyOn(globalThis, 'setTimeout');
      onTestFinished(() => timers.mockRestore());
      expect((await session.buy('seller')).ok).toBe(true);
      expect(timers.mock.calls.map(([, ms]) => ms)).toContain(seconds * 1000);
    },
  );
});
