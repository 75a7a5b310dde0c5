import { once } from 'node:events';
import { buy, FOR_EVER, GEMINI_KEY } from '../test/support/gemini-stand-in.ts';
import { expectUsable } from './support/accessibility.ts';
import { card, expect, figure, must, press } from './support/desktop.ts';
import { PASSPHRASE, unlock } from './support/devnet.ts';
import { PATIENT, startRun, test, typeTask } from './support/gemini.ts';

test('two runs stream at once, and one is stopped and resumed without paying twice', async ({
  desktop,
  gemini,
}) => {
  const { room } = desktop;
  const rest = Promise.withResolvers<void>();
  gemini.script(
    ({ briefing }) => ({
      text: 'I will buy a summary.',
      calls: [['list_services'], buy('vendor-summary', briefing.task), buy('nowhere', 'Text.')],
    }),
    { text: 'The summary is <b>ready</b>.', pause: rest.promise },
  );
  await desktop.goTo('Run a task');
  await press(room, 'Buy a summary');
  await expect(card(room, 'New run')).toContainText('It can spend 0.010 USDC on Local');
  const run = await startRun(room);
  await expect(run.getByRole('log')).toContainText('The summary is <b>ready</b>.');
  await expect(run).toContainText(
    /Spent0.002 USDC.*Tokens125Model cost.*\$[\d.]+, billed to your key, outside every cap/,
  );
  await run.getByText('purchase_service vendor-summary').click();
  await expect(run.locator('details[open]')).toContainText(/Arguments.*harbour.*Result.*"summary"/s);
  await run.getByText('purchase_service vendor-summary').click();
  await expectUsable(room, 'run-streaming');

  await typeTask(desktop, 'A second task.');
  await startRun(room);
  await expect(run).toContainText('ready');
  await desktop.goTo('Sessions');
  await expect(room.getByRole('cell', { name: 'Running', exact: true })).toHaveCount(2);
  await room
    .getByRole('row', { name: /harbour/ })
    .getByRole('link')
    .click();
  await press(run, 'Stop');
  await expect(run.getByRole('status')).toContainText('The run was stopped');

  rest.resolve();
  await must(room, 'set_policy', { network: 'local', per_call_cap: '2500' });
  await press(room, 'Accept the policy');
  await press(run, 'Resume');
  await expect(run.getByRole('status')).toContainText('The agent finished');
  await expect(figure(room, 'Spent')).toHaveText('0.002 USDC');
  await run.getByText('purchase_service vendor-summary').last().click();
  await expectUsable(room, 'run-finished');
  await desktop.goTo('Run a task');
  await expect(card(room, 'Latest runs').getByRole('cell', { name: 'Completed' })).toHaveCount(2);
});

test('a missing key leads to the settings, whose key, model and limits then apply', async ({
  launch,
  gemini,
}) => {
  const desktop = await launch({ env: PATIENT });
  const { room } = desktop;
  const [settings, dialog] = [card(room, 'Gemini'), room.getByRole('dialog')];
  await must(room, 'set_passphrase', { new_passphrase: PASSPHRASE });
  await typeTask(desktop, 'Check the budget.');
  await press(room, 'Start the run');
  await expect(room.getByRole('alert')).toContainText('Gemini needs an API key.');
  await expectUsable(room, 'run-without-key');

  await press(room, 'Add a key');
  await expect(dialog).toContainText('It will be kept encrypted under your passphrase');
  await dialog.getByLabel('API key').fill(GEMINI_KEY);
  await dialog.getByLabel('Proxy URL').fill(gemini.url);
  await expectUsable(room, 'gemini-key');
  await press(dialog, 'Save key');
  await expect(settings).toContainText('Kept encrypted under your passphrase');
  await expect(room.getByRole('alert')).toHaveCount(0);
  expect(await room.content()).not.toContain(GEMINI_KEY);

  await press(settings, 'Settings');
  await dialog.getByLabel('Model').fill('gemini-next');
  await dialog.getByLabel('Turns').fill('many');
  await press(dialog, 'Save settings');
  await expect(dialog.getByLabel('Turns')).toHaveAccessibleDescription(/from 1 to 100/);
  await dialog.getByLabel('Turns').fill('2');
  await expectUsable(room, 'gemini-settings');
  await press(dialog, 'Save settings');
  await press(settings, 'Test connection');
  await expect(settings.getByRole('alert')).toContainText("Check the model's name.");
  gemini.models.push('gemini-next');
  await press(settings, 'Test connection');
  await expect(settings).toContainText('gemini-next answered');

  await must(room, 'lock');
  await expect(settings).toContainText('Key locked');
  gemini.script({ calls: [['get_budget']] });
  await press(room, 'Start the run');
  await unlock(room);
  await expect(card(room, 'Run').getByRole('status')).toContainText('It used all its turns');
  expect(gemini.views).toHaveLength(2);

  await desktop.goTo('Run a task');
  await press(settings, 'Forget key');
  await press(dialog, 'Forget key');
  await expect(settings).toContainText('None yet');
});

test('a run that a crash cut off says so, and a failed one gives its cause', async ({ launch, gemini }) => {
  const env = { ...PATIENT, ...gemini.env };
  gemini.script({ calls: [buy('summary', 'One. Two.')] }, { text: 'Nearly there', pause: FOR_EVER });
  const first = await launch({ env });
  await must(first.room, 'start_run', { session_id: 'cut-off', task: 'Summarise.' });
  await expect.poll(() => gemini.views.length).toBe(2);
  const process = first.app.process();
  process.kill('SIGKILL');
  await once(process, 'exit');

  const { room } = await launch({ env });
  await room.getByRole('link', { name: 'cut-off' }).click();
  const run = card(room, 'Run');
  await expect(run.getByRole('status')).toContainText('Governor closed in the middle of this run');
  await expect(run.getByRole('log')).toContainText('purchase_service summaryPaid');
  gemini.script({ error: { status: 403, message: 'Billing is off.' } });
  await press(run, 'Resume');
  await expect(run.getByRole('alert')).toContainText('The run failedGemini answered 403: Billing is off.');
});

test("a run says that it is waiting out a free key's limit, and then goes on", async ({
  desktop,
  gemini,
}) => {
  gemini.quota = { perMinute: 1, perDay: 20, minuteMs: 4000 };
  gemini.script({ calls: [['list_services']] }, { text: 'Done.' });
  await typeTask(desktop, 'List the services.');
  const run = await startRun(desktop.room);
  await expect(run).toContainText('Asking again in');
  await expectUsable(desktop.room, 'run-waiting');
  await expect(run.getByRole('status')).toContainText('The agent finished', { timeout: 20_000 });
});
