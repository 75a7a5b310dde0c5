// What would grow if something leaked, read after a garbage collection. It needs Linux's /proc.
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ElectronApplication, Page } from '@playwright/test';

const RENDERING_MS = 1000;

const megabytes = (bytes: number) => Math.round(bytes / 2 ** 20);

function familyOf(pid: string): string[] {
  const children = readdirSync(`/proc/${pid}/task`).flatMap(
    (task) => readFileSync(`/proc/${pid}/task/${task}/children`, 'utf8').match(/\d+/g) ?? [],
  );
  return [pid, ...children.flatMap(familyOf)];
}

/** Without files that are mapped, which the system takes back when it needs the room. */
const privateBytes = (pid: string) =>
  1024 * Number(/RssAnon:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1] ?? 0);

/** Chromium's processes are forked from one zygote, so only Electron can tell them apart. */
async function namesOf(app: ElectronApplication): Promise<Map<string, string>> {
  const named = await app.evaluate(({ app: electron, webContents }) => [
    ...electron.getAppMetrics().map(({ pid, type }) => [pid, type === 'Browser' ? 'core' : type] as const),
    ...webContents.getAllWebContents().map((it) => [it.getOSProcessId(), new URL(it.getURL()).host] as const),
  ]);
  return new Map(named.map(([pid, name]) => [String(pid), name]));
}

async function residentOf(app: ElectronApplication, family: string[]): Promise<Record<string, number>> {
  const names = await namesOf(app);
  const isProlog = (pid: string) => readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes('prolog-child');
  const groups = Map.groupBy(family, (pid) => names.get(pid) ?? (isProlog(pid) ? 'Prolog' : 'others'));
  return Object.fromEntries(
    groups
      .set('all', family)
      .entries()
      .map(([name, pids]) => [name, megabytes(pids.reduce((sum, pid) => sum + privateBytes(pid), 0))]),
  );
}

async function windowVitals(window: Page) {
  // Always on its first page, so that the samples can be compared.
  await window.evaluate(`document.querySelector('nav a').click()`);
  await sleep(RENDERING_MS);
  const devTools = await window.context().newCDPSession(window);
  await devTools.send('HeapProfiler.collectGarbage');
  const { usedSize } = await devTools.send('Runtime.getHeapUsage');
  const { nodes, jsEventListeners } = await devTools.send('Memory.getDOMCounters');
  await devTools.detach();
  return { heap: megabytes(usedSize), nodes, listeners: jsEventListeners };
}

export async function vitalsOf(app: ElectronApplication, windows: Page[]) {
  const inWindows = await Promise.all(windows.map(windowVitals));
  const ofEach = (field: keyof (typeof inWindows)[number]) => inWindows.map((one) => one[field]).join(', ');
  const { pid, memory, handles } = await app.evaluate(() => {
    globalThis.gc?.();
    return {
      pid: String(process.pid),
      memory: process.memoryUsage(),
      handles: process.getActiveResourcesInfo().length,
    };
  });
  const family = familyOf(pid);
  return {
    resident: await residentOf(app, family),
    counts: {
      'core heap MB': megabytes(memory.heapUsed),
      'its room MB': megabytes(memory.heapTotal),
      'buffers MB': megabytes(memory.external),
      processes: family.length,
      handles,
      files: readdirSync(`/proc/${pid}/fd`).length,
      'window heaps MB': ofEach('heap'),
      'DOM nodes': ofEach('nodes'),
      'DOM listeners': ofEach('listeners'),
    },
  };
}
