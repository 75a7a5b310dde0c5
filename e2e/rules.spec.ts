import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expectUsable } from './support/accessibility.ts';
import { card, expect, must, press, test } from './support/desktop.ts';

test('a guard is tried on past purchases, stops the next, and says why', async ({ desktop }) => {
  const { room, goTo } = desktop;
  const violations: string[] = [];
  room.on(
    'console',
    (message) => message.text().includes('Content Security') && violations.push(message.text()),
  );
  const agent = await desktop.addAgent('buyer');
  await agent('start_session', { session_id: 'work', task: 'Summarise the news' });
  const buy = async (text: string) =>
    (await agent('purchase_service', { session_id: 'work', service_id: 'summary', text })).code;
  expect([await buy('One.'), await buy('Two.')]).toEqual(['SETTLED', 'SETTLED']);

  await goTo('Rules');
  await room.getByLabel('Start from').selectOption('Limit how often an agent buys');
  await room.getByLabel('At most').fill('1');
  await expect(card(room, 'Add a guard')).toContainText('Purchases >= 1.');
  await press(room, 'What would this guard have blocked?');
  await expect(card(room, 'What it would have blocked')).toContainText(
    /1 of the last 2 purchases.*Refused.*by buyer/,
  );
  await expectUsable(room, 'guard-backtest');
  await press(room, 'Add guard');
  await expect(card(room, 'In force')).toContainText('purchases-per-hour now applies');
  expect(await buy('Three.')).toBe('RULE_DENIED');
  await press(room, 'Remove purchases-per-hour');
  await press(room, 'Remove guard');
  await expect(card(room, 'In force')).toContainText('No guards');

  await room.getByLabel('Start from').selectOption('My own rule, in Prolog');
  await room.getByLabel('Name').fill('dear');
  const editor = room.getByRole('textbox', { name: 'Rule' });
  const rule = "require_approval('Dear') :-\n  proposed(_, _, _, _, _, Amount, _),\n  Amount > 1000.";
  await editor.fill(rule.replace('proposed', 'propsed'));
  await expect(room.getByText(/Line 2, column 3: .*propsed\/7/)).toBeVisible();
  await expect(editor.locator('.cm-lintRange-error')).toHaveText('propsed');
  await expect(editor.locator('.prolog-variable').last()).not.toHaveCSS(
    'color',
    await editor.evaluate((one) => getComputedStyle(one).color),
  );
  expect(violations).toEqual([]);
  await expectUsable(room, 'guard-editor');
  await editor.fill(rule);
  await expect(editor.locator('.cm-lintRange-error')).toHaveCount(0);
  await editor.press('ControlOrMeta+Enter');
  await expect(card(room, 'In force')).toContainText('dear now applies');
  expect(await buy('Four.')).toBe('APPROVAL_PENDING');

  await goTo('Needs you');
  await expect(room.getByRole('main')).toContainText(
    /Your guard “dear” asks for your approval: Dear\.Guard saw.*proposed\(buyer/,
  );

  await room.getByRole('link', { name: 'work', exact: true }).click();
  const refused = room.getByRole('row', {
    name: /Your guard “purchases-per-hour” refused it: At most 1 purchase an hour/,
  });
  await press(refused, 'Details');
  await expect(room.getByRole('listitem').filter({ hasText: /^purchase\(/ })).toHaveCount(2);
  await expectUsable(room, 'guard-refusal');
});

test('facts are added, found, queried and moved, and a runaway query only fails', async ({
  desktop,
  scratch,
}) => {
  const { room, goTo } = desktop;
  const dialog = room.getByRole('dialog');
  const leads = Array.from({ length: 30 }, (_, index) => `lead(company_${index}, ${index * 50}).`);
  await must(room, 'logic_assert', { facts: leads, tag: 'leads' });
  await goTo('Rules');
  await room.getByRole('radio', { name: 'Facts' }).check();
  await press(room, 'Add a fact or a rule');
  await dialog.getByLabel('About').fill('Acme');
  await dialog.getByLabel('Attribute').fill('spend');
  await dialog.getByLabel('Value').fill('1500');
  await press(dialog, 'Add');
  await press(room, 'Add a fact or a rule');
  await dialog.getByRole('radio', { name: 'Prolog' }).check();
  await dialog
    .getByRole('textbox', { name: 'Prolog' })
    .fill('vip(Who) :- attribute(Who, spend, Spend), Spend > 1000.');
  await press(dialog, 'Add');
  await expect(room.getByText('31 facts and 1 rule')).toBeVisible();
  await expectUsable(room, 'facts');
  const facts = room.getByRole('table', { name: 'Facts' }).locator('tbody tr');
  await press(room, 'Older');
  await expect(facts).toHaveCount(6);

  const file = join(scratch, 'facts.json');
  await desktop.answerSaveDialog(file);
  await press(room, 'Export');
  await expect(room.getByText('Saved 32 items')).toBeVisible();
  expect(JSON.parse(readFileSync(file, 'utf8')).facts).toHaveLength(32);
  await room.getByLabel('Search').fill('Acme');
  await expect(facts).toHaveText([/attribute\('Acme', spend, 1500\)/]);
  await facts.getByRole('button', { name: 'Forget' }).click();
  await press(dialog, 'Forget fact');
  await expect(room.getByText('Nothing matches')).toBeVisible();
  await desktop.answerOpenDialog(file);
  await press(room, 'Import');
  await expect(facts).toHaveCount(1);

  await room.getByRole('radio', { name: 'Query' }).check();
  const ask = async (goal: string) => {
    await room.getByRole('textbox', { name: 'Goal' }).fill(goal);
    await press(room, 'Run');
  };
  await ask('vip(Who), shell(Who)');
  await expect(room.locator('.cm-lintRange-error')).toHaveText('shell');
  await ask('functor(_, f, 100000000)');
  await expect(room.getByRole('alert')).toContainText(/PROLOG_(TIMEOUT|LIMIT)/);
  await ask('vip(Who)');
  await expect(card(room, '1 answer')).toContainText('Who = Acme');
  await room.getByLabel('Show the facts behind each answer').check();
  await expect(card(room, '1 answer')).toContainText("attribute('Acme', spend, 1500)");
  await expectUsable(room, 'query');
  await must(room, 'logic_assert', { facts: ['attribute(bolt, spend, 2000).'] });
  await expect(card(room, '2 answers')).toContainText('Who = bolt');
  await room.getByRole('textbox', { name: 'Goal' }).fill('vip(Other)');
  await expect(card(room, '2 answers')).toHaveCount(0);
});
