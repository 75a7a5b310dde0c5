import { expectUsable } from './support/accessibility.ts';
import { card, expect, figure, must, press, test } from './support/desktop.ts';

test('a schedule fires, a trigger follows it, and the gauges count', async ({ desktop }) => {
  const { room, goTo } = desktop;
  const dialog = room.getByRole('dialog');
  const agent = await desktop.addAgent('buyer');
  await goTo('Automation');
  await room.getByLabel('Agent').selectOption('buyer');
  await press(room, 'Turn on');
  await press(room, 'Add a trigger');
  await dialog.getByLabel('When').selectOption('A payee is first paid');
  await dialog.getByLabel('Then').selectOption('Call a tool');
  await dialog.getByLabel('Tool', { exact: true }).fill('get_budget');
  await expectUsable(room, 'add-trigger');
  await press(dialog, 'Add trigger');
  await expect(card(room, 'Triggers')).toContainText('new_payee(Network, Payee) calls get_budget');
  await room.getByLabel('Wake it on a heartbeat').check();
  await room.getByLabel('Daily token limit').fill('50000');
  await press(room, 'Save');
  await expect(card(room, 'Reflection')).toContainText(/0 of 50,000 tokens used.*Next:/);

  await room.getByRole('radio', { name: 'Schedules' }).check();
  await press(room, 'Schedule a task');
  await dialog.getByLabel('When').fill('every day at 9');
  await expect(dialog.getByRole('status')).toContainText('Not understood');
  await dialog.getByLabel('When').fill('every weekday at 17:30 UTC');
  await expect(dialog.getByRole('status').getByRole('paragraph')).toHaveText([/17:30/, /17:30/, /17:30/]);
  await dialog.getByLabel('Text to send').fill('The news of the day.');
  await dialog.getByLabel('Name').fill('Digest');
  await expectUsable(room, 'add-schedule');
  await dialog.getByLabel('When').fill('in 1 second');
  await press(dialog, 'Schedule');
  const digest = room.getByRole('row', { name: /Digest/ });
  await expect(digest).toContainText('Completed');
  await press(digest, 'History');
  await expect(room.getByRole('table', { name: 'History' })).toContainText(
    'Succeeded purchase_service: Settled',
  );

  await agent('logic_assert', { facts: ['lead(acme, 1).'] });
  await agent('scheduler_create', { name: 'Leads', schedule: 'when lead/2 grows by 10', tool: 'get_budget' });
  await expect(room.getByRole('row', { name: /Leads/ })).toContainText(/Linked sensor.*reads 1/);
  await press(room, 'Pause Leads');
  await press(room, 'Resume Leads');
  await expect(room.getByRole('row', { name: /Leads/ })).toContainText('Active');

  await must(room, 'set_guard', { name: 'closed', rule: "deny('Closed today')." });
  const args = { service_id: 'summary', text: 'Prices.' };
  const { id } = (
    await agent('scheduler_create', { name: 'Prices', schedule: 'hourly', tool: 'purchase_service', args })
  ).data;
  for (let run = 0; run < 2; run += 1) await agent('scheduler_run_now', { id });
  await press(room, 'Run now Prices');
  await expect(dialog.getByRole('alert')).toContainText('Closed today.');
  await expectUsable(room, 'refused-click');
  await press(dialog, 'Done');
  await expect(room.getByRole('row', { name: /Prices/ })).toContainText(
    /failed 3 times in a row.*Closed today.*Paused/,
  );
  await expectUsable(room, 'schedules');
  await goTo('Overview');
  await room.getByRole('radio', { name: 'Sandbox' }).check();
  await expect(card(room, 'Live activity')).toContainText('Your guard “closed” refused it: Closed today.');

  await room.getByRole('link', { name: 'The task “Prices” is paused' }).click();
  await press(room, 'Cancel Prices');
  await press(dialog, 'Cancel task');
  // The guard that refused it is under Needs you too.
  await must(room, 'remove_guard', { name: 'closed' });
  await expect(room.getByRole('link', { name: 'Needs you' })).toHaveText('Needs you');

  await agent('logic_query', { query: 'lead(Name, _)' });
  await agent('governor_add_percept', { name: 'namespaces', tool: 'logic_worlds', path: 'data.namespaces' });
  await room.getByRole('radio', { name: 'Loop' }).check();
  await expect(figure(room, 'Answered by rules')).toHaveText('2');
  await expect(figure(room, 'Estimated savings')).toHaveText('None yet');
  await expect(room.getByRole('figure', { name: 'Credits' })).toHaveCount(0);
  await expect(card(room, 'Percepts')).toContainText('logic_worlds');
  await expectUsable(room, 'gauges');

  await press(room, 'Pause new_payee');
  await agent('logic_constrain', {
    rule: 'big(Size) :- lead(_, Size), Size > 5.',
    trigger: { tool: 'get_budget' },
  });
  await agent('logic_assert', { facts: ['lead(globex, many).'] });
  await expect(card(room, 'Triggers')).toContainText(/operator paused it.*Expected a number/);
  await expect(room.getByRole('link', { name: 'Needs you' })).toHaveText('Needs you 1');

  await press(room, 'Edit big');
  await expect(dialog.getByLabel('Tool', { exact: true })).toHaveValue('get_budget');
  await dialog.getByRole('textbox', { name: 'Rule' }).fill('big(Name) :- lead(Name, many).');
  await room.keyboard.press('Escape');
  await press(room.getByRole('dialog', { name: 'Discard your changes?' }), 'Keep editing');
  await dialog.getByLabel('Then').selectOption('Buy a service');
  await dialog.getByLabel('Text to send').fill('A big lead.');
  await expectUsable(room, 'edit-trigger');
  await press(dialog, 'Save trigger');
  const big = room.getByRole('row', { name: /big\(Name\)/ });
  await expect(big).toContainText('Active');
  await agent('logic_assert', { facts: 'abcdef'.split('').map((name) => `lead(${name}, many).`) });
  await expect(big).toContainText(/1 firing failed.*Failing/);
  await expect(room.getByRole('link', { name: 'Needs you' })).toHaveText(/Needs you \d/);
  await expectUsable(room, 'failing-trigger');
  const { session_id } = (await agent('governor_triggers', {})).data.triggers.at(-1);
  await must(room, 'set_session_cap', { session_id, session_cap: '12000' });
  await press(room, 'Retry big');
  await expect(big).toContainText('Active');
  await expect.poll(async () => (await agent('get_budget', { session_id })).budget.settled).toBe('12000');

  await press(room, 'Turn off for buyer');
  await press(dialog, 'Turn off the loop');
  await expect(card(room, 'The loop')).toContainText('Off');
  await expect(big).toContainText(/The loop is off.*Waiting/);
});
