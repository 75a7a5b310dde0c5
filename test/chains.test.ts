// Several chains on one network: their keys, their one budget, and the choice among a seller's offers.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { generatePrivateKey, privateKeyToAccount } from 'viem/accounts';
import { describe, expect, onTestFinished, test } from 'vitest';
import { chainOn } from '../src/shared/networks.ts';
import { faults, startFaultyRpc } from './support/faulty-rpc.ts';
import { openTestGovernor, PASSPHRASE } from './support/governor.ts';
import { BASE_SEPOLIA, BASE_USDC, ETH, newBaseAccount, startTestBase } from './support/local-base.ts';
import { SOL, startTestChain, usdcBalance } from './support/local-chain.ts';
import { startOfficialBaseFacilitator } from './support/official-base.ts';
import { BASE_FINALITY_BLOCKS, startPublicBase } from './support/public-base.ts';
import { addressIn, backUp, restoreAndOpen } from './support/restore.ts';
import { scratchDirectory } from './support/scratch.ts';
import { conduct, startScriptedSeller } from './support/scripted-seller.ts';

const sealed = { passphrase: PASSPHRASE };
const [SOLANA, BASE] = [{ network: 'devnet' }, { network: 'devnet', chain: 'base' }];
const refused = (code: string, words: string | RegExp) => ({
  ok: false,
  code,
  message: typeof words === 'string' ? expect.stringContaining(words) : expect.stringMatching(words),
});

async function startBase() {
  const chain = await startTestBase();
  const facilitator = await startOfficialBaseFacilitator(chain);
  onTestFinished(() => facilitator.close());
  const node = await startPublicBase(chain.url);
  node.isLimited = false;
  const governor = await openTestGovernor();
  await governor.must('set_passphrase', { new_passphrase: PASSPHRASE });
  const urls = { rpc_url: node.url, facilitator_url: `${facilitator.url}?key=facilitator-secret` };
  await governor.must('enable_network', { ...BASE, ...urls }, sealed);
  return { chain, node, facilitator, governor };
}

/** Both chains are on with empty wallets, and a permitted seller takes either. */
async function startMarket() {
  const { governor, facilitator, ...base } = await startBase();
  const solanaChain = await startTestChain();
  const solana = { chain: solanaChain, node: await startFaultyRpc(solanaChain.url) };
  solana.node.isLimited = false;
  await governor.must('enable_network', { ...SOLANA, rpc_url: solana.node.url }, sealed);
  const wallets = {
    solana: (await governor.must('create_wallet', { ...SOLANA, ...sealed })).address,
    base: (await governor.must('create_wallet', { ...BASE, ...sealed })).address,
  };

  const seller = await startScriptedSeller(solanaChain);
  const basePayee = newBaseAccount().address;
  const onBase = (changes = {}) => ({
    ...seller.offer({ network: BASE_SEPOLIA, asset: BASE_USDC, payTo: basePayee.toLowerCase() }),
    extra: { name: 'USDC', version: '2' },
    ...changes,
  });
  const ask = (solanaPrice: number, basePrice: number) =>
    (seller.offers = [onBase({ amount: String(basePrice) }), seller.offer({ amount: String(solanaPrice) })]);
  seller.onPayment = async (sale) => {
    const { payment: paymentPayload } = sale;
    if (paymentPayload.accepted.network !== BASE_SEPOLIA) return conduct.honest(sale);
    const body = JSON.stringify({
      x402Version: 2,
      paymentPayload,
      paymentRequirements: paymentPayload.accepted,
    });
    const headers = { 'content-type': 'application/json' };
    const settled = await fetch(`${facilitator.url}/settle`, { method: 'POST', headers, body });
    sale.deliver((await settled.json()).transaction);
  };

  const permit = { permit_id: 'shop', network: 'devnet', match: seller.url, max_amount: '2500' };
  await governor.must('add_permit', permit, sealed);
  const agent = await governor.addAgent('buyer', { networks: ['devnet'] }, sealed);
  const session = await agent.session({ network: 'devnet' });
  const buy = (more = {}) => session.ask('paid_fetch', { url: seller.url, ...more });
  async function paid(more = {}) {
    const { ok, message, data } = await buy(more);
    expect(ok, message).toBe(true);
    return `${data.amount} on ${data.chain}`;
  }
  return { governor, solana, base, wallets, seller, basePayee, onBase, ask, permit, session, buy, paid };
}

describe("among a seller's offers", () => {
  test('the cheapest that a wallet can pay is taken, and one set of caps counts them all', async () => {
    const { governor, solana, base, wallets, seller, basePayee, ask, session, buy, paid } =
      await startMarket();
    ask(1000, 2000);
    expect(await buy()).toMatchObject(
      refused(
        'PAYMENT_SETUP_REQUIRED',
        new RegExp(`On Solana Devnet: .*${wallets.solana}.* On Base Sepolia: .*${wallets.base}`),
      ),
    );

    await base.chain.fund(wallets.base, { usdc: 1_000_000n });
    expect(await paid()).toBe('2000 on base');
    solana.chain.fund(wallets.solana, { usdc: 1500n });
    expect([await paid(), await paid()]).toEqual(['1000 on solana', '2000 on base']);
    ask(400, 300);
    const { data } = await buy();
    expect(data).toMatchObject({
      amount: '300',
      pay_to: basePayee,
      explorer_url: `https://sepolia.basescan.org/tx/${data.receipt}`,
    });

    // The only wallet that has the funds would pay more than the permit allows.
    ask(1000, 2600);
    expect(await buy()).toMatchObject(refused('PAYMENT_SETUP_REQUIRED', 'holds 0.0005 USDC'));
    expect(await session.budget()).toMatchObject({ settled: '5300', held: '0' });
    expect(await base.chain.usdcOf(basePayee)).toBe(4300n);
    expect(await usdcBalance(solana.chain.connection, seller.payTo)).toBe(1000n);

    await governor.must('set_policy', { network: 'devnet', wallet_daily_cap: '5400' });
    for (const prices of [
      [200, 300],
      [300, 200],
    ] as const) {
      ask(...prices);
      expect(await buy()).toMatchObject({ code: 'WALLET_CAP_EXCEEDED' });
    }
    const path = join(scratchDirectory(), 'expenses.csv');
    await governor.must('export_expenses', { path });
    expect(readFileSync(path, 'utf8').match(/(?<=,)(base|solana)\b/g)).toEqual([
      'base',
      'solana',
      'base',
      'base',
    ]);
    const found = await governor.must('search_purchases', {
      chain: 'base',
      pay_to: basePayee.toLowerCase(),
      outcome: 'paid',
    });
    expect(found.rows).toHaveLength(3);
    const { signing } = await governor.must('get_purchase_story', { attempt_id: data.attempt_id });
    expect(signing).toMatchObject({
      payer: wallets.base,
      chain_id: BASE_SEPOLIA,
      nonce: expect.stringMatching(/^0x/),
    });
    const { findings } = await governor.must('diagnose');
    expect(findings.find(({ check }) => check === 'Base Sepolia').message).toContain('no backup');
    await governor.must('verify_audit');
  });

  test('a chain that is down, off or not permitted stops no other, and guards know which is used', async () => {
    const { governor, solana, base, wallets, seller, basePayee, ask, permit, session, buy, paid } =
      await startMarket();
    await base.chain.fund(wallets.base, { usdc: 1_000_000n });
    solana.chain.fund(wallets.solana, { usdc: 1_000_000n });
    ask(1000, 1000);

    await governor.must('add_permit', { ...permit, pay_to: basePayee.toLowerCase() }, sealed);
    expect(await paid()).toBe('1000 on base');
    await governor.must('add_permit', permit, sealed);
    expect(await paid()).toBe('1000 on solana');

    await governor.must(
      'approve_service',
      { service_id: 'goods', network: 'devnet', url: seller.url },
      sealed,
    );
    ask(1000, 800);
    expect((await session.buy('goods')).data).toMatchObject({ status: 'SETTLED', pay_to: basePayee });

    const rule = "deny('Base again') :- proposed_chain(base), purchase_chain(_, buyer, devnet, base, _).";
    const blocking = {
      name: 'once',
      rule: `deny('No') :- proposed(_, _, _, _, '${basePayee.toLowerCase()}', _, _).`,
    };
    expect(await governor.ask('set_guard', blocking)).toMatchObject(refused('INVALID_ARGUMENTS', basePayee));
    await governor.must('set_guard', { name: 'once', rule });
    ask(1000, 900);
    expect(await buy()).toMatchObject({ ok: false, message: expect.stringContaining('Base again') });
    await governor.must('remove_guard', { name: 'once' }, sealed);
    await governor.must('remove_service', { network: 'devnet', service_id: 'goods' });

    const off = await governor.ask('disable_network', BASE);
    expect(off.message).toContain('Solana Devnet is still on');
    expect(await paid()).toBe('1000 on solana');
    expect(await governor.ask('enable_network', BASE)).toMatchObject({ code: 'PASSPHRASE_REQUIRED' });
    await governor.must('enable_network', BASE, sealed);

    // The cheaper wallet runs out among purchases that are all under way.
    await governor.must('withdraw', { ...BASE, to: basePayee, amount: '995700', ...sealed });
    await governor.must('enable_network', { ...BASE, rpc_url: `${base.node.url}/?again` }, sealed);
    const burst = await Promise.all([1, 2, 3, 4].map((key) => paid({ idempotency_key: `burst-${key}` })));
    expect(burst.sort()).toEqual(['1000 on solana', '1000 on solana', '900 on base', '900 on base']);
    await base.chain.fund(wallets.base, { usdc: 1_000_000n });

    const down = await startFaultyRpc(solana.chain.url);
    await governor.must('enable_network', { ...SOLANA, rpc_url: down.url }, sealed);
    down.fault = faults.down;
    ask(500, 900);
    expect(await paid()).toBe('900 on base');
    const calls = down.calls.length;
    expect([await paid(), down.calls.length]).toEqual(['900 on base', calls]);
    expect((await governor.must('get_attention')).node_problems).toMatchObject([{ chain: 'solana' }]);

    const allOff = await governor.ask('disable_network', { network: 'devnet' });
    expect(allOff.message).toMatch(/^Solana Devnet is off. Base Sepolia is off. Model calls/);
    expect((await buy()).code).toBe('PAYMENT_SETUP_REQUIRED');
  });

  test('one that cannot be paid is refused by its name, with what would be needed', async () => {
    const { governor, seller, onBase, buy } = await startMarket();
    const cases: [object, RegExp][] = [
      [onBase({ network: 'eip155:43114' }), /cannot pay on Avalanche.*USDC on Solana Devnet or Base Sepolia/],
      [onBase({ network: 'eip155:8453' }), /Base carries real money.*a session on mainnet/],
      [onBase({ network: 'stellar:pubnet' }), /only "stellar:pubnet".*USDC on Solana Devnet or Base Sepolia/],
      [onBase({ asset: newBaseAccount().address, extra: { name: 'EURC' } }), /"EURC".*only in Circle's USDC/],
      [onBase({ scheme: 'batch-settlement' }), /"exact".* scheme, only "batch-settlement"/],
      [seller.offer({ scheme: 'upto' }), /cannot pay "upto" on Solana Devnet.*on Base Sepolia/],
    ];
    for (const [offer, words] of cases) {
      seller.offers = [offer];
      expect(await buy()).toMatchObject(refused('INVALID_CHALLENGE', words));
    }

    await governor.must('disable_network', BASE);
    seller.offers = [onBase()];
    expect(await buy()).toMatchObject(
      refused('PAYMENT_SETUP_REQUIRED', /Base Sepolia is off.*network enable devnet --chain base/),
    );

    const challenge = 'Bearer realm="a, Payment b", Payment id="x", method="tempo", intent="charge"';
    seller.onUnpaid = (reply) => reply.writeHead(402, { 'www-authenticate': challenge }).end();
    expect(await buy()).toMatchObject(refused('INVALID_CHALLENGE', /by MPP.*only by x402/));
    expect(seller.sales).toEqual([]);
  });
});

describe('a Base wallet', () => {
  const fileWith = (content: string | Buffer) => {
    const path = join(scratchDirectory(), 'key.txt');
    writeFileSync(path, content);
    return path;
  };

  test('is imported as MetaMask exports it, and shares its key with no other network', async () => {
    const { governor, chain } = await startBase();
    const key = generatePrivateKey();
    const { address } = privateKeyToAccount(key);
    const importing = (on: object, content: string | Buffer) =>
      governor.ask('import_wallet', { ...on, path: fileWith(content), ...sealed });

    await governor.must('get_wallet');
    const playFile = readFileSync(join(governor.dataDir, 'wallets/local.json'), 'utf8');
    const playKey = Buffer.from(JSON.parse(playFile).slice(0, 32)).toString('hex');
    expect(await importing(BASE, playKey)).toMatchObject(refused('INVALID_KEYPAIR', 'the local network'));
    for (const content of ['', address, key.slice(0, -1), '0'.repeat(64), playFile]) {
      const reply = await importing(BASE, content);
      expect(reply).toMatchObject(refused('INVALID_KEYPAIR', 'is not an EVM private key'));
    }
    const saved = `\ufeff${key.slice(2).toUpperCase()}\r\n`;
    expect(await importing(BASE, Buffer.from(saved, 'utf16le'))).toMatchObject(
      refused('INVALID_KEYPAIR', 'as UTF-8'),
    );
    expect((await importing(BASE, saved)).data).toEqual({ ...BASE, address });
    expect(await importing(BASE, generatePrivateKey())).toMatchObject({ code: 'WALLET_EXISTS' });

    const real = await startFaultyRpc(chain.url);
    const mainnet = { network: 'mainnet', chain: 'base' };
    const enabling = (more = {}) =>
      governor.ask('enable_network', { ...mainnet, rpc_url: real.url, ...more }, sealed);
    expect(await enabling()).toMatchObject({ code: 'CONFIRMATION_REQUIRED' });
    expect(await enabling({ confirmation: 'spend real money' })).toMatchObject({ code: 'WRONG_CHAIN' });
    real.fault = faults.changing({ eth_chainId: () => '0x2105' });
    expect(await enabling({ confirmation: 'spend real money' })).toMatchObject({ ok: true });
    expect(await importing(mainnet, key)).toMatchObject(refused('INVALID_KEYPAIR', 'the devnet network'));
    expect(await governor.ask('get_wallet', { network: 'devnet', chain: 'polygon' })).toMatchObject(
      refused('INVALID_ARGUMENTS', 'Its chains are solana, base'),
    );

    const path = join(scratchDirectory(), 'exported.txt');
    await governor.must('export_wallet', { ...BASE, path, ...sealed });
    expect(readFileSync(path, 'utf8')).toBe(key);
    expect(await governor.must('get_wallet', BASE)).toMatchObject({
      address,
      explorer_url: `https://sepolia.basescan.org/address/${address}`,
      balances: { usdc: '0', coin: 'ETH', native: '0' },
      funding: chainOn('devnet', 'base').funding,
    });
  });

  test('is withdrawn from with no ETH and with some, once in any letter case', async () => {
    const { governor, chain } = await startBase();
    const { address } = await governor.must('create_wallet', { ...BASE, ...sealed });
    const to = newBaseAccount().address;
    const withdraw = (amount: string, more = {}) =>
      governor.ask('withdraw', { ...BASE, to: to.toLowerCase(), amount, ...sealed, ...more });
    await chain.fund(address, { usdc: 1_000_000n });

    expect((await withdraw('1000')).data).toMatchObject({
      status: 'SETTLED',
      chain: 'base',
      destination: to,
    });
    expect(await withdraw('1000', { to })).toMatchObject({ code: 'ALREADY_SENT' });
    expect(await withdraw('1', { asset: 'sol' })).toMatchObject(refused('INVALID_ARGUMENTS', 'usdc or eth'));

    await chain.fund(address, { wei: ETH });
    const { receipt } = (await withdraw('2000')).data;
    expect((await chain.client.getTransaction({ hash: receipt })).from).toBe(address.toLowerCase());
    expect((await withdraw(String(ETH / 2n), { asset: 'eth' })).data).toMatchObject({ kind: 'eth' });
    expect([await chain.usdcOf(to), await chain.client.getBalance({ address: to })]).toEqual([
      3000n,
      ETH / 2n,
    ]);
    expect((await governor.must('list_transfers', BASE)).transfers).toHaveLength(3);
    expect((await governor.must('list_transfers', { chain: 'solana' })).transfers).toEqual([]);
  });
});

test('a restore drops no key of any chain, and pays on none what it forgot on another', async () => {
  const { governor, solana, base, wallets, seller, ask, paid } = await startMarket();
  const { url } = seller;
  await base.chain.fund(wallets.base, { usdc: 1_000_000n });
  solana.chain.fund(wallets.solana, { usdc: 1_000_000n, lamports: SOL });
  const backup = await backUp(governor);
  expect((await governor.must('list_networks')).other_chains[0]).toMatchObject({ backed_up: true });
  ask(2000, 1000);
  expect(await paid({ idempotency_key: 'order-7' })).toBe('1000 on base');
  await governor.close();

  // On a new machine, where a Base wallet was made before the backup was found.
  const other = await openTestGovernor();
  await other.must('set_passphrase', { new_passphrase: PASSPHRASE });
  await other.must('enable_network', { ...BASE, rpc_url: base.node.url }, sealed);
  const spare = (await other.must('create_wallet', { ...BASE, ...sealed })).address;
  await other.close();
  const restored = await restoreAndOpen(other.dataDir, backup, [PASSPHRASE]);
  expect(restored.result.keys).toContain(`The Base Sepolia key ${wallets.base} will be the wallet.`);
  expect((await restored.must('list_spare_keys')).keys).toMatchObject([{ ...BASE, address: spare }]);
  const [solanaKey, spareKey] = [join(scratchDirectory(), 'key'), join(scratchDirectory(), 'key')];
  await restored.must('export_wallet', { ...SOLANA, path: solanaKey, ...sealed });
  await restored.must('export_wallet', { ...BASE, address: spare.toLowerCase(), path: spareKey, ...sealed });
  expect(addressIn(solanaKey)).toBe(wallets.solana);
  expect(privateKeyToAccount(readFileSync(spareKey, 'utf8') as never).address).toBe(spare);

  await restored.must('unfreeze', {}, sealed);
  await restored.must('confirm_agent', { name: 'buyer' }, sealed);
  const session = await restored.as('buyer').session({ network: 'devnet' });
  const again = () => session.ask('paid_fetch', { url, idempotency_key: 'order-7' });
  ask(500, 1000);
  await session.ask('paid_fetch', { url });
  solana.chain.skipBlocks(1000);
  // Another URL, so that no blockhash from before the skip is remembered.
  await restored.must('enable_network', { ...SOLANA, rpc_url: `${solana.node.url}/?again` }, sealed);
  expect(await session.ask('paid_fetch', { url })).toMatchObject(
    refused('PAYMENT_SETUP_REQUIRED', 'could still land on Base Sepolia'),
  );

  base.node.settings.logRange = 10_000;
  base.chain.advance(4 * BASE_FINALITY_BLOCKS * 2000);
  expect((await session.ask('paid_fetch', { url })).data).toMatchObject({
    chain: 'solana',
    status: 'SETTLED',
  });
  expect((await again()).data).toMatchObject({ chain: 'base', amount: '1000', status: 'SETTLED' });
  expect(await usdcBalance(solana.chain.connection, wallets.solana)).toBe(999_500n);
});

test("the journal does not show a facilitator's URL, which may hold an API key", async () => {
  const { governor } = await startBase();
  const events = JSON.stringify(await governor.must('list_events'));
  expect(events).toContain('NETWORK_SET');
  expect(events).not.toContain('facilitator-secret');
});
