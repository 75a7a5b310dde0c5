import { writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { OPERATOR, startMachine, whyNoMachine } from '../test/support/systemd-machine.ts';
import { onTestFinished } from '../test/support/teardown.ts';
import { expectUsable } from './support/accessibility.ts';
import { card, expect, must, press, test } from './support/desktop.ts';

const PASSPHRASE = 'correct horse battery';

test('the app offers isolation, then operates the service, and follows it back', async ({
  launch,
  scratch,
}) => {
  test.skip(whyNoMachine() !== null, whyNoMachine() ?? '');
  const machine = await startMachine({ electron: dirname(createRequire(import.meta.url)('electron')) });
  onTestFinished(() => machine.stop());
  await machine.sudo('rm -f /usr/bin/pkexec');
  // The app stays on this network, where Playwright and the display are.
  const executablePath = join(scratch, 'app');
  const app = `/opt/electron/electron --inspect=0 --remote-debugging-port=0 --no-sandbox /opt/project`;
  writeFileSync(
    executablePath,
    `#!/bin/sh\nexec nsenter --target ${machine.pid} --mount --pid ${machine.becomeOperator.join(' ')} ${app} --port 0\n`,
    { mode: 0o755 },
  );

  const before = await launch({ executablePath });
  await must(before.room, 'set_passphrase', { new_passphrase: PASSPHRASE });
  await before.room.getByRole('link', { name: 'Not isolated' }).click();
  await press(card(before.room, 'Isolation'), 'Isolate');
  const command = (await before.room.getByRole('dialog').locator('code').textContent()) ?? '';
  expect(command).toMatch(new RegExp(`^sudo .* isolate --data-dir ${OPERATOR.dataDir} `));
  await expectUsable(before.room, 'isolate');
  await before.app.close();
  expect(await machine.sudo(command.replace('sudo ', ''))).toMatchObject({ stderr: '', code: 0 });

  const desktop = await launch({ executablePath });
  const { room } = desktop;
  await room.getByRole('link', { name: 'Isolated', exact: true }).click();
  await expect(card(room, 'Isolation')).toContainText('runs as a system service');
  await machine.operator('governor freeze "From a terminal."');
  await expect(room.getByText('From a terminal.', { exact: true })).toBeVisible();
  await expectUsable(room, 'isolated');
  const vendor = await desktop.openVendorConsole();
  await expect(vendor.getByText('Open for orders')).toBeVisible();

  expect(await machine.sudo('governor isolate --undo')).toMatchObject({ code: 0 });
  await expect(room.getByRole('link', { name: 'Not isolated' })).toBeVisible();
  await expect(room.getByText('From a terminal.', { exact: true })).toBeVisible();
  await desktop.app.close();
});
