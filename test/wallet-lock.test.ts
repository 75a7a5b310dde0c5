import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startDevnet } from './support/devnet.ts';
import { openTestGovernor, PASSPHRASE } from './support/governor.ts';
import { scratchDirectory } from './support/scratch.ts';

const buyThrough = (governor, session, text) =>
  governor.as('buyer').ask('purchase_service', { session_id: session.id, service_id: 'seller', text });

test('a lock stops the very next payment of another process, until that one is unlocked', async () => {
  const { governor, session, seller } = await startDevnet();
  const other = await openTestGovernor({ dataDir: governor.dataDir });
  await other.must('unlock', { passphrase: PASSPHRASE });
  expect((await buyThrough(other, session, 'Before.')).code).toBe('SETTLED');

  await governor.must('lock');
  expect((await buyThrough(other, session, 'While locked.')).code).toBe('WALLET_LOCKED');
  expect(seller.sales).toHaveLength(1);
  expect((await session.budget()).held).toBe('0');

  await other.must('unlock', { passphrase: PASSPHRASE });
  expect((await buyThrough(other, session, 'After.')).code).toBe('SETTLED');
  expect((await session.buy('seller', 'Still locked here.')).code).toBe('WALLET_LOCKED');
  await governor.must('verify_audit');
});

test('a lock ends an unlock file and an attended control room elsewhere; locking the controls does not', async () => {
  const { governor } = await startDevnet();
  const path = join(scratchDirectory(), 'unlock');
  await governor.must('write_unlock_file', { path, passphrase: PASSPHRASE });
  const { dataDir } = governor;
  const server = await openTestGovernor({ dataDir, env: { GOVERNOR_UNLOCK_FILE: path } });
  const room = await openTestGovernor({ dataDir });
  await room.must('unlock', { passphrase: PASSPHRASE }, { attended: true });

  await governor.must('lock', { keep_signing: true });
  expect((await server.must('get_custody')).signing_unlocked).toBe(true);

  await governor.must('lock');
  expect((await server.must('get_custody')).signing_unlocked).toBe(false);
  expect((await room.ask('add_agent', { name: 'more' }, { attended: true })).code).toBe(
    'PASSPHRASE_REQUIRED',
  );
});
