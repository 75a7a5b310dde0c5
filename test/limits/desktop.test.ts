import { EventEmitter } from 'node:events';
import { readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { reviveOnCrash } from '../../src/main/shells/desktop/revive.ts';
import { createTray } from '../../src/main/shells/desktop/tray.ts';
import { createAlertThrottle } from '../../src/main/features/monitoring/alerts/throttle.ts';
import { openDatabase } from '../../src/main/platform/storage/database.ts';
import { openCore } from '../support/limits-core.ts';
import { fakeTimers, kept, KIB, LEFT_OUT, refuse, tryEach } from '../support/limits.ts';
import { scratchDirectory } from '../support/scratch.ts';

const tooltips = vi.hoisted((): string[] => []);
vi.mock('../../src/main/shells/desktop/tray-icons.ts', () => ({ trayIcon() {} }));
vi.mock('electron', () => ({
  Menu: { buildFromTemplate: (items) => ({ items }) },
  Tray: class extends EventEmitter {
    setToolTip = (text: string) => tooltips.push(text);
    setContextMenu() {}
  },
}));

test("the tray's figures are redrawn after 10 s, and no sooner", () => {
  fakeTimers();
  const tray = createTray({} as any);
  for (const label of ['first', 'second'])
    tray.show({ state: 'fine', headline: { label }, budgets: [], approvals: [] } as any);
  vi.advanceTimersByTime(9_999);
  expect(tooltips).toEqual(['Governor: first']);
  vi.advanceTimersByTime(1);
  expect(tooltips).toEqual(['Governor: first', 'Governor: second']);
});

test.each([
  [10_000, 2],
  [9_999, 1],
])('a page that dies twice, %i ms apart, is reloaded %i times', (apartMs, times) => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const webContents = Object.assign(new EventEmitter(), { isDestroyed: () => false, reload: vi.fn() });
  reviveOnCrash({ webContents } as any, 'control-room', () => {});
  for (let deaths = 0; deaths < 2; deaths++) {
    webContents.emit('render-process-gone', {}, { reason: 'crashed' });
    vi.advanceTimersByTime(apartMs);
  }
  expect(webContents.reload).toHaveBeenCalledTimes(times);
});

tryEach('Get started', openCore, [
  [
    'purchases after which it is still shown',
    29,
    async (n, { operate, upTo }) => {
      await upTo(n, () => operate('pay_service', { network: 'sandbox', service_id: 'summary', text: 'A.' }));
      kept((await operate('get_first_steps')).is_new);
    },
    LEFT_OUT,
  ],
]);

function openThrottle() {
  fakeTimers();
  const shown: unknown[] = [];
  const history = { read: () => [], write() {} };
  const throttle = createAlertThrottle({
    preferences: () => ({ muted: [] }),
    history,
    show: (one) => shown.push(one),
  } as any);
  const announce = (kind: string) =>
    throttle.announce({ kind, subject: crypto.randomUUID(), title: 'A', body: 'B', place: {} } as any);
  return { shown, announce };
}

tryEach('notifications', openThrottle, [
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
  const { shown, announce } = openThrottle();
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
