import { median, scratchDirectory } from '../harness.ts';
import { longHistory } from '../seed.ts';
import { BARE, GOVERNOR, prepareLaunch, timeStart } from './launch.ts';

const ROUNDS = 5;

/** The three take turns, so that all meet the same machine. The first round warms the disk's cache. */
export async function startTimes(): Promise<object[]> {
  await using cleanup = new AsyncDisposableStack();
  const electron = await prepareLaunch();
  const cases = [
    { name: 'bare Electron', app: BARE, dataDir: scratchDirectory(cleanup) },
    { name: 'empty', app: GOVERNOR, dataDir: scratchDirectory(cleanup) },
    { name: '1,000,000 entries', app: GOVERNOR, dataDir: await longHistory(cleanup) },
  ].map((one) => ({ ...one, starts: new Array<{ ms: number; cpuMs: number }>() }));

  for (let round = 0; round <= ROUNDS; round++) {
    for (const { app, dataDir, starts } of cases) {
      const start = await timeStart(electron, app, dataDir);
      if (round > 0) starts.push(start);
    }
  }
  const times = cases.map(({ starts }) => median(starts.map(({ ms }) => ms)));
  const [bareMs = NaN, emptyMs = NaN] = times;
  return cases.map(({ name, starts }, index) => {
    const ms = times[index] ?? NaN;
    return {
      start: name,
      ms: Math.round(ms),
      'CPU ms': Math.round(median(starts.map(({ cpuMs }) => cpuMs))),
      'of bare (at most 2)': Number((ms / bareMs).toFixed(2)),
      'of empty (at most 1.2)': Number((ms / emptyMs).toFixed(2)),
    };
  });
}
