import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { request } from 'undici';
import { describe, expect, onTestFinished, test } from 'vitest';
import { createClient } from '../src/client/index.ts';
import { operations } from '../src/main/api.ts';
import { createPassphraseCache } from '../src/main/shells/remote/passphrase-cache.ts';
import { callRemote } from '../src/main/shells/remote/calls.ts';
import { FILE_USES } from '../src/main/shells/remote/protocol.ts';
import { signIn, signOut } from '../src/main/shells/remote/sign-in.ts';
import { refusalForRemote } from '../src/main/shells/server/operator/calls.ts';
import { createGuessLimit } from '../src/main/shells/server/operator/guesses.ts';
import { findOwner } from '../src/main/shells/server/owner-file.ts';
import { serve } from '../src/main/shells/server/serve.ts';
import { ok, refused } from '../src/shared/reply.ts';
import { runCli } from './support/cli.ts';
import { openTestGovernor, PASSPHRASE, skippingClock } from './support/governor.ts';
import { startTlsServer } from './support/remote.ts';
import { scratchDirectory } from './support/scratch.ts';

const RAISE = { network: 'sandbox', session_cap: '20000' };

async function signedIn(options = {}) {
  const started = await startTlsServer(options);
  const { data: remoteConfig } = await started.tryPassphrase();
  return { ...started, remoteConfig, ask: started.askWith(remoteConfig.token) };
}

describe('a sign-in', () => {
  test('reads and tightens, and loosens only with the passphrase on that call', async () => {
    const { ask, governor } = await signedIn();
    expect(await ask('set_policy', RAISE)).toMatchObject({ code: 'PASSPHRASE_REQUIRED' });
    expect(await ask('set_policy', RAISE, { passphrase: PASSPHRASE })).toMatchObject({ ok: true });
    expect(await ask('unlock', { passphrase: PASSPHRASE })).toMatchObject({ ok: true });
    expect(await ask('freeze')).toMatchObject({ ok: true });
    expect(await ask('unfreeze')).toMatchObject({ code: 'PASSPHRASE_REQUIRED' });
    await governor.must('verify_audit');
  });

  test('holds on another instance, and ends on all by sign-out, a new passphrase or age', async () => {
    const clock = skippingClock();
    const one = await signedIn({ now: clock.now });
    const other = await startTlsServer({ dataDir: one.governor.dataDir, now: clock.now });
    const codeOnOther = async ({ token }) => (await other.askWith(token)('get_attention')).code;
    const newPassphrase = { passphrase: PASSPHRASE, new_passphrase: PASSPHRASE };

    for (const end of [
      (remoteConfig) => signOut(remoteConfig),
      (remoteConfig) => one.tryPassphrase(PASSPHRASE, remoteConfig),
      () => one.governor.must('end_sign_ins'),
      () => one.governor.must('change_passphrase', newPassphrase),
      () => clock.skip(14 * 24 * 3_600_000),
    ]) {
      const { data: remoteConfig } = await one.tryPassphrase();
      expect(await codeOnOther(remoteConfig)).toBe('OK');
      await end(remoteConfig);
      expect(await codeOnOther(remoteConfig)).toBe('UNAUTHENTICATED');
    }
  });

  test('is refused by a server with no passphrase, which nobody can set from afar', async () => {
    const { tryPassphrase, askWith, governor } = await startTlsServer({ dataDir: scratchDirectory() });
    expect(await tryPassphrase()).toMatchObject({
      code: 'FORBIDDEN',
      message: expect.stringContaining('no passphrase'),
    });
    for (const token of ['gov_operator_unknown', findOwner(governor.dataDir)!.tokens.operator])
      expect((await askWith(token)('set_passphrase', { new_passphrase: PASSPHRASE })).code).toBe(
        'UNAUTHENTICATED',
      );
  });

  test('does not ask for the passphrase for a server in clear, or one that it cannot trust', async () => {
    const { server } = await startTlsServer();
    const ask = () => expect.unreachable();
    await expect(signIn({ url: 'http://governor.example.com' }, null, ask)).rejects.toThrow('must be https');
    expect((await signIn({ url: server.url }, null, ask)).message).toMatch(/self-signed.*Nothing was sent/);
  });
});

describe('wrong passphrases', () => {
  test('are throttled, while a machine that has signed in before still gets in', async () => {
    const { tryPassphrase, remoteConfig, ask } = await signedIn();
    const guesses = await Promise.all(Array.from({ length: 12 }, () => tryPassphrase('not the passphrase')));
    expect(guesses.filter(({ code }) => code === 'TOO_MANY_GUESSES').length).toBeGreaterThanOrEqual(6);
    expect(await ask('freeze')).toMatchObject({ ok: true });
    await signOut(remoteConfig);
    expect(await tryPassphrase(PASSPHRASE, remoteConfig)).toMatchObject({ ok: true });
  });

  test('are throttled for one who is signed in too, who can still freeze', async () => {
    const { ask } = await signedIn();
    for (let guess = 0; guess < 5; guess++)
      expect((await ask('unlock', { passphrase: 'no' })).code).toBe('WRONG_PASSPHRASE');
    expect((await ask('set_policy', RAISE, { passphrase: 'no' })).code).toBe('TOO_MANY_GUESSES');
    expect(await ask('freeze')).toMatchObject({ ok: true });
  });

  test('behind a proxy are counted by the address that the proxy saw', async () => {
    const governor = await openTestGovernor();
    await governor.must('set_passphrase', { new_passphrase: PASSPHRASE });
    const exposure = { host: '127.0.0.1', behindProxy: true, publicUrl: 'https://governor.example.com' };
    const server = await serve(governor, { port: 0, exposure });
    onTestFinished(() => server.close());
    let retryAfter;
    async function guessFrom(forwarded: string) {
      const headers = {
        host: 'governor.example.com',
        'x-forwarded-proto': 'https',
        'x-forwarded-for': forwarded,
      };
      const body = JSON.stringify({ key: Buffer.alloc(32).toString('base64') });
      const reply = await request(`http://127.0.0.1:${server.port}/operator/sign-in`, {
        method: 'POST',
        headers,
        body,
      });
      retryAfter = reply.headers['retry-after'];
      return ((await reply.body.json()) as any).code;
    }
    for (let guess = 1; guess <= 5; guess++) await guessFrom(`192.0.2.${guess}, 2001:db8::${guess}`);
    expect(await guessFrom('192.0.2.9, 2001:db8::9')).toBe('TOO_MANY_GUESSES');
    expect(retryAfter).toBe('2');
    expect(await guessFrom('2001:db8:1::1')).toBe('WRONG_PASSPHRASE');
  });

  test('wait twice as long each time, which a call that succeeds does not undo', async () => {
    let now = 1e9;
    const limit = createGuessLimit(() => now);
    const wrong = () => limit('one', async () => refused('WRONG_PASSPHRASE', ''));
    for (let guess = 0; guess < 5; guess++) await wrong();
    for (const seconds of [2, 4, 8]) {
      await expect(wrong()).rejects.toThrow(`in ${seconds} s`);
      now += seconds * 1000;
      await limit('one', async () => ok({}));
      await wrong();
    }
  });
});

describe('files', () => {
  test('no operation takes a path on the server, by any spelling', async () => {
    const { address, remoteConfig, governor } = await signedIn();
    const client = createClient({ ...address, token: remoteConfig.token });
    const path = join(scratchDirectory(), 'named');
    const withPath = operations.filter(({ input }) => 'path' in input.shape).map(({ name }) => name);
    expect(withPath).toEqual(expect.arrayContaining([...FILE_USES.keys(), 'backup', 'export_wallet']));

    for (const name of [...withPath, 'export.expenses'])
      expect([name, (await client.call(name as any, { path })).code]).toEqual([name, 'FORBIDDEN']);
    expect(refusalForRemote('run_task', { environment: { credentials_file: path } })?.code).toBe('FORBIDDEN');
    const mcpServers = { files: { command: 'some-program' } };
    expect(await client.call('add_upstream', { name: 'files', ...mcpServers.files })).toMatchObject({
      code: 'FORBIDDEN',
    });
    expect(await client.call('import_upstreams', { content: JSON.stringify({ mcpServers }) })).toMatchObject({
      code: 'FORBIDDEN',
    });
    expect([existsSync(path), existsSync(join(governor.dataDir, 'reports'))]).toEqual([false, false]);
  });

  test('go to and from the laptop, and keys and backups say why they do not', async () => {
    const { ask, laptop } = await signedIn();
    const folder = scratchDirectory();
    const [facts, exported] = [join(folder, 'facts.pl'), join(folder, 'out.json')];
    writeFileSync(facts, Array.from({ length: 3000 }, (_, n) => `city(${n}, 'São Paulo').`).join('\n'));

    expect(await ask('logic_import', { path: facts })).toMatchObject({ data: { added: 3000 } });
    expect(await ask('logic_export', { path: exported })).toMatchObject({
      data: { path: exported, count: 3000 },
    });
    expect(JSON.parse(readFileSync(exported, 'utf8')).facts).toHaveLength(3000);
    expect(statSync(exported).mode & 0o777).toBe(0o600);
    expect((await ask('logic_export', { path: exported })).code).toBe('FILE_EXISTS');
    expect((await ask('logic_import', { path: join(folder, 'missing') })).message).toContain('no such file');
    const tasks = join(import.meta.dirname, '../examples/tasks.csv');
    expect(await ask('preview_task_list', { path: tasks })).toMatchObject({ ok: true });
    const [flow, content] = [join(folder, 'März flow.yaml'), `steps: []\n${'# é\n'.repeat(20_000)}`];
    expect(await ask('save_workflow', { path: flow, content })).toMatchObject({ ok: true });
    expect((await ask('open_workflow', { path: flow })).data).toEqual({
      file_name: 'März flow.yaml',
      content: expect.stringContaining(content.trim()),
    });
    await expect(ask('export_expenses', { path: join(laptop, 'vault.json') })).rejects.toThrow(
      'outside the data',
    );

    expect((await ask('backup', { path: join(folder, 'b') })).message).toContain('holds the vault');
    const key = { network: 'devnet', path: join(folder, 'k'), passphrase: PASSPHRASE };
    expect((await ask('export_wallet', key)).message).toContain('Keys do not cross');
  });
});

test("the control room's passphrase is sent only when needed, and forgotten when idle or locked", async () => {
  const { remoteConfig, laptop } = await signedIn();
  const clock = skippingClock();
  const passphraseCache = createPassphraseCache(() => {}, clock.now);
  const carried: string[] = [];
  const call = (name, input = {}): Promise<any> =>
    passphraseCache.call(
      (operation, given, passphrase) => {
        if (passphrase) carried.push(operation);
        return callRemote({ remoteConfig, dataDir: laptop }, operation, given, { passphrase });
      },
      name,
      input,
    );

  for (const leave of [async () => clock.skip(5 * 60_000), () => call('lock', { keep_signing: true })]) {
    expect(
      (await call('unlock', { passphrase: PASSPHRASE })).data.control_room_unlocked_until,
    ).not.toBeNull();
    await call('freeze');
    expect(await call('unfreeze')).toMatchObject({ ok: true });
    await leave();
    await call('freeze');
    expect(await call('unfreeze')).toMatchObject({ code: 'PASSPHRASE_REQUIRED' });
  }
  expect(carried).toEqual(['unfreeze', 'unfreeze']);
});

test('the CLI operates the server, and opens no ledger of its own', async () => {
  const { server, tls, laptop, governor } = await startTlsServer();
  const run = (...args) =>
    runCli(laptop, [...args, '--json', '--passphrase-stdin'], { stdin: `${PASSPHRASE}\n` });

  expect((await run('remote', 'connect', server.url, '--ca', tls.certFile)).json).toEqual({
    url: server.url,
  });
  expect(readFileSync(join(laptop, 'remote.json'), 'utf8')).not.toContain(PASSPHRASE);
  const { token } = (await run('agent', 'add', 'far')).json;
  const session = await createClient({ url: server.url, ca: tls.cert, token }).startSession({ task: 'Far' });
  await session.purchase({ service_id: 'summary', text: 'One.' });
  expect((await run('report', session.id)).json.attempts).toMatchObject([{ status: 'SETTLED' }]);

  await governor.must('end_sign_ins');
  expect(await run('freeze')).toMatchObject({ code: 2, json: { code: 'UNAUTHENTICATED' } });
  expect((await run('remote', 'disconnect')).code).toBe(0);
  expect(['remote.json', 'ledger.sqlite3'].filter((name) => existsSync(join(laptop, name)))).toEqual([]);
});
