import { expect, test, vi } from 'vitest';
import { PASSPHRASE } from '../support/governor.ts';
import { newTeamDatabase, openInstance, PATIENTLY } from '../support/team.ts';
import { startReceiver } from '../support/webhook-receiver.ts';

test('a team sends each alert once, and another instance takes over without repeating it', async () => {
  const [url, receiver] = [newTeamDatabase(), await startReceiver()];
  const first = await openInstance(url, { isDaemon: true });
  const session = await (await first.addAgent()).session();
  await first.must('set_passphrase', { new_passphrase: PASSPHRASE });
  const asOperator = { passphrase: PASSPHRASE };
  await first.must('add_webhook', { name: 'ops', webhook_url: receiver.url }, asOperator);
  const second = await openInstance(url, { isDaemon: true });
  await second.must('unlock', asOperator);

  const kinds = () => receiver.alerts().map(({ kind }) => kind);
  const isSent = async () => (await second.must('list_webhooks')).webhooks[0].waiting === 0;
  await session.buy('overpriced');
  await vi.waitFor(async () => expect([kinds(), await isSent()]).toEqual([['stopped'], true]), PATIENTLY);

  await first.close();
  await second.must('set_policy', { approval_above: '1' });
  await (await second.as('buyer').session()).buy('summary');
  await vi.waitFor(() => expect(kinds()).toEqual(['stopped', 'approval']), PATIENTLY);
});

test("one instance's statement has another's purchases", async () => {
  const url = newTeamDatabase();
  const [first, second] = [await openInstance(url), await openInstance(url)];
  const session = await (await first.addAgent()).session({ task: 'Read "all" of it' });
  await Promise.all([session.buy('summary'), session.buy('timeout')]);
  const { rows, ...statement } = await second.must('get_statement', { from: 'yesterday' });
  expect(statement).toMatchObject({ total: { total: '2000' }, open_holds: '2000' });
  expect(rows).toMatchObject([{ task: 'Read "all" of it' }, { task: 'Read "all" of it' }]);
});
