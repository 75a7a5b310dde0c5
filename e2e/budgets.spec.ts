import { expectUsable } from './support/accessibility.ts';
import { expect, must, press, test } from './support/desktop.ts';

test('a budget is given in one dialog, shared by a tree of sub-agents, topped up and revoked', async ({
  desktop,
}) => {
  const { room } = desktop;
  await desktop.goTo('Agents');
  await press(room, 'Add an agent');
  await room.getByLabel('Name').fill('night');
  await room.getByLabel('Budget').fill('20');
  await expect(room.getByLabel('Per-call cap')).toHaveAttribute('placeholder', '1.000');
  await press(room, 'In 12 hours');
  await expectUsable(room, 'budget-dialog');
  await room.getByText('Services, governance and tags').click();
  await room.getByLabel('Tags').fill('research, q1');
  await press(room, 'Add agent');

  const ready = room.getByRole('dialog', { name: 'night is ready' });
  await expect(ready).toContainText('Wallet daily cap: 5.000 USDC, but it needs 20.000');
  await expectUsable(room, 'budget-binding');
  await press(ready, 'Raise these caps');
  await expect(ready).toContainText('Wallet daily cap: from 5.000 to 20.000 USDC');
  const night = await desktop.asAgent(await ready.locator('code').first().innerText());
  await press(ready, 'Done');
  const row = (name: string) => room.getByRole('row', { name: new RegExp(`^${name}`) });
  await expect(row('night')).toContainText('20.000 USDC left');

  const childOf = async (parent, name: string, amount: string) =>
    desktop.asAgent((await parent('delegate_budget', { name, amount })).data.token);
  const reader = await childOf(night, 'reader', '2 USDC');
  await childOf(night, 'writer', '5 USDC');
  const helper = await childOf(reader, 'helper', '0.01 USDC');
  const { session_id } = (await helper('start_session', { task: 'Read' })).data;
  const buy = (text: string) => helper('purchase_service', { session_id, service_id: 'summary', text });
  await buy('One.');
  await expect(row('helper')).toContainText('0.008 USDC left');
  await expect(row('reader')).toContainText('1.998 USDC left');
  await expect(row('night')).toContainText('19.998 USDC left');
  await expect(room.getByRole('row')).toHaveText([/^Agent/, /^night/, /^reader/, /^helper/, /^writer/]);

  await press(room, 'Top up night');
  await room.getByLabel('Add to its budget').fill('5');
  await press(room, 'Save');
  await expect(room.getByRole('dialog')).toContainText('The policy would stop night first');
  await press(room, 'Done');
  await expect(row('night')).toContainText("Limited by the wallet's daily cap");
  await expectUsable(room, 'budget-tree');
  await desktop.app.evaluate(({ BrowserWindow }) => BrowserWindow.getAllWindows()[0]!.setSize(900, 700));
  await expectUsable(room, 'budget-tree-narrow');

  await press(room, 'Revoke reader');
  await press(room, 'Revoke for good');
  await expect(row('helper')).toContainText(/Revoked.*0.002 USDC spent/);
  expect((await buy('Two.')).code).toBe('UNAUTHENTICATED');

  await press(room, 'New token for night');
  await press(room, 'Replace its token');
  await expect(room.getByRole('dialog')).toContainText('This token is shown only once');
  await press(room, 'Done');
  expect((await night('list_delegations', {})).code).toBe('UNAUTHENTICATED');
  expect(await must(room, 'get_agent', { name: 'night' })).toMatchObject({
    budget: '25000000',
    tags: ['research', 'q1'],
  });
});
