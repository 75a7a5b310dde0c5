import { setImmediate as breathe, setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, onTestFinished, test, vi } from 'vitest';
import * as storage from '../src/main/platform/storage/database.ts';
import { expiringCache } from '../src/main/platform/storage/expiring-cache.ts';
import { oneAtATime } from '../src/shared/one-at-a-time.ts';
import { openCore } from './support/limits-core.ts';
import { list } from './support/limits.ts';

test('a queue lets go of what its last work gave', async () => {
  setFlagsFromString('--expose-gc');
  const serially = oneAtATime();
  const given = await serially(async () => ({})).then((result) => new WeakRef(result));
  await breathe();
  runInNewContext('gc')();
  expect(given.deref()).toBeUndefined();
  expect(await serially(async () => 'next')).toBe('next');
});

test('a fading cache frees an entry that nobody asks for again', async () => {
  const cache = expiringCache<string>(10, 20).set('a', 'b');
  expect(cache.size).toBe(1);
  await sleep(60);
  expect(cache.size).toBe(0);
});

test("a guard refuses when the ledger's facts cannot be put on disk", async () => {
  const { governor, operate, buy, session } = await openCore();
  await Promise.all(list(300, (at) => buy({ text: `Text ${at}.` })));
  await operate('set_guard', {
    name: 'hourly',
    template: 'purchases_per_hour',
    parameters: { at_most: 1000 },
  });

  const open = storage.openScratchDatabase;
  const scratch = vi.spyOn(storage, 'openScratchDatabase').mockImplementation((format) => {
    const database = open(format);
    if (format.name.includes('facts')) database.pragma('max_page_count = 3');
    return database;
  });
  onTestFinished(() => scratch.mockRestore());

  for (const text of ['First.', 'Second.'])
    expect(await session.buy('summary', text)).toMatchObject({ code: 'RULE_DENIED' });
  expect(governor.logged.splice(0)[0]).toMatch(/until Governor is started again.*disk is full/);
  expect((await operate('get_overview')).purchases).toBe(300);
});
