import { expect, test } from 'vitest';
import { readFlags } from './flags.ts';

test.each([
  ['. --no-sandbox', {}],
  ['--inspect=0 . --data-dir here --port 0', { dataDir: 'here', port: 0 }],
  ['. --hidden', { hidden: true }],
  ['--data-dir=here --port=65535', { dataDir: 'here', port: 65535 }],
])('reads %s', (line, flags) => {
  expect(readFlags(line.split(' '))).toEqual(flags);
});

test.each([
  '--data-dir',
  '--data-dir=',
  '--data-dir --port 1',
  '--port',
  '--port=',
  '--port 65536',
  '--port 1e3',
  '--seal-key key',
])('refuses %s', (line) => {
  expect(() => readFlags(line.split(' '))).toThrow(/^--(data-dir|port|seal-key) /);
});
