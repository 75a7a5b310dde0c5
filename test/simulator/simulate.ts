// One run: a storm of purchases and faults, then calm, in which Governor must put everything right unasked.
import { createLedger, type Ledger } from '../../src/main/ledger/ledger.ts';
import { sessionNamed, standingOf } from '../../src/main/ledger/rules/sessions.ts';
import { openScratchStore } from '../../src/main/ledger/sqlite/sqlite-store.ts';
import { describe, differences } from '../../src/main/oversight/audit/differences.ts';
import { createReplay } from '../../src/main/oversight/audit/replay.ts';
import { keyFromSeed } from '../../src/main/wallet/key.ts';
import { AGENTS, runAgent, type Stage } from './agents.ts';
import { type Chain, createChain, partyAt } from './chain.ts';
import { startCluster } from './cluster.ts';
import { emptyTally } from './events.ts';
import { createModel, short } from './model.ts';
import { createNode } from './node.ts';
import { createOperator, setUp } from './operator.ts';
import { PLANTS } from './plants.ts';
import { createSellers, PAYEES, sellerNamed } from './sellers.ts';
import { createWorld } from './world.ts';

const KEY = keyFromSeed(Buffer.alloc(32, 1));
const WALLET = partyAt(KEY.address);
const STORM_SLOTS = 600;
const CLOCK_JUMPS_MS = [3_000, 70_000, 20 * 60_000, 12 * 3_600_000, 25 * 3_600_000];
const CALM_STEP_MS = 20_000;
/** Longer than an approval waits, and than the longest pause between requests for goods. */
const CALM_LIMIT_MS = 2 * 3_600_000;
const EVERYTHING = { after: 0, limit: 10_000 };

export type PlantName = keyof typeof PLANTS;
export type Run = Awaited<ReturnType<typeof simulate>>;

/** Adds what happened to `tally`. Runs must not overlap. */
export async function simulate(
  seed: number,
  { plant = undefined as PlantName | undefined, tally = emptyTally() } = {},
) {
  const world = createWorld(seed, tally);
  const { time } = world;
  const funds = world.pick([12_000, 1_000_000, 1_000_000, 1_000_000]);
  const chain = createChain(world, funds);
  const node = createNode(world, chain, WALLET, PAYEES);
  const sellers = createSellers(world, chain, WALLET);
  const model = createModel(world, chain);
  const disk = { store: openScratchStore(time.now), fullUntilMs: 0 };
  // The simulator's own way in, which meets no fault.
  const ledger = createLedger(disk.store);

  async function play(): Promise<void> {
    await setUp(ledger, world, model);
    const cluster = startCluster({
      world,
      disk,
      node: node.serve,
      sellers,
      key: KEY,
      model,
      plant: plant ? PLANTS[plant] : {},
    });
    const stage = { world, model, cluster, stormMs: STORM_SLOTS * chain.slotMs, sessions: [] };
    const operator = createOperator(stage);
    const acting = Promise.all([operator.run(), ...AGENTS.map((agent) => runAgent(agent, stage))]);
    await makeWeather(stage, chain, node.change);
    await acting;

    await time.sleep(CALM_STEP_MS);
    await operator.allowSigning();
    await awaitQuiet(stage, ledger);
    await askAboutEverything(stage, ledger, funds - chain.balance());
    await checkJournal(stage, ledger);
  }

  let ended = false;
  time.after(0, () => {
    play()
      .catch((error) => world.require(false, 'nothing fails unexpectedly', () => error.stack))
      .finally(() => (ended = true));
  });
  const finished = await time.runUntil(() => ended || world.failure !== null);
  world.require(finished, 'every call is answered', () => 'The run never came to its end.');
  const journalHead = await ledger.read((books) => books.head().hash);
  await disk.store.close();
  return { seed, plant, failure: world.failure, trace: world.trace, journalHead };
}

/** The faults that come with time rather than with a step. They outlast the purchases, so that they meet old holds. */
async function makeWeather({ world, model, stormMs }: Stage, chain: Chain, changeNode: () => void) {
  const { time } = world;
  function jump(ms: number): void {
    time.jump(ms);
    model.clockJumped(ms);
    world.log(`the clock is off by ${time.clockError() / 1000} s`);
  }

  while (time.elapsed() < 1.5 * stormMs) {
    await time.sleep(world.between(1_000, stormMs / 5));
    // Some ailments must outlast a blockhash, to be there both when a payment lands and when it would expire.
    if (world.random() < 0.5) changeNode();
    if (world.strikes('clock: jumps forward')) jump(world.pick(CLOCK_JUMPS_MS));
    if (world.strikes('clock: jumps back')) jump(-world.pick(CLOCK_JUMPS_MS));
    if (world.strikes('chain: halts')) chain.haltFor(world.between(1_000, stormMs / 2));
  }
  await time.sleep(1_000);
  world.log('FAULTS STOP');
  world.stopFaults();
  changeNode();
  jump(-time.clockError());
}

async function awaitQuiet({ world }: Stage, { lists }: Ledger): Promise<void> {
  const deadlineMs = world.time.elapsed() + CALM_LIMIT_MS;
  while (!world.failure) {
    const holds = await lists.holds();
    const owed = (await lists.undelivered(1_000)).filter(
      ({ service_id }) => sellerNamed(service_id).redelivers,
    );
    if (holds.length + owed.length === 0) return;
    const rule = holds.length > 0 ? 'every hold ends' : 'goods are recovered where the seller allows';
    world.require(world.time.elapsed() < deadlineMs, rule, () =>
      [...holds, ...owed].map(({ id, status }) => `${short(id)} is ${status}.`).join(' '),
    );
    await world.time.sleep(CALM_STEP_MS);
  }
}

async function askAboutEverything({ model, cluster }: Stage, ledger: Ledger, spent: number): Promise<void> {
  const [attempts, budgets] = [new Map(), new Map()];
  for (const { id, session_id } of await ledger.lists.purchases({}, EVERYTHING)) {
    attempts.set(
      id,
      await cluster.ask('the last inquiry', session_id, 'get_purchase', { session_id, attempt_id: id }),
    );
  }
  for (const { id } of await ledger.lists.sessions({}, EVERYTHING)) {
    budgets.set(id, await ledger.read((books) => standingOf(books, sessionNamed(books, id)).budget));
  }
  model.finish(attempts, budgets, spent);
}

/** The product's own audit, on top of the model's checks. */
async function checkJournal({ world }: Stage, ledger: Ledger): Promise<void> {
  const replay = createReplay(world.time.now);
  await replay.advance(ledger.lists, await ledger.read((books) => books.head()));
  for await (const difference of differences(ledger.lists, (await replay.stored()).lists)) {
    world.require(false, 'the journal replays to the ledger', () => describe(difference));
  }
  await replay.close();
}

/** The trace comes first, so that the seed and the way to replay it are the last thing on the screen. */
export function reportOf({ seed, plant, failure, trace }: Run, mostLines = 60): string {
  const verdict = failure ? `broke the rule that ${failure.rule}. ${failure.detail}` : 'broke no rule.';
  const command = `npm run simulate -- --seed ${seed}${plant ? ` --plant ${plant}` : ''}`;
  return [
    ...trace.slice(-mostLines),
    '',
    `Seed ${seed} ${verdict}`,
    `Replay it, with the whole trace: ${command}`,
  ].join('\n');
}
