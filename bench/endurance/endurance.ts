// Mixed load on the real app with both windows open. ENDURANCE_MINUTES says for how long, and
// ENDURANCE_HASTE divides the pauses, so that a short run does the work of a long one.
import { setTimeout as sleep } from 'node:timers/promises';
import { _electron, type Page } from '@playwright/test';
import { z } from 'zod';
import { startModelProvider } from '../../test/support/model-provider.ts';
import { operate } from '../app/drive.ts';
import { argumentsFor, GOVERNOR, prepareLaunch } from '../app/launch.ts';
import { scratchDirectory } from '../harness.ts';
import { type Chore, choresFor } from './load.ts';
import { vitalsOf } from './vitals.ts';

const MINUTES = Number(process.env.ENDURANCE_MINUTES ?? 30);
const HASTE = Number(process.env.ENDURANCE_HASTE ?? 1);
const SAMPLES = 10;

/** Gives how often it was done. */
async function repeat([, pauseMs, work]: Chore, signal: AbortSignal): Promise<number> {
  let count = 0;
  for (; !signal.aborted; count++) {
    await work();
    await sleep(pauseMs / HASTE, null, { signal }).catch(() => {});
  }
  return count;
}

const wallet = z.object({ balances: z.object({ usdc: z.string() }) });
const usdcIn = (wallets: unknown) =>
  z
    .array(wallet)
    .parse(wallets)
    .reduce((sum, { balances }) => sum + BigInt(balances.usdc), 0n);
const buyersUsdc = async (room: Page) =>
  usdcIn(await Promise.all(['solana', 'base'].map((chain) => operate(room, 'get_wallet', { chain }))));

async function assertLedgerEqualsChain(room: Page, shop: Page, funded: bigint, modelBill: number) {
  const { settled, held } = await operate(room, 'get_overview', { network: 'local' });
  const vendor = await operate(shop, 'vendor_status');
  const figures = {
    "the buyer's ledger, less the provider's bill": BigInt(String(settled)) - BigInt(modelBill),
    "the buyer's wallets": funded - (await buyersUsdc(room)),
    "the vendor's orders": vendor.revenue,
    "the vendor's wallets": usdcIn(vendor.chains),
  };
  console.table(figures);
  if (held !== '0' || new Set(Object.values(figures).map(String)).size > 1)
    throw new Error('The ledger differs from the chain.');
  await operate(room, 'verify_audit');
}

export async function endurance(): Promise<object[]> {
  await using cleanup = new AsyncDisposableStack();
  await prepareLaunch();
  const args = [...argumentsFor(GOVERNOR, scratchDirectory(cleanup)), '--js-flags=--expose-gc'];
  const app = cleanup.adopt(await _electron.launch({ args }), (it) => it.close());
  let warnings = 0;
  app.process().stderr?.on('data', (text) => (warnings += String(text).split('MaxListeners').length - 1));
  const room = await app.firstWindow();
  await room.locator('nav').waitFor();
  const [shop] = await Promise.all([
    app.waitForEvent('window'),
    room.evaluate('governor.openVendorConsole()'),
  ]);
  await shop.locator('nav').waitFor();

  const provider = cleanup.adopt(await startModelProvider(), ({ close }) => close());
  provider.keepsRequests = false;
  provider.plan = () => ({ chunks: 100 });
  const funded = await buyersUsdc(room);
  const chores = await choresFor(room, shop, provider.url);
  const done = chores.map(() => 0);
  const rows = [];
  const residents = [];
  for (let sample = 1; sample <= SAMPLES; sample++) {
    const signal = AbortSignal.timeout((MINUTES * 60_000) / SAMPLES);
    const counts = await Promise.all(chores.map((chore) => repeat(chore, signal)));
    for (const [index, count] of counts.entries()) done[index] = count + (done[index] ?? 0);
    const minute = (MINUTES * sample) / SAMPLES;
    const vitals = await vitalsOf(app, [room, shop]);
    rows.push({ minute, ...vitals.counts, warnings });
    residents.push({ minute, ...vitals.resident });
    console.error(
      `Minute ${minute} of ${MINUTES}: ${vitals.resident.all} MB in all, ${vitals.resident.core} in the core.`,
    );
  }

  console.table(Object.fromEntries(chores.map(([name], index) => [name, done[index]])));
  console.log('Resident memory of each process, in MB');
  console.table(residents);
  await assertLedgerEqualsChain(room, shop, funded, provider.bill);
  return rows;
}
