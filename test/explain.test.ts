import { globSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { explain } from '../src/shared/explain.ts';

// prettier-ignore
test.each([
  ['session_cap must be at most 10000 (0.010 USDC), the limit of the policy, and 5000000 (5.000 USDC) was asked. The operator can raise it: governor policy set local --session-cap 5000000',
    'The session cap must be at most 0.010 USDC, the limit of the policy, and 5.000 USDC was asked. You can raise it.', 'policy'],
  ['The mainnet wallet is locked. The operator can unlock it in the control room, or with: governor wallet unlock',
    'The mainnet wallet is locked. You can unlock it in the control room.', 'wallet'],
  ['There is no agent "max_amount". See `governor agent list`.', 'There is no agent "max_amount".', 'agents'],
  ['It has changed. The operator can accept that: governor session accept-policy s-1', 'It has changed. You can accept that.', 'sessions/s-1'],
  ['There is no product x. See: governor vendor products', 'There is no product x.', 'products'],
  ['Give both tls_cert and tls_key, or neither.', "Give both the certificate and the certificate's key, or neither.", undefined],
  ['look_back_minutes must be a whole number.', 'The look back minutes must be a whole number.', undefined],
  ['budget must be a string of digits from "1" to "9", in atomic USDC (1 USDC is "1000000").', 'budget must be an amount of at least 0.000001 USDC.', undefined],
  ['It is corrupt. Restore a backup, or choose another --data-dir.', 'It is corrupt. Restore a backup.', undefined],
  ['There is no task "a". scheduler_list gives the ids.', 'There is no task "a".', undefined],
  ['steps.0.max_amount is wrong, and so is my_rule/2.', 'steps.0.max_amount is wrong, and so is my_rule/2.', undefined],
])('a window words %s', (message, words, route) => {
  const explained = explain(message);
  expect([explained.words, explained.cure?.route]).toEqual([words, route]);
});

test('no message in the source shows a command line in a window', () => {
  const files = globSync('src/main/{core,features,payments,local,platform/operations}/**/*.ts');
  const source = files
    .flatMap((file) => (file.endsWith('.test.ts') ? [] : readFileSync(file, 'utf8')))
    .join('\n');
  const lines = source
    .replace(/description:\s+.*|command: .*|\.describe\(.*|^\s*(\/\/|\/?\*).*/gm, '')
    .split('\n');
  const messages = lines
    .flatMap((line) => /(['"`])(.+(?:: |`)governor [a-z].*)\1/.exec(line)?.[2] ?? [])
    .map((text) => `It failed. ${text.replaceAll('\\`', '`').replace(/\$\{[^}]*\}/g, 'X')}`);
  expect(messages.length).toBeGreaterThan(50);
  expect(messages.filter((message) => /governor [a-z]| --[a-z]/.test(explain(message).words))).toEqual([]);
});
