import { base58 } from '@scure/base';
import { VersionedMessage } from '@solana/web3.js';
import { createSIWxMessage, parseSIWxHeader, verifySIWxSignature } from '@x402/extensions/sign-in-with-x';
import { expect, onTestFinished, test } from 'vitest';
import { PASSPHRASE } from './support/governor.ts';
import { BASE_SEPOLIA, newBaseAccount, startTestBase } from './support/local-base.ts';
import { SOL } from './support/local-chain.ts';
import { startAccountSeller } from './support/official-account-seller.ts';
import { startOfficialBaseFacilitator } from './support/official-base.ts';
import { DEVNET, startOfficialFacilitator } from './support/official-facilitator.ts';
import { startPayScene } from './support/pay.ts';

type Scene = Awaited<ReturnType<typeof startPayScene>>;

async function onSolana({ chain, seller, address }: Scene) {
  const facilitator = await startOfficialFacilitator(chain.url);
  onTestFinished(() => facilitator.close());
  chain.fund(facilitator.feePayer, { lamports: SOL });
  return { address, shop: await startAccountSeller(facilitator.url, { [DEVNET]: seller.payTo }, DEVNET) };
}

/** Solana is on as well, and the seller takes a sign-in from it too, so only the record of who paid tells which to use. */
async function onBase({ governor, asOperator, seller }: Scene) {
  const base = await startTestBase();
  const facilitator = await startOfficialBaseFacilitator(base);
  onTestFinished(() => facilitator.close());
  const on = { network: 'devnet', chain: 'base' };
  await governor.must('enable_network', { ...on, rpc_url: base.url }, asOperator);
  const { address } = await governor.must('create_wallet', { ...on, passphrase: PASSPHRASE });
  await base.fund(address, { usdc: 1_000_000n });
  const payees = { [DEVNET]: seller.payTo, [BASE_SEPOLIA]: newBaseAccount().address };
  return { address, shop: await startAccountSeller(facilitator.url, payees, BASE_SEPOLIA) };
}

test.each([
  ['Solana', onSolana],
  ['Base', onBase],
])('on %s, a job is polled and credit is used at the official seller', async (_name, start) => {
  const scene = await startPayScene();
  const { governor, asOperator, pay, permit, session } = scene;
  const { shop, address } = await start(scene);
  await permit(shop.url);

  const job = await pay(`${shop.url}/jobs`, { method: 'POST' });
  expect(job.status).toBe(202);
  const poll = `${shop.url}/jobs/7?key=buyer-secret`;
  expect(await (await pay(poll)).json()).toEqual({ status: 'running' });
  expect(await session.ask('paid_fetch', { url: poll })).toMatchObject({
    ok: true,
    data: { output: { status: 'done' } },
  });

  const call = () =>
    pay(`${shop.url}/call`, {
      method: 'POST',
      body: '{"q":1}',
      headers: { 'content-type': 'application/json' },
    });
  await pay(`${shop.url}/top-up`, { method: 'POST' });
  expect(await (await call()).json()).toEqual({ q: 1, left: 1 });
  const service = { network: 'devnet', service_id: 'call', url: `${shop.url}/call`, method: 'POST' };
  await governor.must('approve_service', { ...service, pay_to: address, max_amount: '1' }, asOperator);
  expect((await session.buy('call', 'Hello')).data.output).toEqual({ text: 'Hello', left: 0 });
  const spent = await call();
  expect([spent.status, await spent.json()]).toEqual([402, { error: 'Top up first.' }]);

  // This one is paid when the sign-in is not enough, and then never again.
  for (const code of ['SETTLED', 'FREE'])
    expect((await session.ask('paid_fetch', { url: `${shop.url}/report` })).code).toBe(code);
  await governor.must('reconcile');
  expect(await session.budget()).toMatchObject({ settled: '9000', held: '0' });

  expect(new Set(shop.signIns.map((signIn) => signIn.address))).toEqual(new Set([address]));
  const { events } = await governor.must('list_events', { session_id: session.id });
  expect(events.filter(({ kind }) => kind === 'SELLER_SIGN_IN')).toHaveLength(shop.signIns.length);
  expect(JSON.stringify([events, shop.signIns])).not.toMatch(/buyer-secret|Sign in to the shop/);
  await governor.must('verify_audit');
});

test('only our own text is signed, for the permitted site, and only while the agent could buy', async () => {
  const { governor, asOperator, seller, session, address } = await startPayScene();
  const { host, origin } = new URL(seller.url);
  const proofs: string[] = [];
  const askPrice = seller.onUnpaid;
  let onAsked = async () => {};
  seller.offers = [];
  seller.onUnpaid = (response) => {
    const proof = response.req.headers['sign-in-with-x'] as string | undefined;
    if (!proof) return void onAsked().then(() => askPrice(response));
    proofs.push(proof);
    response.end();
  };
  function signIn(changes = {}, chainId = DEVNET) {
    const info = {
      domain: host,
      uri: seller.url,
      version: '1',
      nonce: 'abcdef123456',
      issuedAt: new Date().toISOString(),
    };
    const supportedChains = [{ chainId, type: 'ed25519' }];
    seller.extensions = { 'sign-in-with-x': { info: { ...info, ...changes }, supportedChains } };
    return session.ask('paid_fetch', { url: seller.url });
  }

  for (const changes of [
    { domain: 'other.example' },
    { uri: 'https://other.example/' },
    { resources: ['urn:recap:e30'] },
    { statement: 'Hello\nURI: https://other.example' },
    { nonce: 'abcdef123456\nResources:' },
    { issuedAt: '2020-01-01T00:00:00Z' },
    { issuedAt: '2099-01-01T00:00:00Z' },
  ])
    expect((await signIn(changes)).code, JSON.stringify(changes)).toBe('SIGN_IN_FAILED');
  expect((await signIn({}, 'eip155:1')).message).toMatch(/only on "eip155:1", where no wallet is on/);
  expect(proofs).toEqual([]);

  const far = {
    uri: `${origin}/admin`,
    statement: 'I give away all.',
    expirationTime: '2099-01-01T00:00:00Z',
  };
  expect((await signIn(far)).code).toBe('FREE');
  const proof = parseSIWxHeader(proofs[0]);
  expect(await verifySIWxSignature(proof)).toEqual({ isValid: true, payer: address });
  expect([proof.uri, proof.statement]).toEqual([seller.url, undefined]);
  expect(Date.parse(proof.expirationTime!) - Date.parse(proof.issuedAt)).toBe(300_000);
  const text = Buffer.from(createSIWxMessage(proof, address));
  expect(text.includes(Buffer.from(base58.decode(address)))).toBe(false);
  expect(() => VersionedMessage.deserialize(text)).toThrow();

  onAsked = () => governor.must('freeze');
  expect((await signIn()).code).toBe('FROZEN');
  await governor.must('unfreeze', {}, asOperator);
  onAsked = () => governor.must('remove_permit', { network: 'devnet', permit_id: 'permit-1' });
  expect((await signIn()).code).toBe('UNKNOWN_SERVICE');
  expect(proofs).toHaveLength(1);
});
