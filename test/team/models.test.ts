import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startServe } from '../support/cli.ts';
import { callModel, CHAT, soon, startModelScene, TURN } from '../support/models.ts';
import { scratchDirectory } from '../support/scratch.ts';
import { newTeamDatabase } from '../support/team.ts';
import { PASSPHRASE } from '../support/governor.ts';

test('two instances share one model budget, and one ends the holds that the other left when it died', async () => {
  const env = { GOVERNOR_DATABASE_URL: newTeamDatabase() };
  const scene = await startModelScene({
    env,
    network: 'mainnet',
    isDaemon: true,
    grant: { budget: '250000' },
  });
  const { provider, agent, must, spent } = scene;
  const unlockFile = join(scratchDirectory(), 'unlock');
  await scene.governor.must('write_unlock_file', { path: unlockFile, passphrase: PASSPHRASE });
  const other = await startServe(join(scratchDirectory(), 'data'), [], {
    env: { ...env, GOVERNOR_UNLOCK_FILE: unlockFile },
  });

  const pause = Promise.withResolvers<void>();
  provider.plan = () => ({ output: 1000, pause: pause.promise });
  const there = [1, 2, 3].map(() => callModel(other.url, agent.token, CHAT, TURN).catch(() => null));
  await soon(() => provider.underWay).toBe(3);
  const here = Array.from({ length: 20 }, () => scene.call(CHAT, TURN));
  await soon(() => provider.underWay).toBe(6);
  await must('reconcile');
  expect((await spent()).settled).toBe(0);

  other.child.kill('SIGKILL');
  await Promise.all(there);
  await soon(async () => (await must('reconcile')).holds).toHaveLength(3);
  pause.resolve();
  expect((await Promise.all(here)).filter(({ status }) => status === 200)).toHaveLength(3);
  const settled = (await scene.purchases()).filter(({ status }) => status === 'SETTLED');
  expect(settled.map(({ code }) => code)).toEqual([
    ...Array(3).fill('MODEL_UNCONFIRMED'),
    ...Array(3).fill('MODEL_SETTLED'),
  ]);
  const total = await spent();
  expect([total.held, provider.bill <= total.settled, total.settled <= 250_000]).toEqual([0, true, true]);
  await must('verify_audit');
});
