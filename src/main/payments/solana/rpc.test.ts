import { expect, test } from 'vitest';
import { faults, startFaultyRpc } from '../../../../test/support/faulty-rpc.ts';
import { instantClock } from '../../../../test/support/x402-buyer.ts';
import { createRpc } from './rpc.ts';

const ANSWER = { status: 200, headers: {}, body: Buffer.from('{"result":7}') };
const refusal = (status: number, retryAfter?: string) => ({
  ...ANSWER,
  status,
  headers: { 'retry-after': retryAfter },
});

function scriptedNode(...replies) {
  const clock = instantClock();
  const askedAt: number[] = [];
  const rpc = createRpc(async () => replies[askedAt.push(clock.now()) - 1], clock);
  return { clock, askedAt, ask: rpc.getFirstAvailableBlock };
}

test.for([
  ['server errors', [refusal(503), refusal(500), ANSWER], [0, 250, 750], 7],
  ['Retry-After in seconds', [refusal(429, '2'), ANSWER], [0, 2_000], 7],
  ['Retry-After as a date', [refusal(429, new Date(3_000).toUTCString()), ANSWER], [0, 3_000], 7],
  ["the public endpoints' Retry-After", [refusal(429, '10'), ANSWER], [0, 10_000], 7],
  ['a lasting rate limit', Array(9).fill(refusal(429, '20')), [0, 20_000, 40_000], 'RPC_UNAVAILABLE'],
  ['a rate limit with no Retry-After', [refusal(429), refusal(429), ANSWER], [0, 250, 750], 7],
  ['a refusal that will not pass', [refusal(401)], [0], 'RPC_UNAVAILABLE'],
  ['a redirect', [refusal(307)], [0], 'RPC_UNAVAILABLE'],
  ['a reply that is not JSON', [{ ...ANSWER, body: Buffer.from('<html>') }], [0], 'RPC_UNAVAILABLE'],
] as const)('retries are bounded and spaced: %s', async ([, replies, times, outcome]) => {
  const { ask, askedAt } = scriptedNode(...replies);
  expect(await ask().catch((error) => error.code)).toBe(outcome);
  expect(askedAt).toEqual(times);
});

test('a node that asks for a long pause is left alone until it is over', async () => {
  const { ask, askedAt, clock } = scriptedNode(refusal(429, '60'), ANSWER);
  await expect(ask()).rejects.toThrow('HTTP 429');
  await expect(ask()).rejects.toThrow('HTTP 429');
  await clock.sleep(60_000);
  expect([await ask(), askedAt]).toEqual([7, [0, 60_000]]);
});

test('no error holds the key in the URL, even when the node repeats it', async () => {
  const node = await startFaultyRpc('');
  const rpc = createRpc(`${node.url}/secret-in-path?api-key=secret-in-query`, instantClock());
  const echo = () => ({ error: { code: -1, message: 'Bad keys secret-in-path, secret-in-query' } });
  for (const fault of [faults.down, faults.rateLimited(), echo]) {
    node.fault = fault;
    await expect(rpc.getGenesisHash()).rejects.toThrow(/^The RPC node (?!.*secret)/);
  }
});
