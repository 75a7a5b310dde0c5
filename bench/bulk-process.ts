// One export or audit, alone for its time and memory, and then again under purchases for what it costs them.
import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { z } from 'zod';
import { freshText, millisecondsOf, openCore, succeeded } from './harness.ts';

const BUYING_MS = 2000;
const WEIGHINGS_APART = 1.5;

const { dataDir, name, input, repeats } = z
  .object({
    dataDir: z.string(),
    name: z.string(),
    input: z.record(z.string(), z.unknown()),
    repeats: z.int(),
  })
  .parse(JSON.parse(process.argv[2] ?? ''));

await using cleanup = new AsyncDisposableStack();
const { governor, operate } = await openCore(cleanup, dataDir, {}, { isDaemon: false });
const caller = { role: name.startsWith('vendor_') ? 'vendor' : 'operator' } as const;

// The peak includes garbage, and the longer a call runs, the more of that V8 lets pile up. This is what is held.
setFlagsFromString('--expose-gc');
let liveMegabytes = 0;
function weigh(nextMs: number): void {
  runInNewContext('gc()');
  liveMegabytes = Math.max(liveMegabytes, process.memoryUsage().heapUsed / 2 ** 20);
  weighing = setTimeout(weigh, nextMs, nextMs * WEIGHINGS_APART);
}
let weighing = setTimeout(weigh, 20, 500);

let files = 0;
const freshInput = () => ({ ...input, ...('path' in input && { path: `${String(input.path)}-${files++}` }) });
const run = async () => succeeded(await governor.dispatch(name, freshInput(), { caller }));
const peakMegabytes = () => process.resourceUsage().maxRSS / 1024;

const ms = await millisecondsOf(run);
const megabytes = peakMegabytes();
for (let done = 1; done < repeats; done++) await run();
const repeatedMegabytes = peakMegabytes();
clearTimeout(weighing);

const { session_id } = await operate('start_session', { task: 'Buying meanwhile' });

/** One at a time, for a while or until `isOver`. */
async function buy(isOver = () => false) {
  const began = performance.now();
  let [count, longestMs] = [0, 0];
  do {
    const order = { session_id, service_id: 'summary', text: freshText() };
    longestMs = Math.max(longestMs, await millisecondsOf(() => operate('purchase_service', order)));
    count += 1;
  } while (performance.now() - began < BUYING_MS && !isOver());
  return { rate: count / (performance.now() - began), longestMs };
}

await buy();
const alone = await buy();
const stop = new AbortController();
let isOver = false;
const running = governor
  .dispatch(name, freshInput(), { caller, signal: stop.signal })
  .finally(() => (isOver = true));
// An audit checks the file on another thread first, and its replay is what shares this one.
const isOnThisThread = async () => !JSON.stringify(await operate('get_progress', {})).includes('file');
if (name === 'verify_audit') {
  do await sleep(500);
  while (!(await isOnThisThread()));
}
const meanwhile = await buy(() => isOver);
stop.abort();
await running;

process.send?.(
  JSON.stringify({
    ms,
    megabytes,
    repeatedMegabytes,
    liveMegabytes,
    kept: meanwhile.rate / alone.rate,
    longestMs: meanwhile.longestMs,
  }),
);
