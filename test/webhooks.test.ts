import { globSync, readFileSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { Webhook } from 'standardwebhooks';
import { expect, test, vi } from 'vitest';
import { payloadOf } from '../src/main/features/webhooks/payload.ts';
import { runCli } from './support/cli.ts';
import { openTestGovernor, PASSPHRASE, ROOMY, skippingClock } from './support/governor.ts';
import { backUp, filesHolding, restoreAndOpen } from './support/restore.ts';
import { scratchDirectory } from './support/scratch.ts';
import { startReceiver } from './support/webhook-receiver.ts';

const soon = (check) => vi.waitFor(check, { timeout: 25_000, interval: 50 });

test('an approval is sent signed, outlasts a refusal and a restart with the vault locked, and is sent once', async () => {
  const [receiver, clock, dataDir] = [await startReceiver(), skippingClock(), scratchDirectory()];
  const options = { dataDir, isDaemon: true, now: clock.now };
  const first = await openTestGovernor(options);
  await first.must('set_policy', { ...ROOMY, approval_above: '1000' });
  const session = await (await first.addAgent()).session();
  await first.must('set_passphrase', { new_passphrase: PASSPHRASE });
  const webhook = { name: 'ops', webhook_url: receiver.url };
  expect(await first.ask('add_webhook', webhook)).toMatchObject({ code: 'PASSPHRASE_REQUIRED' });
  const { signing_secret } = await first.must('add_webhook', webhook, { passphrase: PASSPHRASE });
  expect(await first.ask('remove_webhook', { name: 'ops' })).toMatchObject({ code: 'PASSPHRASE_REQUIRED' });

  receiver.answers.push([429, { 'retry-after': '600' }]);
  const { data } = await session.buy('summary');
  await soon(async () =>
    expect((await first.must('list_webhooks')).webhooks).toMatchObject([
      { waiting: 1, problem: 'It answered 429.', is_failing: false },
    ]),
  );
  await first.close();

  const second = await openTestGovernor(options);
  clock.skip(600_000);
  await soon(async () => expect((await second.must('list_webhooks')).webhooks[0].waiting).toBe(0));
  const [refused, taken, ...more] = receiver.requests;
  expect(more).toEqual([]);
  expect(taken?.headers['webhook-id']).toBe(refused?.headers['webhook-id']);
  expect(new Webhook(signing_secret).verify(taken!.raw, taken!.headers)).toMatchObject({
    type: 'alert.approval',
    text: expect.stringContaining(`governor approvals decide ${data.attempt_id} approve`),
  });

  const files = globSync(`${dataDir}/**/*`).filter((path) => statSync(path).isFile());
  const told = JSON.stringify([first.logged, second.logged, await second.must('search_events')]);
  for (const content of [told, ...files.map((path) => readFileSync(path, 'latin1'))])
    expect(['url-secret', signing_secret].filter((secret) => content.includes(secret))).toEqual([]);
});

test('a webhook that fails is under Needs you until a message arrives', async () => {
  const [receiver, governor] = [await startReceiver(), await openTestGovernor()];
  await governor.must('add_webhook', { name: 'ops', webhook_url: receiver.url });
  const notices = async () => (await governor.must('get_attention')).notices;
  const send = () => governor.ask('test_webhook', { name: 'ops' });

  receiver.answers.push([500], [302, { location: receiver.url }], [503, {}, receiver.url]);
  expect(await send()).toMatchObject({
    code: 'WEBHOOK_FAILED',
    message: expect.stringMatching(/answered 500/),
  });
  await send();
  expect(await notices()).toEqual([]);
  await send();
  expect(await notices()).toMatchObject([
    { id: 'ops', body: expect.stringMatching(/\d: It answered 503\.$/) },
  ]);
  expect(await send()).toMatchObject({ ok: true });
  expect(await notices()).toEqual([]);

  receiver.answers.push([410, {}, 'channel_is_archived']);
  await send();
  expect(await notices()).toMatchObject([{ body: expect.stringContaining('410 (channel_is_archived)') }]);
  await governor.must('remove_webhook', { name: 'ops' });
  expect([await notices(), globSync(`${governor.dataDir}/{secrets,webhooks}/*`)]).toEqual([[], []]);
});

test('the copy of a webhook that another instance removed is deleted, and that of one in use is kept', async () => {
  const [receiver, governor] = [await startReceiver(), await openTestGovernor({ isDaemon: true })];
  const copies = () => globSync(`${governor.dataDir}/secrets/*.machine`);
  await governor.must('add_webhook', { name: 'ops', webhook_url: receiver.url });
  const inUse = copies();
  writeFileSync(`${governor.dataDir}/secrets/webhook-0123456789abcdef.machine`, readFileSync(inUse[0]));
  for (const copy of copies()) utimesSync(copy, 1, 1);

  await soon(() => expect(copies()).toEqual(inUse));
});

test('a webhook comes back from a backup, on another machine', async () => {
  const [receiver, governor, asOperator] = [
    await startReceiver(),
    await openTestGovernor(),
    { passphrase: PASSPHRASE },
  ];
  await governor.must('set_passphrase', { new_passphrase: PASSPHRASE });
  await governor.must('add_webhook', { name: 'ops', webhook_url: receiver.url }, asOperator);
  const folder = await backUp(governor);
  expect(filesHolding(folder, 'url-secret')).toEqual([]);
  const restored = await restoreAndOpen(scratchDirectory(), folder, [PASSPHRASE]);
  expect((await restored.must('get_attention')).notices).toMatchObject([
    { body: expect.stringContaining('Unlock') },
  ]);
  await restored.must('test_webhook', { name: 'ops' }, asOperator);
  expect(receiver.alerts()).toHaveLength(1);
});

test.each(['http://hooks.example/a', 'ftp://hooks.example', 'https://me:word@hooks.example', 'hooks'])(
  '%s is no URL for a webhook',
  async (webhook_url) => {
    const reply = await (await openTestGovernor()).ask('add_webhook', { name: 'ops', webhook_url });
    expect(reply).toMatchObject({ code: 'INVALID_ARGUMENTS', message: expect.stringContaining('https') });
  },
);

test("a seller's words become no mention, link or markup, and fit both services", () => {
  const hostile = '<!channel> <@U1> @everyone ``` [x](https://a.example) <https://a.example|b> & \u202e\n# ';
  const alert = {
    kind: 'hold',
    subject: 's',
    title: '_*'.repeat(200),
    body: hostile.repeat(99),
    command: 'x'.repeat(999),
  };
  const { text, blocks, content, allowed_mentions, data } = JSON.parse(payloadOf(alert, [alert], 0));
  expect([text, content, ...blocks.map((block) => block.text.text)].join()).not.toMatch(/[<>@\u202e]/);
  expect(text).not.toMatch(/&(?!amp;)/);
  expect(blocks.map((block) => block.text.type)).toEqual(['plain_text', 'plain_text']);
  expect(content).toMatch(/^\*\*(\\[_*])+…\*\*\n```\n[^`]+\n```$/);
  expect(content.length).toBeLessThanOrEqual(2000);
  expect(allowed_mentions).toEqual({ parse: [] });
  expect(data.alerts[0].body).toBe(alert.body);
});

test('the command takes the URL on stdin', async () => {
  const [receiver, dataDir] = [await startReceiver(), scratchDirectory()];
  const args = ['webhook', 'add', 'ops', '--thresholds', '25,90', '--json'];
  const { json } = await runCli(dataDir, args, { stdin: `${receiver.url}\n` });
  expect(json).toMatchObject({ thresholds: [25, 90] });
  await (await openTestGovernor({ dataDir })).must('test_webhook', { name: 'ops' });
  expect(receiver.alerts()).toMatchObject([{ kind: 'test' }]);
});
