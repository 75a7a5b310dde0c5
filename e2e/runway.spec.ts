import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buy, type Call } from '../test/support/gemini-stand-in.ts';
import { expectUsable } from './support/accessibility.ts';
import { card, expect, figure, must, press } from './support/desktop.ts';
import { startRun, test, typeTask } from './support/gemini.ts';

test('a task list runs short, and each option changes the plan', async ({ desktop, gemini, scratch }) => {
  const { room } = desktop;
  const [launcher, runway, dialog] = [card(room, 'New run'), card(room, 'Runway'), room.getByRole('dialog')];
  await typeTask(desktop, 'Summarise the reports.');
  await room.getByRole('radio', { name: 'Sandbox' }).check();

  const path = join(scratch, 'tasks.csv');
  await desktop.answerOpenDialog(path);
  writeFileSync(path, 'type,text\nsummary,Same.\nsummary,Same.\n');
  await press(room, 'Open a CSV or JSON file');
  await expect(launcher.getByRole('alert')).toContainText('Line 3: text must be unique');
  writeFileSync(path, 'type,text\nsummary,One.\nsummary,Two.\n');
  await press(room, 'Open a CSV or JSON file');
  await launcher.getByLabel('Allow the free route').check();
  await expect(launcher.getByRole('cell', { name: 'Allowed' })).toHaveCount(2);
  await launcher.getByLabel('Allow the free route').uncheck();
  await press(room, 'Remove the list');

  const lines = launcher.getByRole('textbox', { name: 'Task list' });
  await lines.fill('summary | One.\nno type | here');
  await lines.blur();
  await expect(lines).toHaveAccessibleDescription(/Line 2/);
  await lines.fill('Summarise the first report, briefly.\nThen the second.');
  await expect(launcher).toContainText('2 tasks');
  await lines.fill(
    Array.from({ length: 9 }, (_, index) => `summary | Report ${index + 1}. Sales rose.`).join('\n'),
  );
  await expect(launcher).toContainText('9 tasks');
  await expectUsable(room, 'launcher');
  await launcher.getByRole('link', { name: 'Daily caps' }).click();
  await expect(dialog).toContainText('The task has not been saved.');
  await press(dialog, 'Keep editing');
  await expect(launcher).toContainText('9 tasks');

  const begin = Promise.withResolvers<void>();
  gemini.script(
    ({ briefing }) => ({
      pause: begin.promise,
      calls: briefing.task_list.slice(0, 3).map(({ text }: any) => buy('summary', text)),
    }),
    { text: 'Three are done. The budget will not cover the other six.' },
  );
  const run = await startRun(room);
  await expect(runway).toContainText(
    /Unknown.*Early estimate, not a forecastIt needs 0.018 USDC for 9 more tasks/,
  );
  await expectUsable(room, 'runway-estimate');
  begin.resolve();
  await expect(run).toContainText('The agent stopped before finishing its task list');

  await desktop.goTo('Overview');
  await expect(room.getByRole('alert')).toContainText('session cap will fall 0.008 USDC short');
  await expectUsable(room, 'overview-shortfall');
  await room.getByRole('link', { name: 'See the options' }).click();
  await expect(runway.getByRole('img')).toHaveAccessibleName(/0.004 USDC is left now.*−0.008 at p90/);
  await runway.scrollIntoViewIfNeeded();
  await expectUsable(room, 'runway-shortfall');

  await press(runway, 'Drop tasks');
  await expect(dialog.getByRole('checkbox', { checked: true })).toHaveCount(4);
  for (const id of ['item-06', 'item-07']) await dialog.getByLabel(id).uncheck();
  await expectUsable(room, 'runway-drop');
  await press(dialog, 'Drop them');
  await expect(runway).toContainText('3 of 9 tasks done, 2 dropped');
  await press(runway, 'Raise the cap');
  await expect(dialog.getByRole('textbox')).toHaveValue('0.014');
  await press(dialog, 'Cancel');
  await press(runway, 'Use free excerpts');
  await press(dialog, 'Send to the free route');
  await expect(runway).toContainText('2 sent to the free route');
  await expect(runway).toContainText(
    'The session cap will only just lastIt needs 0.004 USDC for 2 more tasks',
  );

  const callFor = ({ text, route }: any): Call =>
    route === 'local' ? ['summarize_local', { text }] : buy('summary', text);
  gemini.script(
    ({ briefing }) => ({
      calls: briefing.task_list.filter(({ status }: any) => status === 'PENDING').map(callFor),
    }),
    { text: 'All done.' },
  );
  await press(run, 'Resume');
  await expect(run).toContainText('The agent finished');
  await expect(runway).toContainText('7 of 9 tasks done, 2 for free, 2 dropped');
  await expect(figure(room, 'Spent')).toHaveText('0.010 USDC');
});

test('the demo shows its warning, and prices that differ give a band', async ({ desktop }) => {
  const { room, app } = desktop;
  const runway = card(room, 'Runway');
  await press(room, 'See the money run short');
  await expect(runway).toContainText('10 of 10 tasks done');
  await expect(runway.getByRole('listitem').last()).toContainText(
    'ShortfallIt needs 0.014 USDC for 7 more tasks, and has 0.004 left.',
  );
  await expect(figure(room, 'Cap left')).toHaveText('0.004 USDC');
  await runway.scrollIntoViewIfNeeded();
  await expectUsable(room, 'runway-demo');

  const task_list = 'abcdefg'.split('').map((id) => ({ id, type: 'summary', text: `Report ${id}.` }));
  await must(room, 'set_policy', { network: 'sandbox', session_cap: '20000' });
  await must(room, 'start_session', { session_id: 'uneven', task: 'Summarise the reports.', task_list });
  for (const [index, id] of ['a', 'b', 'c', 'c'].entries()) {
    const purchase = { service_id: 'summary', text: `Report ${id}.`, idempotency_key: `key-${index}` };
    await must(room, 'purchase_service', { session_id: 'uneven', ...purchase });
  }
  await app.evaluate(({ BrowserWindow }) => BrowserWindow.getAllWindows()[0]!.setSize(900, 800));
  await desktop.goTo('Sessions');
  await room.getByRole('link', { name: 'uneven' }).click();
  await expect(runway.getByRole('img')).toHaveAccessibleName(/0.004 at p50 and −0.004 at p90/);
  await runway.getByText('The chart as a table').click();
  await runway.getByText('3 of 7 tasks done').click();
  await runway.getByRole('img').scrollIntoViewIfNeeded();
  await expect(runway.getByRole('row', { name: 'Expected: g' })).toContainText('0.004 to −0.004');
  await expectUsable(room, 'runway-band');
});
