import { join } from 'node:path';
import { buy, governorCall, shell } from '../test/support/codex-model.ts';
import { setUpCodex } from '../test/support/codex.ts';
import { expectUsable } from './support/accessibility.ts';
import { card, expect, figure, must, test } from './support/desktop.ts';

test("shows Codex's session as it goes: its calls, spending, conversation and answer", async ({
  desktop,
  scratch,
}) => {
  const { room } = desktop;
  await must(room, 'set_policy', { network: 'sandbox', session_cap: '5000' });
  const { port } = new URL(await desktop.apiUrl());
  const codex = await setUpCodex({ dataDir: join(scratch, 'data'), port: Number(port) });
  const rest = Promise.withResolvers<string>();
  codex.model.script(governorCall('list_services'), shell('echo private-$((6*7))'));
  codex.model.script(buy('The lease.'), buy('The invoice.'), buy('The contract.'));
  codex.model.script({ say: 'Two of the three are summarised. ', rest: rest.promise });
  const task = 'Summarise the <b>three</b> documents';
  const ran = codex.run(['governor', 'codex', '--exec', task, '--session', 'review']);

  await desktop.goTo('Sessions');
  await room.getByRole('link', { name: 'review' }).click({ timeout: 40_000 });
  const conversation = card(room, 'Conversation');
  await expect(conversation).toContainText(`User: ${task}`);
  await expect(conversation).toContainText('Session cap exceeded', { timeout: 40_000 });
  await expect(figure(room, 'Spent')).toContainText('0.004');

  rest.resolve('The contract was refused at the cap.');
  expect(await ran).toMatchObject({ code: 0 });
  await expect(card(room, 'Task')).toContainText('The contract was refused at the cap.');
  await expect(conversation).toContainText('The contract was refused at the cap.');
  await conversation.getByText('shell').click();
  await expect(conversation).toContainText('echo private-');
  await expect(conversation).not.toContainText('private-42');
  await expectUsable(room, 'codex-session');
});
