import { expectUsable } from './support/accessibility.ts';
import { card, expect, press, test } from './support/desktop.ts';

test('declare, drift, check, sweep, release: a rule stops matching and matches again', async ({
  desktop,
}) => {
  const { room, goTo } = desktop;
  const dialog = room.getByRole('dialog');
  const editor = room.getByLabel('Schema, in YAML or JSON');
  const agent = await desktop.addAgent('buyer');
  const remember = (name: string, attributes: object) =>
    agent('logic_remember', { facts: [{ type: 'entity', name, attributes }] });
  const preferred = async () => JSON.stringify((await agent('logic_query', { query: 'preferred(X)' })).data);
  await remember('acme', { type: 'vendor', tier: 2, country: 'NL' });
  await agent('logic_constrain', { rule: 'preferred(X) :- attribute(X, tier, 1).' });

  await goTo('Schema');
  await editor.fill('name: shop\ntypes:\n  vendor:\n    lables: [a]');
  await press(room, 'Review changes');
  await expect(room.getByRole('alert')).toContainText(/Line 4.*lables/);
  await room.getByRole('link', { name: 'Overview' }).click();
  await press(dialog, 'Keep editing');
  await press(room, 'Draft from the facts');
  await press(dialog, 'Keep editing');
  await expect(editor).toHaveValue(/lables/);
  await press(room, 'Draft from the facts');
  await press(dialog, 'Discard');
  await expect(editor).toHaveValue(/vendor:[^]*tier: int/);
  await press(room, 'Review changes');
  await press(dialog, 'Declare');

  await remember('zenith', { type: 'reseller', tier: 1 });
  expect(await preferred()).toContain('zenith');
  await press(room, 'Check all');
  await expect(card(room, 'Drift log')).toContainText('reseller');
  await goTo('Overview');
  await room.getByRole('link', { name: 'Review', exact: true }).click();

  await press(room, 'Preview sweep buyer/default');
  await expect(dialog).toContainText('preferred/1 reads attribute/3');
  await press(dialog, 'Pin entity(zenith).');
  await expect(dialog).toContainText('Spared by a pin');
  await expectUsable(room, 'schema-sweep');
  await press(dialog, 'Quarantine 2 facts');
  await press(dialog, 'Done');
  await expect(card(room, 'Quarantine')).toContainText('The type "reseller" is not declared.');
  expect(await preferred()).not.toContain('zenith');
  await expectUsable(room, 'schema-drift');

  await press(room, 'Release all that now fit');
  await expect(dialog).toContainText('No quarantined fact fits yet');
  await press(dialog, 'Done');
  await press(room, 'Release attribute(zenith, tier, 1).');
  await expect(card(room, 'Contexts')).toContainText('1 quarantined');
  expect(await preferred()).toContain('zenith');

  await room.getByLabel('Checks of').selectOption('buyer/default');
  await expect(card(room, 'Drift log')).toContainText('No reports');
  await press(room, 'Check buyer/default');
  await expect(card(room, 'Drift log')).toContainText('No drift');
  await expect(card(room, 'Contexts')).toContainText('No drift');
  await remember('bolt', { type: 'vendor' });
  await expect(card(room, 'Contexts')).toContainText('Changed since the check');
  await expect(card(room, 'Contexts')).not.toContainText('No drift');

  await room.getByRole('radio', { name: 'Declaration' }).check();
  await editor.fill('name: facts\ntypes:\n  vendor:\n    properties:\n      tier: long\n  reseller:\n');
  await room.getByRole('radio', { name: 'Drift' }).click();
  await press(dialog, 'Keep editing');
  await press(room, 'Review changes');
  await press(dialog, 'Declare');
  await expect(card(room, 'What changed')).toContainText('lost the property "country". Lossy');
  await expectUsable(room, 'schema-declaration');

  await room.getByRole('radio', { name: 'Drift' }).check();
  await press(room, 'Release all that now fit');
  await expect(dialog).toContainText('Release 1 fact?');
  await expectUsable(room, 'schema-release');
  await press(dialog, 'Release');
  await expect(card(room, 'Quarantine')).toContainText('No quarantined facts');

  expect((await agent('run_drift_check', {})).code).toBe('FORBIDDEN');
  await goTo('Agents');
  await press(room, 'Edit buyer');
  await dialog.getByLabel('May check drift').check();
  await press(dialog, 'Save agent');
  await expect(dialog).toHaveCount(0);
  expect((await agent('run_drift_check', {})).code).toBe('OK');
});
