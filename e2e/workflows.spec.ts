import { readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expectUsable } from './support/accessibility.ts';
import { card, expect, figure, must, press, test } from './support/desktop.ts';
import { setUpDevnet } from './support/devnet.ts';

test('a workflow is opened, corrected, priced, run, stopped, resumed, exported and scheduled', async ({
  desktop,
  scratch,
}) => {
  const { room, goTo } = desktop;
  const dialog = room.getByRole('dialog');
  const editor = card(room, 'File').getByRole('textbox');
  const triage = readFileSync('examples/workflows/support-triage.yaml', 'utf8');
  writeFileSync(join(scratch, 'triage.yaml'), triage.replace('item.priority', 'item.priorty'));
  await goTo('Workflows');
  await expect(card(room, 'Document review')).toBeVisible();

  await desktop.answerOpenDialog(join(scratch, 'triage.yaml'));
  await press(room, 'Open a file');
  await expect(card(room, 'File')).toContainText(
    /Line \d+, step "summary": the \$ref in if\.any\.0\.value names no column/,
  );
  await expect(room.getByRole('button', { name: 'Run', exact: true })).toBeDisabled();
  await editor.fill(triage);
  await press(room, 'Invoice check');
  await press(dialog, 'Keep editing');
  await desktop.answerSaveDialog(join(scratch, 'saved.yaml'));
  await press(room, 'Save as');
  await expect(card(room, 'File')).toContainText('saved.yaml');
  expect(readFileSync(join(scratch, 'saved.yaml'), 'utf8')).toBe(triage);

  await desktop.answerOpenDialog(resolve('examples/workflows/tickets.csv'));
  await press(room, 'Open a CSV for tickets');
  await expect(room.getByText('5 rows from tickets.csv')).toBeVisible();
  await room.getByLabel('overdue_hours').fill('100');
  await press(room, 'Price it');
  await expect(card(room, 'Support triage')).toContainText('at most 0.004 USDC');
  await expectUsable(room, 'workflow-editor');

  await must(room, 'set_policy', { network: 'sandbox', approval_above: '1000' });
  await press(room, 'Run');
  await expect(room.getByText('It waits, and goes on by itself')).toBeVisible();
  await expect(figure(room, 'Held')).toHaveText('0.004 USDC');
  await goTo('Workflows');
  await expectUsable(room, 'workflow-waiting');
  await room.locator('.page-head').getByRole('link', { name: 'Support triage' }).click();
  await press(room, 'Stop');
  await expect(figure(room, 'Held')).toHaveText('0.000 USDC');
  await press(room, 'Resume');
  await expect(figure(room, 'Held')).toHaveText('0.004 USDC');
  const { attempts } = await must(room, 'list_purchases');
  const [denied, approved] = attempts.filter(({ status }: any) => status === 'RESERVED');
  await must(room, 'decide_approval', { attempt_id: approved.attempt_id, decision: 'approve' });
  await must(room, 'decide_approval', { attempt_id: denied.attempt_id, decision: 'deny' });
  await expect(card(room, 'Outputs')).toContainText(/T-101 from Example Foods.*T-104 was not summarised/s);
  await expect(figure(room, 'Spent')).toHaveText('0.002 USDC');
  await expectUsable(room, 'workflow-run');

  await desktop.answerSaveDialog(join(scratch, 'results.csv'));
  await press(room, 'Export CSV');
  await expect(room.getByText('Saved to')).toBeVisible();
  expect(readFileSync(join(scratch, 'results.csv'), 'utf8')).toContain('summary,4,T-104,fallback');

  await press(room, 'Open its file');
  await must(room, 'set_policy', { network: 'sandbox', approval_above: null });
  await expect(room.getByText('5 rows from tickets.csv')).toBeVisible();
  await room.getByLabel('overdue_hours').fill('');
  const strict = triage.replace('0.01 USDC', '0.004 USDC').replace(/ {4}fallback:[^]*continue\n/, '');
  await editor.fill(strict);
  await press(room, 'Run');
  await press(dialog, 'Buy everything anew');
  await expect(room.getByRole('alert')).toContainText(/Step "summary", item 4 \("T-104"\): It costs/);
  await goTo('Workflows');
  await editor.fill(triage);
  await press(room, 'Run');
  await press(room, 'Keep what it bought');
  await expect(card(room, 'Outputs')).toContainText('T-104 from Test Labs');
  await expect(figure(room, 'Spent')).toHaveText('0.002 USDC');

  await goTo('Workflows');
  await press(room, 'Document review');
  await press(dialog, 'Discard');
  await expect(card(room, 'Document review')).toBeVisible();
  await press(room, 'Schedule');
  await dialog.getByLabel('When').fill('in 1 second');
  await room.keyboard.press('Escape');
  await press(room, 'Keep editing');
  await press(dialog, 'Schedule');
  await press(dialog, 'Done');
  await expect(card(room, 'Runs').getByRole('row', { name: /Document review/ })).toContainText(
    /Completed.*0\.006/,
  );
});

test('a run that completed unseen is offered before the same job is bought anew', async ({ desktop }) => {
  const { room, goTo } = desktop;
  const content = readFileSync('examples/workflows/document-review.json', 'utf8');
  await must(room, 'workflow_run', { content, peek: true });
  await goTo('Workflows');
  await press(card(room, 'Document review'), 'Run');
  await expect(room.getByRole('link', { name: 'See its results' })).toBeVisible();
  await expectUsable(room, 'workflow-completed-earlier');
  expect((await must(room, 'workflow_list')).runs).toHaveLength(1);
  await press(card(room, 'Document review'), 'Run');
  await press(room.getByRole('dialog'), 'Buy everything anew');
  await expect(figure(room, 'Spent')).toHaveText('0.006 USDC');
  expect((await must(room, 'workflow_list')).runs).toHaveLength(2);
});

test('a changed column, an added row or another agent buys nothing by surprise', async ({
  desktop,
  scratch,
}) => {
  const { room, goTo } = desktop;
  const [dialog, editor] = [room.getByRole('dialog'), card(room, 'File').getByRole('textbox')];
  const args = { service_id: 'summary', text: { $ref: 'item.text' } };
  const step = { id: 'buy', for_each: { $ref: 'inputs.rows' }, tool: 'purchase_service', args };
  const fileWith = (columns: object, more = {}) =>
    JSON.stringify({
      name: 'Rows',
      inputs: { rows: { type: 'table', columns } },
      steps: [{ ...step, ...more }],
    });
  async function openCsv(rows: string) {
    writeFileSync(join(scratch, 'rows.csv'), `text,owner\n${rows}`);
    await desktop.answerOpenDialog(join(scratch, 'rows.csv'));
    await press(room, 'Open a CSV for rows');
    await expect(room.getByText('from rows.csv')).toBeVisible();
  }
  await must(room, 'add_agent', { name: 'clerk' });
  await goTo('Workflows');
  await editor.fill(fileWith({ text: 'text' }));
  await openCsv('One.,Ann\nTwo.,Bo\n');
  await editor.fill(
    fileWith({ text: 'text', owner: 'text?' }, { if: { value: { $ref: 'item.owner' }, empty: false } }),
  );
  await room.getByLabel('Runs as').selectOption('clerk');
  await press(room, 'Run');
  await expect(figure(room, 'Spent')).toHaveText('0.004 USDC');
  await expect(room.locator('.page-head')).toContainText('Completed');

  await room.goBack();
  await desktop.answerMessageBox('Keep Editing');
  await desktop.app.evaluate(({ app }) => app.quit());
  await expect(room.getByLabel('Runs as')).toHaveValue('clerk');
  await expect(editor).toContainText('item.owner');
  await room.getByLabel('Runs as').selectOption('workflow');
  await press(room, 'Remove');
  await openCsv('One.,Ann\nTwo.,Bo\nThree.,Cy\n');
  await press(room, 'Run');
  await expect(dialog).toContainText(
    /repeat 2 purchases for 0\.004 USDC.*runs as clerk.*0\.002 USDC.*0\.006 USDC/,
  );
  await expectUsable(room, 'workflow-repeats');
  await press(dialog, 'Keep what it bought');
  await expect(figure(room, 'Spent')).toHaveText('0.002 USDC');
});

test('a run on a public network shows its price, and starts only once confirmed', async ({ desktop }) => {
  const { room, goTo } = desktop;
  await setUpDevnet(desktop);
  await goTo('Workflows');
  const step = { id: 'buy', tool: 'purchase_service', args: { service_id: 'goods', text: 'A text.' } };
  await card(room, 'File')
    .getByRole('textbox')
    .fill(JSON.stringify({ name: 'Real', network: 'devnet', steps: [step] }));
  await press(card(room, 'Real'), 'Run');
  const dialog = room.getByRole('dialog', { name: 'Run on Test money?' });
  await expect(dialog).toContainText('at most 0.002 USDC');
  await expectUsable(room, 'workflow-confirm');
  expect((await must(room, 'workflow_list')).runs).toEqual([]);
  await press(dialog, 'Run');
  await expect(figure(room, 'Spent')).toHaveText('0.002 USDC');
});
