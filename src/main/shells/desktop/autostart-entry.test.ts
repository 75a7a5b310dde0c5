import { expect, test } from 'vitest';
import { autostartEntry, isTurnedOff } from './autostart-entry.ts';

test('a folder’s name stays one argument on one line', () => {
  expect(autostartEntry(['/opt/My Apps/governor', '100% "$a"\\\nb'])).toContain(
    `${String.raw`Exec="/opt/My Apps/governor" "100%% \\"\\$a\\"\\\\\nb"`}\n`,
  );
});

test.each([
  ['', false],
  ['Hidden=true\n', true],
  ['X-GNOME-Autostart-enabled=false\n', true],
  ['X-GNOME-Autostart-enabled=true\n', false],
])('with %j added, an entry is off: %s', (line, isOff) => {
  expect(isTurnedOff(autostartEntry(['governor']) + line)).toBe(isOff);
});
