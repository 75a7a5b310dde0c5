import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { postgresProgram } from '../../scripts/setup/postgres.ts';
import { setDatabaseClock } from '../support/postgres.ts';
import { scratchDirectory } from '../support/scratch.ts';
import { expectWhole, isKilledUpgrading, RELEASES } from '../support/stored.ts';
import { newTeamDatabase, openInstance } from '../support/team.ts';

const psql = (url: string, ...args: string[]) =>
  execFileSync(postgresProgram('psql'), ['-XqAt', '-v', 'ON_ERROR_STOP=1', ...args, url], {
    encoding: 'utf8',
  });

test.each(RELEASES)(
  'a database of $version opens whole on a new instance, though its upgrade was killed again and again',
  async (release) => {
    const url = newTeamDatabase();
    psql(url, '-f', join(release.folder, 'postgres.sql'));
    const state = () =>
      psql(
        url,
        '-c',
        'SELECT version, (SELECT count(*) FROM governor.purchases) FROM governor.governor_format',
      );
    const before = state();
    let step = 1;
    for (
      ;
      await isKilledUpgrading([scratchDirectory(), String(step)], { GOVERNOR_DATABASE_URL: url });
      step = Math.ceil(step * 1.4)
    )
      expect(state()).toBe(before);
    if (release !== RELEASES.at(-1)) expect(step).toBeGreaterThan(4);

    setDatabaseClock(url, release.now - Date.now());
    const buyers = release.answers.filter(({ name }) => !name.startsWith('vendor_'));
    await expectWhole(await openInstance(url), release, buyers);
  },
  180_000,
);
