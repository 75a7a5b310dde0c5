import { expect, test } from 'vitest';
import { notificationBody } from './notification-text.ts';

test.each([
  ['linux', '<a href="x">R&D</a>', '&lt;a href="x"&gt;R&amp;D&lt;/a&gt;'],
  ['darwin', '<b>R&D</b>', '<b>R&D</b>'],
  ['win32', 'one\ntwo\u202e\0', 'one two'],
  ['linux', `${'a'.repeat(239)}<b>`, `${'a'.repeat(239)}&lt;…`],
  ['linux', `${'a'.repeat(239)}😀`, `${'a'.repeat(239)}\ufffd…`],
] as const)('on %s, %j stays text', (platform, text, body) => {
  expect(notificationBody(text, platform)).toBe(body);
});
