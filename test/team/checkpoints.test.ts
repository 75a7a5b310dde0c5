import { expect, test } from 'vitest';
import { startDevnet } from '../support/devnet.ts';
import { PASSPHRASE } from '../support/governor.ts';
import { psql } from '../support/postgres.ts';
import { newTeamDatabase, openInstance } from '../support/team.ts';

test('a database that has lost a revocation freezes every instance, once any that saw it starts', async () => {
  const url = newTeamDatabase();
  const { governor, session, seller, asOperator } = await startDevnet({
    env: { GOVERNOR_DATABASE_URL: url },
  });
  const witness = await openInstance(url, { isDaemon: true });
  await witness.must('unlock', { passphrase: PASSPHRASE });
  // The witness checks the wallet in the background, so those rows must go back with the journal.
  psql(
    url,
    'CREATE TABLE public.kept AS SELECT seq, array(SELECT one FROM wallet_checks one) AS checks FROM journal_head',
  );
  const before = psql(url, 'SELECT seq FROM public.kept');
  await governor.must('revoke_agent', { name: 'buyer' });
  await Promise.all([governor.close(), witness.close()]);
  psql(
    url,
    `DELETE FROM journal WHERE seq > ${before}; UPDATE agents SET revoked_at = NULL;
     DELETE FROM wallet_checks; INSERT INTO wallet_checks SELECT (unnest(checks)).* FROM public.kept;
     UPDATE journal_head SET (seq, hash) = (SELECT seq, hash FROM journal WHERE seq = ${before})`,
  );

  const newcomer = await openInstance(url);
  expect((await newcomer.ask('unlock', asOperator)).message).toMatch(/not frozen.* may spend: buyer/);
  const restarted = await openInstance(url, { dataDir: witness.dataDir });
  const purchase = { session_id: session.id, service_id: 'seller', text: 'After.' };
  expect((await newcomer.as('buyer').ask('purchase_service', purchase)).code).toBe('FROZEN');
  expect((await newcomer.must('get_attention')).freeze.reason).toContain('older copy');
  expect(seller.sales).toEqual([]);

  // Each instance that saw the lost entries must be told that the operator accepts their loss.
  await restarted.must('unfreeze', {}, asOperator);
  const reviser = await openInstance(url, { dataDir: governor.dataDir });
  expect((await reviser.must('get_attention')).freeze).toMatchObject({ cause: 'tampering' });
  await reviser.must('unfreeze', {}, asOperator);
  expect((await newcomer.as('buyer').ask('purchase_service', purchase)).code).toBe('SETTLED');
});
