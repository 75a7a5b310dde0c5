import { expectUsable } from './support/accessibility.ts';
import { card, expect, figure, must, press, test, type Desktop } from './support/desktop.ts';

async function addBuyer(desktop: Desktop) {
  const agent = await desktop.addAgent('buyer');
  await agent('start_session', { session_id: 'work', task: 'Summarise the news' });
  return async (text: string) =>
    (await agent('purchase_service', { session_id: 'work', service_id: 'summary', text })).code;
}

test('a freeze stops agents, shows on every page, and survives a restart', async ({ launch }) => {
  const first = await launch();
  const buy = await addBuyer(first);
  await press(first.room, 'Freeze spending');
  await expect(first.room.getByRole('alert')).toContainText('Spending is frozen');
  expect(await buy('One.')).toBe('FROZEN');
  await first.app.close();

  const { room, app, goTo } = await launch();
  await goTo('Agents');
  await press(room, 'Unfreeze');
  await expectUsable(room, 'unfreeze');
  await press(room.getByRole('dialog'), 'Unfreeze');
  await expect(room.getByRole('alert')).toHaveCount(0);
  await app.evaluate(({ Menu }) => Menu.getApplicationMenu()!.getMenuItemById('freeze')!.click());
  await expect(room.getByRole('alert')).toContainText('Spending is frozen');
});

test('the policy refuses bad amounts, shows what changes, and keeps its history', async ({ desktop }) => {
  const { room } = desktop;
  const buy = await addBuyer(desktop);
  await desktop.goTo('Policy');
  await room.getByRole('radio', { name: 'Sandbox' }).check();
  const perCall = room.getByLabel('Per-call cap');
  const faults = {
    '-1': /negative/,
    '0,5': /comma/,
    '1e3': /exponent/,
    '0.0000001': /finer/,
    lots: /not a USDC/,
    '': /Type an amount/,
  };
  for (const [typed, fault] of Object.entries(faults)) {
    await perCall.fill(typed);
    await press(room, 'Review changes');
    await expect(perCall).toHaveAccessibleDescription(fault);
    await expect(room.getByRole('dialog')).toHaveCount(0);
  }

  await perCall.fill('0.001');
  await room.getByLabel('Wallet daily cap').fill('20');
  await press(room, 'Review changes');
  const changes = /0\.003 USDC → 0\.001 USDC Tighter.*5\.000 USDC → 20\.000 USDC Looser/;
  await expect(room.getByRole('dialog')).toContainText(changes);
  await expectUsable(room, 'policy-review');
  expect((await must(room, 'get_policy')).per_call_cap).toBe('3000');
  await press(room, 'Save policy');
  await expect(card(room, 'History').locator('tbody tr').first()).toContainText(changes);
  await expectUsable(room, 'policy');
  expect(await buy('One.')).toBe('PER_CALL_CAP_EXCEEDED');

  // The last row of a page is compared with the first of the next.
  for (let step = 1; step <= 20; step++) await must(room, 'set_policy', { minute_cap: `${step}0000` });
  await expect(card(room, 'History').locator('tbody tr').nth(19)).toContainText(/Minute cap.*→ 0.010 USDC/);

  await desktop.goTo('Sessions');
  await room.getByRole('link', { name: 'work', exact: true }).click();
  await expectUsable(room, 'session');
  await press(room, 'Accept the policy');
  await expect(room.getByText('The policy has changed')).toHaveCount(0);
  await press(room, 'Change cap');
  await expectUsable(room);
  await room.getByLabel('Session cap').fill('0.5');
  await press(room, 'Save cap');
  await expect(figure(room, 'Cap left')).toHaveText('0.500 USDC');
  await press(room, 'Stop');
  await expectUsable(room);
  await press(room, 'Stop session');
  await expect(card(room, 'Task')).toContainText('Stopped');
  expect(await buy('Two.')).toBe('SESSION_FINISHED');
});

test("an agent's caps, services and expiry are edited, and it is revoked", async ({ desktop }) => {
  const { room } = desktop;
  const buy = await addBuyer(desktop);
  await desktop.goTo('Agents');
  await press(room, 'Edit buyer');
  await room.getByLabel('Daily cap').fill('0.25');
  await room.getByRole('checkbox', { name: 'Local', exact: true }).uncheck();
  await room.getByRole('checkbox', { name: 'Everything that' }).uncheck();
  await room.getByRole('checkbox', { name: 'summary', exact: true }).check();
  await room.getByLabel('Expires').fill('2099-06-01T09:30');
  await expectUsable(room, 'edit-agent');
  await press(room, 'Save agent');
  const row = room.getByRole('row', { name: /buyer/ });
  await expect(row).toContainText('0.250 USDC a day');
  expect((await must(room, 'list_agents')).agents).toMatchObject([
    {
      daily_cap: '250000',
      networks: ['sandbox'],
      services: ['summary'],
      expires_at: new Date('2099-06-01T09:30').toISOString(),
    },
  ]);
  expect(await buy('One.')).toBe('SETTLED');
  await expectUsable(room, 'agents');

  await press(room, 'Edit buyer');
  await expect(room.getByLabel('Expires')).toHaveValue('2099-06-01T09:30');
  await room.getByLabel('Expires').fill('');
  await press(room, 'Save agent');
  await expect(row).not.toContainText('until');

  await press(room, 'Revoke buyer');
  await expectUsable(room);
  await press(room, 'Revoke for good');
  await expect(row).toContainText('Revoked');
  expect(await buy('Two.')).toBe('UNAUTHENTICATED');
});
