import { expect, test, vi } from 'vitest';
import { LONGEST_WAIT_MS } from '../src/main/core/gate/minute-queue.ts';
import { systemClock } from '../src/main/platform/timing/clock.ts';
import { skippingClock } from './support/governor.ts';
import { startPayScene } from './support/pay.ts';

test("a burst on /pay waits its turn under the minute's cap, for a bounded time", async () => {
  const clock = skippingClock();
  const { governor, pay, seller, session, purchases } = await startPayScene({ now: clock.now });
  // The scene skips every pause, and the queue would then poll without rest.
  vi.spyOn(systemClock, 'sleep').mockRestore();
  await governor.must('set_policy', { network: 'devnet', minute_cap: '2000' });
  const answered: string[] = [];
  /** Gives its reply, and returns once Governor has its price. */
  async function send(name: string, signal?: AbortSignal) {
    const reply = pay(undefined, { method: 'POST', body: JSON.stringify({ text: name }), signal }).then(
      async (response) => (answered.push(name), { status: response.status, body: await response.text() }),
    );
    await expect.poll(() => seller.requests.at(-1)?.body, { timeout: 20_000 }).toContain(name);
    return { reply };
  }
  expect((await (await send('first')).reply).status).toBe(200);

  const leaving = new AbortController();
  const gone = await send('gone', leaving.signal);
  const [second, third] = [await send('second'), await send('third')];
  leaving.abort();
  await expect(gone.reply).rejects.toThrow();
  const elsewhere = await session.ask('paid_fetch', { url: seller.url, method: 'POST', body: '{}' });
  expect(elsewhere).toMatchObject({
    code: 'RATE_CAP_EXCEEDED',
    message: expect.stringMatching(/again in \d+ sec/),
  });
  expect(answered).toEqual(['first']);

  clock.skip(63_000);
  expect((await second.reply).status).toBe(200);
  clock.skip(LONGEST_WAIT_MS - 63_000);
  expect(await third.reply).toMatchObject({
    status: 402,
    body: expect.stringContaining('RATE_CAP_EXCEEDED'),
  });

  // No wait can help a price that is above the cap.
  await governor.must('set_policy', { network: 'devnet', minute_cap: '1999' });
  expect((await (await send('dear')).reply).status).toBe(402);
  expect(answered).toEqual(['first', 'second', 'third', 'dear']);
  expect((await purchases()).filter(({ status }) => status !== 'DENIED')).toHaveLength(2);
});
