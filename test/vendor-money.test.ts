import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Keypair, PublicKey } from '@solana/web3.js';
import Sqlite from 'better-sqlite3';
import { Agent, request } from 'undici';
import { describe, expect, onTestFinished, test } from 'vitest';
import { openSetupFile } from '../src/main/features/vendor/setup-file.ts';
import { keyFromSeed, newSeed } from '../src/main/core/custody/key.ts';
import { parseKeypair } from '../src/main/payments/solana/keys.ts';
import { decrypt, encrypt } from '../src/main/core/custody/vault.ts';
import { faults } from './support/faulty-rpc.ts';
import { PASSPHRASE as passphrase } from './support/governor.ts';
import { closeUsdcAccount, SOL } from './support/local-chain.ts';
import { scratchDirectory } from './support/scratch.ts';
import { loopbackCertificate } from './support/tls.ts';
import { openTestVendor, startShop } from './support/vendor-shop.ts';
import { BLOCKS_TO_PROVE_EXPIRY } from './support/x402-buyer.ts';

const PATIENTLY = { timeout: 30_000 };
const newAddress = () => Keypair.generate().publicKey.toBase58();

/** A shop with one order whose job failed, and 1 USDC besides. */
async function startOwing() {
  const shop = await startShop();
  shop.chain.fund(shop.address, { usdc: 1_000_000n });
  shop.endpoint.answer = (response) => response.writeHead(500).end();
  const pay = await shop.signed();
  const { order_id } = (await (await pay()).json()).data;
  const gained = async () => (await shop.balanceOf(shop.payer)) - 998_000n;
  return { ...shop, pay, gained, refund: { order_id, passphrase } };
}

function editOrders(dataDir: string, sql: string) {
  const database = new Sqlite(join(dataDir, 'vendor', 'devnet', 'orders.sqlite3'));
  database.exec(sql);
  database.close();
}

describe('a refund', () => {
  test('asked for five times at once and again later, is sent once, and ends the order', async () => {
    const { vendor, refund, gained, pay, endpoint } = await startOwing();
    const replies = await Promise.all(Array.from({ length: 5 }, () => vendor.must('vendor_refund', refund)));
    replies.push(await vendor.must('vendor_refund', refund));
    expect([new Set(replies.map(({ receipt }) => receipt)).size, await gained()]).toEqual([1, 2000n]);

    const order = await vendor.must('vendor_recheck_order', { order_id: refund.order_id });
    expect(order).toMatchObject({ status: 'REFUNDED', refund_transaction: replies[0].receipt });
    expect([(await pay()).status, endpoint.requests.length]).toEqual([410, 1]);
    expect(await vendor.must('vendor_status')).toMatchObject({ refunds_due: '0', refunded: '2000' });
  });

  test('waits for a job that is being tried again, and takes a delivered order out of revenue', async () => {
    const { vendor, refund, endpoint, pay } = await startOwing();
    const asked = Promise.withResolvers<() => void>();
    endpoint.answer = (response) => asked.resolve(() => response.end('Late'));
    const retried = vendor.must('vendor_recheck_order', { order_id: refund.order_id });
    const finish = await asked.promise;
    expect((await vendor.ask('vendor_refund', refund)).code).toBe('NOT_REFUNDABLE');
    finish();
    await retried;
    expect([await (await pay()).text(), (await vendor.must('vendor_revenue')).revenue]).toEqual([
      'Late',
      '2000',
    ]);

    await vendor.must('vendor_refund', refund);
    expect((await vendor.must('vendor_revenue')).revenue).toBe('0');
  });

  test('pays the rent of an account that the buyer has closed only when told to', async () => {
    const { vendor, refund, chain, buyer, balanceOf, payer } = await startOwing();
    await closeUsdcAccount(chain, buyer);

    expect((await vendor.ask('vendor_refund', refund)).code).toBe('RECIPIENT_ACCOUNT_MISSING');
    expect((await vendor.ask('vendor_refund_due', { passphrase })).message).toMatch(/no USDC account/);
    await vendor.must('vendor_refund', { ...refund, open_account: true });
    expect(await balanceOf(payer)).toBe(2000n);
  });

  test('all that are due go in one call', async () => {
    const { vendor, buy, gained } = await startOwing();
    await buy();
    expect(await vendor.must('vendor_refund_due', { passphrase })).toEqual({
      refunded: '4000',
      refunded_count: 2,
      still_owed: '0',
      still_owed_count: 0,
      unfinished: [],
    });
    expect([(await vendor.must('vendor_refund_due', { passphrase })).refunded, await gained()]).toEqual([
      '0',
      2000n,
    ]);
  });

  test('goes only to whom the chain says paid, and only once, whatever the order book says', async () => {
    const { vendor, refund, gained, payer, balanceOf, address } = await startOwing();
    for (const edit of [`payer = '${newAddress()}'`, 'amount = 900000', "message_hash = 'another'"]) {
      editOrders(vendor.dataDir, `CREATE TABLE kept AS SELECT * FROM orders; UPDATE orders SET ${edit}`);
      expect((await vendor.ask('vendor_refund', refund)).code).toBe('ORDER_TAMPERED');
      editOrders(vendor.dataDir, 'REPLACE INTO orders SELECT * FROM kept; DROP TABLE kept');
    }
    const { receipt } = await vendor.must('vendor_refund', refund);

    editOrders(vendor.dataDir, "DELETE FROM transfers; UPDATE orders SET status = 'REFUND_DUE'");
    expect(await vendor.must('vendor_refund', refund)).toMatchObject({ receipt, destination: payer });
    expect([await gained(), await balanceOf(address)]).toEqual([2000n, 1_000_000n]);
  });
});

describe.for(['refund', 'withdrawal'] as const)('a %s', (kind) => {
  async function startSending() {
    const shop = await startOwing();
    const withdrawal = {
      network: 'devnet',
      to: shop.payer,
      amount: '2000',
      idempotency_key: 'once',
      passphrase,
    };
    const call: [string, object] =
      kind === 'refund' ? ['vendor_refund', shop.refund] : ['vendor_withdraw', withdrawal];
    return { ...shop, call };
  }
  const statuses = async (vendor: ReturnType<typeof openTestVendor>) =>
    (await vendor.must('vendor_transfers')).transfers.map(({ status }: any) => status);

  test('whose reply is lost stays open, is not sent again, and settles by itself', async () => {
    const { vendor, node, call, gained, payer } = await startSending();
    node.fault = faults.only('sendTransaction', async (_call, forward) => {
      await forward();
      node.fault = faults.down;
      return 'hang up';
    });
    for (let tries = 0; tries < 2; tries++) expect((await vendor.ask(...call)).code).toBe('TRANSFER_PENDING');
    if (kind === 'withdrawal') {
      const keyless = await vendor.ask('vendor_withdraw', {
        network: 'devnet',
        to: payer,
        amount: '2000',
        passphrase,
      });
      expect(keyless.message).toMatch(/still unresolved/);
    }

    node.fault = faults.none;
    await expect.poll(() => statuses(vendor), PATIENTLY).toEqual(['SETTLED']);
    await vendor.must(...call);
    expect(await gained()).toBe(2000n);
  });

  test.for([
    ['before the node has it', false],
    ['after the node has it', true],
  ] as const)('from a process that is killed %s is sent once', async ([, reachesNode]) => {
    const { vendor, node, chain, call, gained } = await startSending();
    await vendor.close();
    const child = spawn(process.execPath, [
      join(import.meta.dirname, 'support/dying-vendor.ts'),
      JSON.stringify({ dataDir: vendor.dataDir, call }),
    ]);
    onTestFinished(() => void child.kill('SIGKILL'));
    node.fault = faults.only('sendTransaction', async (_call, forward) => {
      if (reachesNode) await forward();
      child.kill('SIGKILL');
      return 'hang up';
    });
    expect(await once(child, 'exit')).toEqual([null, 'SIGKILL']);
    node.fault = faults.none;

    const restarted = openTestVendor(vendor.dataDir);
    expect((await restarted.ask(...call)).code).toBe(reachesNode ? 'OK' : 'TRANSFER_PENDING');
    expect(await gained()).toBe(reachesNode ? 2000n : 0n);
    chain.skipBlocks(BLOCKS_TO_PROVE_EXPIRY);
    await restarted.must(...call);
    expect(await statuses(restarted)).toEqual(reachesNode ? ['SETTLED'] : ['SETTLED', 'RELEASED']);
    expect(await gained()).toBe(2000n);
  });
});

test('a withdrawal that is repeated with no key is taken for a retry, for an hour', async () => {
  let nowMs = Date.now();
  const { vendor, chain, address, balanceOf } = await startShop({ now: () => nowMs });
  chain.fund(address, { usdc: 1_000_000n });
  const withdrawal = { network: 'devnet', to: newAddress(), amount: '100', passphrase };
  const { receipt } = await vendor.must('vendor_withdraw', withdrawal);
  expect(await vendor.ask('vendor_withdraw', withdrawal)).toMatchObject({
    code: 'ALREADY_SENT',
    message: expect.stringContaining(receipt),
  });
  await vendor.must('vendor_withdraw', { ...withdrawal, idempotency_key: 'on purpose' });
  nowMs += 61 * 60_000;
  await vendor.must('vendor_withdraw', withdrawal);
  expect(await balanceOf(withdrawal.to)).toBe(300n);
});

describe('the passphrase', () => {
  test('a public network needs one, and play money does not', async () => {
    const { servers } = await startShop();
    const vendor = openTestVendor();
    expect((await vendor.ask('vendor_set_network', servers)).code).toBe('VENDOR_PASSPHRASE_NOT_SET');
    expect((await vendor.ask('vendor_status', { network: 'devnet' })).code).toBe('PAYMENT_SETUP_REQUIRED');
    await vendor.must('vendor_withdraw', {
      network: 'local',
      to: newAddress(),
      amount: '10000000',
      asset: 'sol',
    });
  });

  test('nothing that moves or redirects money goes without it, and selling needs none', async () => {
    const { vendor, refund, servers, buy, gained, payer, endpoint } = await startOwing();
    const path = join(scratchDirectory(), 'key.json');
    const before = [await vendor.must('vendor_setup'), await vendor.must('vendor_products')];
    for (const [name, input] of Object.entries({
      vendor_refund: { order_id: refund.order_id },
      vendor_refund_due: {},
      vendor_withdraw: { network: 'devnet', to: payer, amount: '1' },
      vendor_open_token_account: {},
      vendor_set_network: servers,
      vendor_listen: { network: 'devnet', port: 0 },
      vendor_set_product: { product_id: 'forecast', price: '1' },
      vendor_remove_product: { product_id: 'forecast' },
      vendor_try_product: { product_id: 'forecast', input: { city: 'Oslo' } },
      vendor_export_key: { network: 'devnet', path },
      vendor_unlock: {},
      vendor_reset: { confirm: true },
    })) {
      expect((await vendor.ask(name, input)).code, name).toBe('PASSPHRASE_REQUIRED');
      expect((await vendor.ask(name, { ...input, passphrase: 'a guess' })).code, name).toBe(
        'WRONG_PASSPHRASE',
      );
    }
    expect((await vendor.ask('vendor_set_passphrase', { new_passphrase: 'another long one' })).code).toBe(
      'PASSPHRASE_EXISTS',
    );
    expect([await vendor.must('vendor_setup'), await vendor.must('vendor_products'), await gained()]).toEqual(
      [...before, 0n],
    );

    await vendor.must('vendor_change_passphrase', { passphrase, new_passphrase: 'another long one' });
    await vendor.close();
    const [shop] = await openTestVendor(vendor.dataDir).start();
    endpoint.answer = (response) => response.end('Sunny');
    expect((await buy(undefined, shop!.listener.url()!)).status).toBe(200);
  });

  test('an edited, older, resealed or unsealed set-up sells nothing, and a reset keeps the wallet', async () => {
    const { vendor, sell, url, address, servers } = await startShop();
    const [directory, copy] = [join(vendor.dataDir, 'vendor'), scratchDirectory()];
    const path = join(directory, 'setup.json');
    const older = readFileSync(path, 'utf8');
    await sell({ price: '3000' });
    const { seal_key: sealKey } = await vendor.must('vendor_setup');
    const files = ['setup.json', 'seal.json', 'vault.json'];
    for (const name of files) cpSync(join(directory, name), join(copy, name));
    // As someone who can read the key file, and does not know the passphrase.
    const replacing = (from: string, to: string) => () => {
      const key = Buffer.from(readFileSync(join(directory, 'unlock.key'), 'utf8'), 'hex');
      const envelope = JSON.parse(readFileSync(path, 'utf8'));
      const text = JSON.stringify(decrypt(key, Buffer.from(envelope.content, 'base64')));
      expect(text).toContain(from);
      const content = Buffer.from(encrypt(key, JSON.parse(text.replace(from, to)))).toString('base64');
      writeFileSync(path, JSON.stringify({ ...envelope, content }));
    };
    const stranger = openSetupFile(directory);
    const reseal = () => stranger.write(stranger.read(), Number.MAX_SAFE_INTEGER, keyFromSeed(newSeed()));

    for (const tamper of [
      replacing(address, newAddress()),
      replacing('node-secret', 'another'),
      replacing(servers.facilitator_url, `${servers.facilitator_url}/another`),
      () => writeFileSync(path, readFileSync(path, 'utf8').replace('"content": "', '"content": "AAAA')),
      () => writeFileSync(path, older),
      () => rmSync(path),
      () => rmSync(join(directory, 'vault.json')),
      reseal,
    ]) {
      for (const name of files) cpSync(join(copy, name), join(directory, name));
      tamper();
      const quote = await fetch(`${url}/api/forecast`, { method: 'POST' });
      expect([quote.status, await quote.text()]).toEqual([503, expect.not.stringContaining(directory)]);
      const restarted = openTestVendor(vendor.dataDir, tamper === reseal ? { sealKey } : {});
      await expect(restarted.start()).rejects.toMatchObject({
        code: expect.stringMatching(/TAMPERED|MISSING/),
      });
    }
    await vendor.close();
    for (const mistyped of ['', 'abc!', sealKey.slice(4)])
      expect(() => openSetupFile(directory, mistyped)).toThrow('--seal-key is not a key');
    expect(() => openSetupFile(directory, sealKey).read()).toThrow('another key than --seal-key');

    const owner = openTestVendor(vendor.dataDir);
    expect((await owner.ask('vendor_set_network', { ...servers, passphrase })).code).toBe('VENDOR_TAMPERED');
    const keyFile = join(copy, 'key.json');
    await owner.must('vendor_export_key', { network: 'devnet', path: keyFile, passphrase });
    expect(keyFromSeed(parseKeypair(readFileSync(keyFile, 'utf8'), keyFile)).address).toBe(address);
    await owner.must('vendor_reset', { confirm: true, passphrase });
    expect((await owner.must('vendor_set_network', { ...servers, passphrase })).networks).toMatchObject([
      { wallet: address },
    ]);
  });
});

describe('a public shop', () => {
  test('its node and facilitator are checked, and its USDC account is opened in one call', async () => {
    const { vendor, chain, address, servers, buy } = await startShop({ funded: false });
    const changing = async (changes: object) =>
      (await vendor.ask('vendor_set_network', { ...servers, passphrase, ...changes })).code;
    expect(await changing({ network: 'mainnet' })).toBe('WRONG_CHAIN');
    expect(await changing({ facilitator_url: chain.url })).toBe('FACILITATOR_UNAVAILABLE');
    expect((await vendor.must('vendor_status')).problems).toMatchObject([{ code: 'TOKEN_ACCOUNT_MISSING' }]);
    expect((await vendor.ask('vendor_open_token_account', { passphrase })).message).toMatch(/Add SOL/);

    await chain.connection.requestAirdrop(new PublicKey(address), Number(SOL));
    await vendor.must('vendor_open_token_account', { passphrase });
    expect([(await vendor.must('vendor_status')).ready, (await buy()).status]).toEqual([true, 200]);
  });

  test('it stays open when it is told to move to a port that is taken', async () => {
    const { vendor, chain, servers, buy } = await startShop();
    const port = Number(new URL(chain.url).port);
    for (const [name, input] of Object.entries({
      vendor_listen: { network: 'devnet' },
      vendor_set_network: servers,
    }))
      expect((await vendor.ask(name, { ...input, port, passphrase })).code, name).toBe('PORT_UNAVAILABLE');
    expect((await buy()).status).toBe(200);
  });

  test('it listens with TLS or behind a proxy, never in the clear, and serves no administration', async () => {
    const { vendor, url } = await startShop();
    const listen = (listener: object) =>
      vendor.ask('vendor_listen', { network: 'devnet', passphrase, ...listener });
    const { cert, certFile, keyFile } = await loopbackCertificate(scratchDirectory());
    for (const listener of [
      { host: '0.0.0.0' },
      { behind_proxy: true },
      { tls_cert: certFile, tls_key: certFile },
    ])
      expect((await listen(listener)).code).toBe('INVALID_SETTINGS');
    for (const path of ['/v1/vendor_status', '/v1/vendor_pause', '/openapi.json', '/mcp'])
      expect((await fetch(url + path, { method: 'POST' })).status).toBe(404);

    const port = Number(new URL(url).port);
    const dispatcher = new Agent({ connect: { ca: cert } });
    onTestFinished(() => dispatcher.destroy());
    async function quoteAt(origin: string, headers = {}) {
      const reply = await request(`${origin}/api/forecast`, {
        method: 'POST',
        headers,
        dispatcher,
        reset: true,
      });
      await reply.body.dump();
      return reply.statusCode === 402
        ? JSON.parse(atob(String(reply.headers['payment-required']))).resource.url
        : reply.statusCode;
    }
    await listen({ port, tls_cert: certFile, tls_key: keyFile });
    expect(await quoteAt(`https://127.0.0.1:${port}`)).toBe(`https://127.0.0.1:${port}/api/forecast`);

    await listen({ behind_proxy: true, public_url: 'https://shop.example' });
    expect(await quoteAt(url, { host: 'shop.example', 'x-forwarded-proto': 'https' })).toBe(
      'https://shop.example/api/forecast',
    );
    expect([await quoteAt(url), await quoteAt(url, { host: 'shop.example' })]).toEqual([403, 403]);
  });
});
