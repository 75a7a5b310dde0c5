import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratchDirectory } from '../../../../test/support/scratch.ts';
import { readDotEnv } from './dot-env.ts';

const LINES = ['# Mine', 'GOVERNOR_SESSION_CAP=500', 'export GEMINI_MODEL = "flash" # cheap'];

function read(content: string | Buffer) {
  const path = join(scratchDirectory(), '.env');
  writeFileSync(path, content);
  return readDotEnv(path);
}

test.each([LINES.join('\n'), LINES.join('\r'), `\uFEFF${LINES.slice(1).join('\r\n')}`])(
  '%j is read',
  (text) => {
    expect(read(text)).toEqual({ GOVERNOR_SESSION_CAP: '500', GEMINI_MODEL: 'flash' });
  },
);

test.each([
  [Buffer.from(LINES.join('\n'), 'utf16le'), /Save it as UTF-8/],
  ['A=1\nGOVERNOR_SESSION_CAP: 500', /Line 2 .* GOVERNOR_SESSION_CAP=VALUE/],
  ['$env:GEMINI_API_KEY="secret"', /Line 1 .* GEMINI_API_KEY=VALUE/],
])('a file that would be misread is refused (%#)', (content, cause) => {
  expect(() => read(content)).toThrow(cause);
});

test('a folder of that name is no settings', () => {
  expect(readDotEnv(scratchDirectory())).toEqual({});
});
