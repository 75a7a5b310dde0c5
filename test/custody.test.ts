import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { base58 } from '@scure/base';
import { Keypair, PublicKey } from '@solana/web3.js';
import { expect, test } from 'vitest';
import { chainOn } from '../src/shared/networks.ts';
import { startDevnet } from './support/devnet.ts';
import { faults, startFaultyRpc } from './support/faulty-rpc.ts';
import { openTestGovernor, PASSPHRASE, skippingClock } from './support/governor.ts';
import { SOL, startTestChain } from './support/local-chain.ts';
import { scratchDirectory } from './support/scratch.ts';

const passphrase = PASSPHRASE;
const attended = { attended: true };
const address = () => Keypair.generate().publicKey.toBase58();

async function withPassphrase(options = {}) {
  const [governor, chain] = [await openTestGovernor(options), await startTestChain()];
  await governor.must('set_passphrase', { new_passphrase: passphrase });
  const enable = (input = {}) =>
    governor.ask('enable_network', { network: 'devnet', rpc_url: chain.url, ...input }, { passphrase });
  return { governor, chain, enable };
}

test('nothing about a public network can be set before a passphrase exists', async () => {
  const governor = await openTestGovernor();
  await governor.addAgent();
  const seller = {
    service_id: 's',
    url: 'https://seller.example/',
    method: 'GET',
    pay_to: address(),
    max_amount: '1',
  };
  for (const [name, input] of [
    ['set_policy', { network: 'devnet', per_call_cap: '1' }],
    ['enable_network', { network: 'devnet', rpc_url: 'http://127.0.0.1:1' }],
    ['create_wallet', { network: 'mainnet', passphrase }],
    ['approve_service', { network: 'devnet', ...seller }],
    ['add_agent', { name: 'new', networks: ['devnet'] }],
    ['set_agent', { name: 'buyer', networks: ['mainnet'] }],
    ['start_session', { network: 'devnet', task: 'Spend' }],
  ]) {
    expect((await governor.ask(name, input)).code, name).toBe('PASSPHRASE_NOT_SET');
  }
  expect((await governor.as('buyer').ask('start_session', { network: 'devnet', task: 'Spend' })).code).toBe(
    'NETWORK_NOT_GRANTED',
  );
});

test('with a passphrase, tightening is free and loosening needs it', async () => {
  const { governor, service, session, asOperator } = await startDevnet();
  for (const [name, input] of [
    ['set_policy', { network: 'devnet', per_call_cap: '2500', approval_above: '100' }],
    ['set_agent', { name: 'buyer', daily_cap: '9000', services: ['seller'] }],
    ['set_session_cap', { session_id: session.id, session_cap: '9000' }],
  ]) {
    await governor.must(name, input);
  }
  const { attempt_id } = (await session.buy('seller')).data;

  const loosenings = [
    ['decide_approval', { attempt_id, decision: 'approve' }],
    ['set_policy', { network: 'devnet', per_call_cap: '2501' }],
    ['set_policy', { network: 'devnet', approval_above: null }],
    ['set_policy', { network: 'sandbox', session_cap: '10001' }],
    ['set_agent', { name: 'buyer', daily_cap: null }],
    ['set_agent', { name: 'buyer', services: ['seller', 'other'] }],
    ['set_agent', { name: 'buyer', networks: ['devnet', 'mainnet'] }],
    ['add_agent', { name: 'another' }],
    ['set_session_cap', { session_id: session.id, session_cap: '9001' }],
    ['accept_policy', { session_id: session.id }],
    ['approve_service', { network: 'devnet', ...service, max_amount: '3001' }],
    ['enable_network', { network: 'devnet' }],
    ['pay_service', { network: 'devnet', service_id: 'seller', text: 'By hand.' }],
    ['purchase_service', { session_id: session.id, service_id: 'seller', text: 'As the agent.' }],
  ];
  for (const [name, input] of loosenings) {
    expect((await governor.ask(name, input)).code, name).toBe('PASSPHRASE_REQUIRED');
    expect((await governor.ask(name, input, { passphrase: 'a wrong guess' })).code, name).toBe(
      'WRONG_PASSPHRASE',
    );
    await governor.must(name, input, asOperator);
  }

  await governor.must('freeze');
  expect((await governor.ask('unfreeze')).code).toBe('PASSPHRASE_REQUIRED');
  await governor.must('disable_network', { network: 'devnet' });
  await governor.must('run_demo');
  expect((await governor.must('verify_audit')).seals).toBeGreaterThan(10);
});

test('the control room stays unlocked while it is used, locks when idle, and lends nothing to the CLI', async () => {
  const clock = skippingClock();
  const { governor } = await withPassphrase({ now: clock.now, isDaemon: true });
  let cap = 10_000;
  const raise = async (call) => (await governor.ask('set_policy', { session_cap: String(++cap) }, call)).code;

  expect(await raise(attended)).toBe('PASSPHRASE_REQUIRED');
  await governor.must('unlock', { passphrase }, attended);
  expect([await raise({}), await raise(attended)]).toEqual(['PASSPHRASE_REQUIRED', 'OK']);
  clock.skip(4 * 60_000);
  expect(await raise(attended)).toBe('OK');
  clock.skip(4 * 60_000);
  await governor.must('get_policy', {}, attended);
  clock.skip(60_000);
  expect(await raise(attended)).toBe('PASSPHRASE_REQUIRED');
  expect(await governor.must('get_custody')).toMatchObject({
    signing_unlocked: true,
    control_room_unlocked_until: null,
  });
});

test('after a restart the wallet is locked, says so and alerts, and unlocking lets the same purchase through', async () => {
  const first = await startDevnet();
  await first.governor.close();
  const governor = await openTestGovernor({ dataDir: first.governor.dataDir });
  const session = await governor.as('buyer').session({ network: 'devnet' });

  expect(await session.buy('seller')).toMatchObject({ code: 'WALLET_LOCKED', budget: { held: '0' } });
  expect(await governor.must('get_attention')).toMatchObject({ count: 1, locked_wallets: ['devnet'] });
  await governor.must('unlock', { passphrase });
  const paid = await session.buy('seller');
  expect(paid).toMatchObject({ code: 'SETTLED', data: { output: { sold: true }, simulation: false } });
  expect(paid.data.explorer_url).toBe(`https://explorer.solana.com/tx/${paid.data.receipt}?cluster=devnet`);
  expect(await first.balanceOf(first.seller.payTo)).toBe(2000n);

  await governor.must('lock');
  expect((await session.buy('seller', 'More.')).code).toBe('WALLET_LOCKED');
});

const reversingKeychain = (real) => ({
  isReal: () => real,
  encrypt: (secret) => Buffer.from(secret).reverse(),
  decrypt: (stored) => Buffer.from(stored).reverse().toString(),
});

test.each(['a keychain', 'an unlock file'])(
  'unlocking from %s allows signing and nothing else',
  async (way) => {
    const keychain = reversingKeychain(true);
    const first = await startDevnet({ keychain });
    const path = join(scratchDirectory(), 'unlock');
    if (way === 'a keychain') await first.governor.must('remember_in_keychain', { passphrase });
    else await first.governor.must('write_unlock_file', { path, passphrase });
    await first.governor.close();

    const options = way === 'a keychain' ? { keychain } : { env: { GOVERNOR_UNLOCK_FILE: path } };
    const governor = await openTestGovernor({ dataDir: first.governor.dataDir, ...options });
    expect((await (await governor.as('buyer').session({ network: 'devnet' })).buy('seller')).code).toBe(
      'SETTLED',
    );
    expect(
      (await governor.ask('set_policy', { network: 'devnet', per_call_cap: '9999' }, attended)).code,
    ).toBe('PASSPHRASE_REQUIRED');
  },
);

test('a keychain that protects nothing is refused', async () => {
  const { governor } = await withPassphrase({ keychain: reversingKeychain(false) });
  expect((await governor.ask('remember_in_keychain', { passphrase })).code).toBe('KEYCHAIN_UNAVAILABLE');
});

test('changing the passphrase keeps the key and the seals, and ends old unlock files', async () => {
  const first = await startDevnet();
  const path = join(scratchDirectory(), 'unlock');
  await first.governor.must('write_unlock_file', { path, passphrase });
  await first.governor.must('change_passphrase', {
    passphrase,
    new_passphrase: 'caf\u00e9 au lait, no sugar',
  });
  expect((await first.governor.ask('set_passphrase', { new_passphrase: passphrase })).code).toBe(
    'PASSPHRASE_EXISTS',
  );
  await first.governor.close();

  const governor = await openTestGovernor({
    dataDir: first.governor.dataDir,
    env: { GOVERNOR_UNLOCK_FILE: path },
  });
  expect(governor.logged).toEqual([expect.stringContaining('does not open the vault')]);
  expect((await governor.ask('unlock', { passphrase })).code).toBe('WRONG_PASSPHRASE');
  await governor.must('unlock', { passphrase: 'cafe\u0301 au lait, no sugar' });
  expect((await (await governor.as('buyer').session({ network: 'devnet' })).buy('seller')).code).toBe(
    'SETTLED',
  );
});

test('a Solana CLI keypair goes in and comes out the same, and is never overwritten', async () => {
  const { governor, enable } = await withPassphrase();
  await enable();
  const [keypair, folder] = [Keypair.generate(), scratchDirectory()];
  const [path, out] = [join(folder, 'id.json'), join(folder, 'out.json')];
  const wallet = { network: 'devnet', passphrase };

  writeFileSync(path, JSON.stringify([...keypair.secretKey].with(40, keypair.secretKey[40] ^ 1)));
  expect((await governor.ask('import_wallet', { ...wallet, path })).message).toMatch(
    /public half does not belong/,
  );
  writeFileSync(
    path,
    `\ufeff${JSON.stringify([...keypair.secretKey], null, 2).replaceAll('\n', '\r\n')}\r\n`,
  );
  expect(await governor.ask('import_wallet', { ...wallet, path })).toMatchObject({
    data: { address: keypair.publicKey.toBase58() },
    message: expect.stringContaining('Back it up'),
  });
  expect((await governor.ask('create_wallet', wallet)).code).toBe('WALLET_EXISTS');

  await governor.must('export_wallet', { ...wallet, path: out });
  expect(JSON.parse(readFileSync(out, 'utf8'))).toEqual([...keypair.secretKey]);
  if (process.platform !== 'win32') expect(statSync(out).mode & 0o077).toBe(0);
  expect((await governor.ask('export_wallet', { ...wallet, path })).code).toBe('FILE_EXISTS');
});

test("no file, reply or log holds a key or the passphrase, and no reply the node's API key", async () => {
  const { governor, session, agent, node } = await startDevnet();
  await session.buy('seller');
  const path = join(scratchDirectory(), 'key.json');
  await governor.must('export_wallet', { network: 'devnet', path, passphrase });
  await governor.must('backup', { path: join(governor.dataDir, 'backup') });
  const report = await governor.must('export_session', { session_id: session.id });
  node.fault = faults.down;

  const shown = [readFileSync(report.path, 'utf8'), ...governor.logged];
  for (const name of ['list_events', 'list_networks', 'list_agents', 'get_custody'])
    shown.push(JSON.stringify(await governor.ask(name)));
  shown.push(JSON.stringify(await governor.ask('get_wallet', { network: 'devnet' })));
  expect(shown.join()).not.toContain('node-secret');

  const seed = Buffer.from(JSON.parse(readFileSync(path, 'utf8')).slice(0, 32));
  const secrets = [
    seed,
    seed.toString('hex'),
    seed.toString('base64').slice(0, 40),
    base58.encode(seed),
    seed.join(),
    passphrase,
    agent.token,
  ];
  const files = readdirSync(governor.dataDir, { recursive: true, withFileTypes: true }).filter((file) =>
    file.isFile(),
  );
  const everything = Buffer.concat([
    Buffer.from(shown.join()),
    ...files.map((file) => readFileSync(join(file.parentPath, file.name))),
  ]);
  expect(secrets.filter((secret) => everything.includes(secret))).toEqual([]);
});

test('a node on another network is refused, and mainnet needs its confirmation typed', async () => {
  const { governor, chain, enable } = await withPassphrase();
  expect((await enable({ network: 'mainnet' })).code).toBe('CONFIRMATION_REQUIRED');
  expect((await enable({ network: 'mainnet', confirmation: 'spend real money' })).code).toBe('WRONG_CHAIN');
  expect((await enable({ rpc_url: 'http://node.example/' })).message).toMatch(/https/);

  const mainnet = await startFaultyRpc(chain.url);
  mainnet.fault = faults.changing({ getGenesisHash: () => chainOn('mainnet').nodeId });
  expect((await enable({ rpc_url: mainnet.url })).code).toBe('WRONG_CHAIN');
  expect((await governor.must('list_networks')).networks).toMatchObject([
    { enabled: false },
    { enabled: false },
  ]);
  expect(
    (await enable({ network: 'mainnet', confirmation: 'spend real money', rpc_url: mainnet.url })).ok,
  ).toBe(true);
});

test('balances are read from the chain, and are unknown rather than zero when it is down', async () => {
  const { governor, node, address } = await startDevnet();
  const wallet = () => governor.must('get_wallet', { network: 'devnet' });
  expect(await wallet()).toMatchObject({
    address,
    balances: { usdc: '1000000', has_token_account: true },
    problem: null,
  });
  node.fault = faults.down;
  expect(await wallet()).toMatchObject({ address, balances: null, problem: expect.stringContaining('RPC') });
});

test('the operator opens the token account and withdraws, journalled and with no alarm', async () => {
  const { governor, chain, balanceOf } = await startDevnet();
  const to = address();
  const withdrawal = { network: 'devnet', to, amount: '250000', passphrase };
  expect(await governor.must('withdraw', withdrawal)).toMatchObject({ status: 'SETTLED', amount: '250000' });
  await governor.must('withdraw', { ...withdrawal, asset: 'sol', amount: String(SOL / 10n) });
  expect(await balanceOf(to)).toBe(250_000n);
  expect((await governor.ask('withdraw', { ...withdrawal, amount: '750001' })).message).toMatch(
    /holds 0.750 USDC/,
  );
  expect((await governor.ask('create_token_account', { network: 'devnet', passphrase })).message).toMatch(
    /already has/,
  );
  await governor.close();

  chain.skipBlocks(100);
  const restarted = await openTestGovernor({ dataDir: governor.dataDir });
  await restarted.must('unlock', { passphrase });
  expect((await (await restarted.as('buyer').session({ network: 'devnet' })).buy('seller')).code).toBe(
    'SETTLED',
  );
  expect((await restarted.must('list_transfers')).transfers.map(({ kind }) => kind)).toEqual(['sol', 'usdc']);
  await restarted.must('freeze');
  expect((await restarted.ask('withdraw', withdrawal)).code).toBe('FROZEN');
  await restarted.must('verify_audit');
});

test('a wallet with only SOL can open its token account', async () => {
  const { governor, chain, enable } = await withPassphrase();
  await enable();
  const wallet = await governor.must('create_wallet', { network: 'devnet', passphrase });
  await chain.connection.requestAirdrop(new PublicKey(wallet.address), Number(SOL));
  const hasAccount = async () =>
    (await governor.must('get_wallet', { network: 'devnet' })).balances.has_token_account;
  expect(await hasAccount()).toBe(false);
  await governor.must('create_token_account', { network: 'devnet', passphrase });
  expect(await hasAccount()).toBe(true);
});

test('a withdrawal that is repeated after its reply was lost is not sent again', async () => {
  const clock = skippingClock();
  const { governor, chain, balanceOf } = await startDevnet({ now: clock.now });
  const withdrawal = { network: 'devnet', to: address(), amount: '600000', passphrase };
  const repeat = (changes = {}) => governor.ask('withdraw', { ...withdrawal, ...changes });

  await Promise.all([repeat(), repeat(), repeat()]);
  const [{ receipt }] = (await governor.must('list_transfers')).transfers;
  // The wallet could not pay it twice, and that is not the reason to give.
  expect(await repeat()).toMatchObject({ code: 'ALREADY_SENT', message: expect.stringContaining(receipt) });
  expect(await balanceOf(withdrawal.to)).toBe(600_000n);

  const keyed = { amount: '100', idempotency_key: 'rent' };
  const first = await repeat(keyed);
  expect((await repeat({ amount: '100' })).code).toBe('ALREADY_SENT');
  expect((await repeat({ ...keyed, amount: '101' })).code).toBe('IDEMPOTENCY_CONFLICT');
  expect((await repeat({ ...keyed, passphrase: 'not the passphrase' })).ok).toBe(false);
  expect((await repeat({ ...keyed, idempotency_key: 'on purpose' })).code).toBe('OK');
  clock.skip(61 * 60_000);
  chain.skipBlocks(1);
  expect(await repeat(keyed)).toEqual(first);
  expect((await repeat({ amount: '100' })).code).toBe('OK');
  expect(await balanceOf(withdrawal.to)).toBe(600_300n);
  await governor.must('verify_audit');
});

test('a withdrawal whose fate is unknown blocks a repeat until the chain ends it', async () => {
  const { governor, chain, node, balanceOf, address: wallet } = await startDevnet();
  const withdrawal = { network: 'devnet', to: address(), amount: '5', passphrase };
  node.fault = faults.only('sendTransaction', () => ({ error: { code: -32601, message: 'Not allowed' } }));
  expect((await governor.ask('withdraw', withdrawal)).code).toBe('TRANSFER_PENDING');
  expect((await governor.ask('withdraw', withdrawal)).code).toBe('TRANSFER_PENDING');
  expect((await governor.ask('withdraw', { ...withdrawal, amount: '6' })).message).toMatch(
    /nothing new was sent/,
  );

  chain.skipBlocks(300);
  await governor.must('reconcile');
  node.fault = faults.none;
  expect((await governor.must('list_transfers')).transfers).toMatchObject([{ status: 'RELEASED' }]);
  expect(await balanceOf(wallet)).toBe(1_000_000n);
  await governor.must('withdraw', withdrawal);
  expect(await balanceOf(wallet)).toBe(999_995n);
});
