import { readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { createAnnouncer } from '../../src/main/oversight/alerts/announcer.ts';
import { openDatabase } from '../../src/main/plumbing/storage/database.ts';
import { fakeTimers, KIB, refuse, tryEach } from '../support/limits.ts';
import { scratchDirectory } from '../support/scratch.ts';

function openAnnouncer() {
  fakeTimers();
  const shown: unknown[] = [];
  const told = { read: () => [], write() {} };
  const announcer = createAnnouncer({
    preferences: () => ({ muted: [] }),
    told,
    show: (one) => shown.push(one),
  } as any);
  const announce = (kind: string) =>
    announcer.announce({ kind, subject: crypto.randomUUID(), title: 'A', body: 'B', place: {} } as any);
  return { shown, announce };
}

tryEach('notifications', openAnnouncer, [
  [
    'alerts that are shown apart',
    2,
    (n, { shown, announce }) => {
      shown.length = 0;
      for (let at = 0; at < n; at++) announce('approval');
      vi.advanceTimersByTime(60_000);
      if (shown.length !== n) refuse(`They were shown as ${shown.length}`);
    },
    /shown as 1/,
  ],
]);

test.each([
  ['approval', 60],
  ['order', 600],
])('in a storm, a kind such as %s stays quiet for up to %i s', (kind, most) => {
  const { shown, announce } = openAnnouncer();
  const times: number[] = [];
  for (let second = 0; second < 3000; second += 0.5) {
    announce(kind);
    vi.advanceTimersByTime(500);
    if (shown.splice(0).length > 0) times.push(second);
  }
  const quiet = times.slice(1).map((at, index) => at - times[index] - 1.5);
  expect([quiet[0], quiet[1], Math.max(...quiet), quiet.at(-1)]).toEqual([5, 10, most, most]);
});

const FORMAT = {
  name: 'notes',
  applicationId: 1,
  pageBytes: 4096,
  migrations: ['CREATE TABLE notes (text TEXT)'],
};

tryEach('the data directory', scratchDirectory, [
  [
    'KiB of a database whose pages are checked on opening',
    16 * KIB,
    (n, folder) => {
      const path = join(folder, `${n}.sqlite3`);
      openDatabase(path, FORMAT).close();
      writeFileSync(path, readFileSync(path).fill(255, 4096));
      truncateSync(path, n * KIB);
      expect(() => openDatabase(path, FORMAT).close(), 'It was opened').toThrow(/corrupt|damaged/);
    },
    /It was opened/,
  ],
]);
