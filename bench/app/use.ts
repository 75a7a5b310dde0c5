// The app in use with a long history: filtered, left alone, and under a stream of purchases.
import { setTimeout as sleep } from 'node:timers/promises';
import { _electron, type ElectronApplication, type Page } from '@playwright/test';
import { freshText, median, ROOMY } from '../harness.ts';
import { longHistory } from '../seed.ts';
import { addAgent, operate } from './drive.ts';
import { argumentsFor, GOVERNOR, prepareLaunch } from './launch.ts';

const IDLE_MS = 60_000;
/** V8 gives memory back some seconds after work ends, once. */
const SETTLE_MS = 30_000;
const STREAM = { perSecond: 500, seconds: 10, tickMs: 20 };

const dateOf = (daysAgo: number) => new Date(Date.now() - daysAgo * 86_400_000).toISOString().slice(0, 10);

const FILTERS = [
  'purchases?agent=codex',
  'purchases?outcome=refused',
  'purchases?text=tickets',
  `purchases?from=${dateOf(80)}&to=${dateOf(79)}`,
  'purchases?text=nowhere',
  'sessions?text=filings',
  'journal?topic=Refusals',
  'journal?text=nowhere',
];

/** Goes to a route, and gives the milliseconds until a frame in which `condition` holds. */
async function timeUntil(room: Page, route: string, condition: string): Promise<number> {
  return Number(
    await room.evaluate(`new Promise((resolve) => {
      const began = performance.now();
      const look = () => (${condition}) ? resolve(performance.now() - began) : requestAnimationFrame(look);
      if (location.hash === ${JSON.stringify(`#${route}`)}) return look();
      addEventListener('hashchange', () => requestAnimationFrame(look), { once: true });
      location.hash = ${JSON.stringify(route)};
    })`),
  );
}

const ANSWERED = `document.querySelector('.results[aria-busy=false]')`;
const FILLED = `${ANSWERED} && !document.querySelector('.results-foot').textContent.includes('Searching')`;

async function filters(room: Page, when: string) {
  const rows = [];
  for (const route of FILTERS) {
    await timeUntil(room, route.replace(/\?.*/, ''), FILLED);
    const first = await timeUntil(room, route, ANSWERED);
    const whole = first + (await timeUntil(room, route, FILLED));
    rows.push({ measure: `${route}${when}`, ms: Math.round(first), 'screen filled, ms': Math.round(whole) });
  }
  return rows;
}

/** The share of one core that all of the app's processes take while `work` runs. */
async function shareOfCore(app: ElectronApplication, work: () => Promise<unknown>): Promise<number> {
  const cpuSeconds = () =>
    app.evaluate((electron) =>
      electron.app.getAppMetrics().reduce((sum, { cpu }) => sum + (cpu.cumulativeCPUUsage ?? NaN), 0),
    );
  const [before, began] = [await cpuSeconds(), performance.now()];
  await work();
  return Number(((1e5 * ((await cpuSeconds()) - before)) / (performance.now() - began)).toFixed(2));
}

/** Buys over HTTP at a steady rate. Gives the rate that was reached. */
async function stream(room: Page): Promise<() => Promise<number>> {
  const name = `stream-${Date.now()}`;
  await operate(room, 'set_policy', ROOMY);
  const agent = await addAgent(room, name);
  const post = (operation: string, input: object) => agent.post(operation, { session_id: name, ...input });
  await post('start_session', { task: 'A stream of purchases' });

  return async () => {
    const [began, total] = [performance.now(), STREAM.perSecond * STREAM.seconds];
    const sent: Promise<unknown>[] = [];
    while (sent.length < total) {
      const due = Math.min(total, ((performance.now() - began) * STREAM.perSecond) / 1000);
      while (sent.length < due)
        sent.push(post('purchase_service', { service_id: 'summary', text: freshText() }));
      await sleep(STREAM.tickMs);
    }
    await Promise.all(sent);
    return Math.round((1000 * total) / (performance.now() - began));
  };
}

/** Changes page twice a second while purchases stream in, and times each change. */
async function underStream(app: ElectronApplication, room: Page) {
  const buy = await stream(room);
  const pages = { overview: `document.querySelector('.activity')`, purchases: ANSWERED, journal: ANSWERED };
  const times: number[] = [];
  const done = new AbortController();
  let rate = 0;
  const cpu = await shareOfCore(app, async () => {
    const buying = buy().finally(() => done.abort());
    while (!done.signal.aborted) {
      for (const [route, condition] of Object.entries(pages)) {
        times.push(await timeUntil(room, route, condition));
        await sleep(500);
      }
    }
    rate = await buying;
  });
  return [
    {
      measure: `a change of page at ${rate} purchases/s, median`,
      ms: Math.round(median(times)),
      '% of a core': cpu,
    },
    { measure: 'the slowest of those', ms: Math.round(Math.max(...times)) },
  ];
}

export async function appInUse(): Promise<object[]> {
  await using cleanup = new AsyncDisposableStack();
  await prepareLaunch();
  const args = argumentsFor(GOVERNOR, await longHistory(cleanup));
  const app = cleanup.adopt(await _electron.launch({ args }), (it) => it.close());
  const began = performance.now();
  const room = await app.firstWindow();
  await room.locator('.chart').waitFor();

  await sleep(5000);
  const duringAudit = await filters(room, ', during the audit');
  await timeUntil(room, 'overview', 'true');
  // The audit at start reads the whole journal, and is over when the processor falls quiet.
  while ((await shareOfCore(app, () => sleep(3000))) > 3);
  const audit = { measure: 'until the audit at start has ended', ms: Math.round(performance.now() - began) };
  await sleep(SETTLE_MS);
  const idle = { measure: 'idle (under 1%)', '% of a core': await shareOfCore(app, () => sleep(IDLE_MS)) };
  return [...duringAudit, audit, idle, ...(await filters(room, '')), ...(await underStream(app, room))];
}
