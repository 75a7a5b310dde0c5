import { setTimeout as sleep } from 'node:timers/promises';
import { startProcess } from './fork.ts';
import { median } from './harness.ts';
import { startOfficialSide } from './official-side.ts';
import type { Round } from './pay-process.ts';

const ROUNDS = 5;
const IDLE: Round = { bytes: 0, count: 0, width: 1 };

const MEASURES = [
  { name: 'CPU, 1 KB, 16 at a time', round: { bytes: 1000, count: 320, width: 16 }, warm: 8, most: 0.5 },
  { name: 'First byte, one at a time', round: { bytes: 1000, count: 60, width: 1 }, warm: 1, most: 1 },
  { name: 'CPU, 10 MB, 4 at a time', round: { bytes: 10e6, count: 16, width: 4 }, warm: 1, most: 1 },
];

/**
 * A program buys from an official seller, with @x402/fetch or with plain `fetch` through /pay. The two take turns.
 * Governor runs on Devnet's terms: its CPU has both commits, the chain check, the journal's replay and storing the goods.
 */
export async function payAgainstFetch(): Promise<object[]> {
  await using cleanup = new AsyncDisposableStack();
  const { rpcUrl, payTo, facilitatorUrl, fund } = await startOfficialSide(cleanup);
  async function start(role: string, setup: object) {
    const { first, ask } = await startProcess(
      cleanup,
      'pay-process.ts',
      JSON.stringify({ role, rpcUrl, ...setup }),
    );
    async function run(round: Round) {
      const [cpuMs = NaN, firstByteMs = NaN, memoryMb = NaN] = (await ask(JSON.stringify(round)))
        .split(' ')
        .map(Number);
      return { cpuMs, firstByteMs, memoryMb };
    }
    return { words: first.split(' '), run };
  }
  const [url] = (await start('seller', { url: facilitatorUrl, payTo })).words;
  const [official, governor] = [await start('official', { url }), await start('governor', { url })];
  const [address = '', api, token] = governor.words;
  const caller = await start('plain', { url: `${api}/pay/${url}`, token });
  for (const wallet of [address, ...official.words]) await fund(wallet);

  // Governor confirms and commits after the caller has its reply, so what is spent between rounds counts too.
  const usedMs = new Map<typeof caller, number>();
  async function measure(buyer: typeof caller, payer: typeof caller, round: Round): Promise<number> {
    const { firstByteMs } = await buyer.run(round);
    const [beforeMs = 0, { cpuMs }] = [usedMs.get(payer), await payer.run(IDLE)];
    usedMs.set(payer, cpuMs);
    return round.width === 1 ? firstByteMs : (cpuMs - beforeMs) / round.count;
  }

  const rows = [];
  for (const { name, round, warm, most } of MEASURES) {
    const figures = [];
    for (let index = 0; index < warm + ROUNDS; index++)
      figures.push({
        theirs: await measure(official, official, round),
        ours: await measure(caller, governor, round),
      });
    const counted = figures.slice(warm);
    const [ours, theirs] = [median(counted.map((one) => one.ours)), median(counted.map((one) => one.theirs))];
    rows.push({
      measure: name,
      'Governor ms': Number(ours.toFixed(2)),
      '@x402/fetch ms': Number(theirs.toFixed(2)),
      ratio: Number((ours / theirs).toFixed(2)),
      'at most': most,
    });
  }

  // The system's own figure for the peak would be that of opening the vault.
  const samplesMb = [(await governor.run(IDLE)).memoryMb];
  const moving = caller.run({ bytes: 100e6, upload: 100e6, count: 4, width: 2 });
  while (!(await Promise.race([moving, sleep(20)]))) samplesMb.push((await governor.run(IDLE)).memoryMb);
  console.log(
    `Governor had ${samplesMb[0]?.toFixed()} MB, and at most ${Math.max(...samplesMb).toFixed()} MB during four purchases of 100 MB each way.`,
  );
  return rows;
}
