// One run: a storm of purchases and faults, then calm, in which Governor must put everything right unasked.
import { isRequest } from '../../src/main/core/ledger/predicates.ts';
import type { Ledger } from '../../src/main/core/ledger/ledger.ts';
import { describe, differences } from '../../src/main/core/audit/differences.ts';
import { createReplay } from '../../src/main/core/audit/replay.ts';
import { waitAtMost } from '../../src/main/platform/timing/waiting.ts';
import { AGENTS, createAgent, type Stage } from './agents.ts';
import { createBaseChain } from './base/chain.ts';
import { createBaseFacilitator } from './base/facilitator.ts';
import { createBaseNode } from './base/node.ts';
import { meddleOnBase } from './base/strangers.ts';
import type { ChainName, Chains } from './chain.ts';
import { startCluster } from './cluster.ts';
import { createDisk } from './disk.ts';
import { emptyTally } from './events.ts';
import { KEYS, SOLANA_WALLET } from './keys.ts';
import { createModel } from './model.ts';
import { createOperator, LATECOMER, setUp } from './operator.ts';
import { type Plant, PLANTS } from './plants.ts';
import { short } from './payments.ts';
import { createSellers, sellerNamed, usualSeller } from './sellers.ts';
import { createSolanaChain } from './solana/chain.ts';
import { createSolanaFacilitator } from './solana/facilitator.ts';
import { createSolanaNode } from './solana/node.ts';
import { meddleOnSolana } from './solana/strangers.ts';
import { createTree, plantRoot } from './tree.ts';
import { openWallets } from './wallets.ts';
import { createWorld } from './world.ts';

const STORM_SLOTS = 600;
/** A payment on Base lives a minute at the least, and some must end while faults still strike. */
const STORMS_ON_BASE_MS = [60_000, 150_000, 240_000];
const CLOCK_JUMPS_MS = [3_000, 70_000, 20 * 60_000, 12 * 3_600_000, 25 * 3_600_000, 30 * 24 * 3_600_000];
/** Long enough for every payment from before a restore to have landed or expired. */
const AFTER_RESTORE_MS = { solana: 150_000, base: 900_000 };
const CALM_STEP_MS = 20_000;
/** Longer than an approval waits, and than the longest pause between requests for goods. */
const CALM_LIMIT_MS = 2 * 3_600_000;
const EVERYTHING = { after: 0, limit: 10_000 };

export type PlantName = keyof typeof PLANTS;
type Operator = ReturnType<typeof createOperator>;
export type Run = Awaited<ReturnType<typeof simulate>>;

/** Adds what happened to `tally`. Runs must not overlap. */
export async function simulate(
  seed: number,
  { plant = undefined as PlantName | undefined, tally = emptyTally() } = {},
) {
  const world = createWorld(seed, tally);
  const { time } = world;
  const [solana, base] = [createSolanaChain(world, SOLANA_WALLET), createBaseChain(world, KEYS.base.address)];
  const nodes = { solana: createSolanaNode(world, solana, SOLANA_WALLET), base: createBaseNode(world, base) };
  const model = createModel(world, { solana, base }, solana.slotMs);
  const facilitators = {
    solana: createSolanaFacilitator(world, solana, SOLANA_WALLET),
    base: createBaseFacilitator(world, base),
  };
  const sellers = createSellers(world, facilitators, model.delivered);
  const hasBase = world.chains.includes('base');
  const stormMs = hasBase ? world.pick(STORMS_ON_BASE_MS) : STORM_SLOTS * solana.slotMs;
  const planted: Plant = plant ? PLANTS[plant] : {};
  const disk = createDisk(world, planted);

  /** What a lost ledger knew is rebuilt on the node's word alone, so from then on it must have all of the chain. */
  function onLedgerLost(): void {
    world.switchOff('Solana node: lags');
    world.switchOff('Solana node: has pruned its history');
    nodes.solana.change();
  }

  function meddle(chain: ChainName): void {
    // Some ailments must outlast a payment, to be there both when it lands and when it would expire.
    if (world.random() < 0.5) nodes[chain].change();
    if (chain === 'base') meddleOnBase(world, base, model, stormMs);
    else meddleOnSolana(world, solana, model, stormMs);
  }

  async function play(): Promise<void> {
    await setUp(disk.ledger, world, model);
    await plantRoot(disk.ledger, world, model);
    // As when a wallet is created, its history is watched from now on.
    const wallets = openWallets(world, disk.ledger, {}, (chain, body) => nodes[chain].serve(body));
    for (const chain of world.chains) await wallets.check(chain);
    const cluster = startCluster({ world, disk, nodes, base, sellers, model, plant: planted });
    const stage = { world, model, cluster, disk, stormMs, sessions: [] };
    const operator = createOperator(stage, onLedgerLost);
    const agents = AGENTS.map((agent) => createAgent(agent, stage));
    const tree = createTree(stage);
    const resume = () => Promise.all([...agents, tree].map((agent) => agent.resume()));
    const acting = Promise.all([
      ...[...agents, tree].map((agent) => agent.run()),
      operator.run(async (restore) => {
        // The ledger is replaced with payments under way.
        for (const agent of agents) void agent.buyWithNewKey('last');
        await waitAtMost(20_000, model.signatureFor('last'));
        if (time.elapsed() < 1.5 * stage.stormMs) world.force('seller: broadcasts late');
        await time.sleep(world.between(0, 300));
        await restore();
        const isLong = hasBase && (await disk.ledger.restoreWaits(world.network)).length > 0;
        const waitMs = isLong
          ? AFTER_RESTORE_MS.base + base.finalityBlocks * base.blockMs
          : AFTER_RESTORE_MS.solana;
        for (const pauseMs of [0, 0, waitMs]) {
          await time.sleep(pauseMs);
          // A forgotten payment with a seller's memo freezes spending again.
          await operator.allowSigning();
          await resume();
        }
      }),
    ]);
    await makeWeather(stage, meddle);
    for (const chain of world.chains) nodes[chain].change();
    await acting;

    await time.sleep(CALM_STEP_MS);
    await awaitQuiet(stage, operator);
    await buyNextDay(stage, { solana, base }, operator);
    await awaitQuiet(stage, operator);
    await askAboutEverything(stage, disk.ledger);
    await checkJournal(stage, disk.ledger);
  }

  let ended = false;
  time.after(0, () => {
    play()
      .catch((error) => world.require(false, 'nothing fails unexpectedly', () => error.stack))
      .finally(() => (ended = true));
  });
  const finished = await time.runUntil(() => ended || world.failure !== null);
  world.require(finished, 'every call is answered', () => 'The run never came to its end.');
  const journalHead = (await disk.ledger.head()).hash;
  for (const close of world.closers) close();
  await disk.close();
  return { seed, plant, failure: world.failure, trace: world.trace, journalHead };
}

/** The faults that come with time rather than with a step. They outlast the purchases, so that they meet old holds. */
async function makeWeather({ world, model, stormMs }: Stage, meddle: (chain: ChainName) => void) {
  const { time } = world;
  function jump(ms: number): void {
    time.jump(ms);
    model.clockJumped(ms);
    world.log(`the clock is off by ${time.clockError() / 1000} s`);
  }

  while (time.elapsed() < 1.5 * stormMs) {
    await time.sleep(world.between(1_000, stormMs / 5));
    for (const chain of world.chains) meddle(chain);
    if (world.strikes('clock: jumps forward')) jump(world.pick(CLOCK_JUMPS_MS));
    if (world.strikes('clock: jumps back')) jump(-world.pick(CLOCK_JUMPS_MS));
  }
  await time.sleep(1_000);
  world.log('FAULTS STOP');
  world.stopFaults();
  jump(-time.clockError());
}

async function awaitQuiet({ world, model, disk: { ledger } }: Stage, operator: Operator): Promise<void> {
  const { lists } = ledger;
  const deadlineMs = world.time.elapsed() + CALM_LIMIT_MS;
  while (!world.failure) {
    if (await ledger.freezeRefusal()) await operator.allowSigning();
    const holds = await lists.holds();
    const owed = (await lists.undelivered(1_000)).filter(
      (one) => !isRequest(one) && sellerNamed(one.service_id).redelivers && model.isPaid(one.id),
    );
    const settled = await lists.purchases({ status: 'SETTLED' }, EVERYTHING);
    const booked = settled.reduce((sum, { amount }) => sum + Number(amount), await unknownOutflows(ledger));
    const [rule] = [
      holds.length > 0 && 'every hold ends',
      owed.length > 0 && 'goods are recovered where the seller allows',
      model.isOutflowUnseen(booked) && 'every outflow is found',
    ].filter((broken) => broken !== false);
    if (rule === undefined) return;
    world.require(world.time.elapsed() < deadlineMs, rule, () =>
      [...holds, ...owed].map(({ id, status }) => `${short(id)} is ${status}.`).join(' '),
    );
    await world.time.sleep(CALM_STEP_MS);
  }
}

async function unknownOutflows({ lists }: Ledger): Promise<number> {
  const entries = await lists.entries({ kind: 'UNKNOWN_OUTFLOW' }, EVERYTHING);
  return entries.reduce((sum, { data }) => sum + Number(JSON.parse(data).amount), 0);
}

/** Whatever strangers, restores and the clock did, a day later all earlier spending has aged out and a purchase goes through. */
async function buyNextDay({ world, model, cluster, disk }: Stage, chains: Chains, operator: Operator) {
  const { id: service, price, offers } = usualSeller(world);
  const [agent, session] = [LATECOMER, `${LATECOMER}-1`];
  chains[offers[0]![0]].deposit(price);
  await world.time.sleep(2 * CALM_STEP_MS);
  await operator.makeRoomFor(price);
  model.opening(session, agent, price);
  const terms = { task: 'Buy', runner: 'client', limits: { session_cap: BigInt(price) } };
  await disk.ledger.startSession({ id: session, agent_id: agent, network: world.network, ...terms });

  const request = { agent, session, service, text: 'late', key: null };
  const input = { session_id: session, service_id: service, text: request.text };
  let reply;
  let aged: number | undefined;
  for (let tries = 0; tries < 10; tries++) {
    // A theft that is found late counts from then.
    const found = await unknownOutflows(disk.ledger);
    if (found !== aged) {
      const laterMs = model.msUntilAllHasAged();
      world.time.jump(laterMs);
      model.clockJumped(laterMs);
    }
    aged = found;
    await operator.allowSigning();
    reply = await cluster.ask(agent, session, 'purchase_service', input, { request });
    if (reply?.ok) return;
    await world.time.sleep(CALM_STEP_MS);
  }
  world.require(false, 'nothing blocks purchases for good', () => `${reply?.code}: ${reply?.data.reason}`);
}

async function askAboutEverything({ model, cluster }: Stage, ledger: Ledger): Promise<void> {
  const [attempts, budgets] = [new Map(), new Map()];
  for (const { id, session_id } of await ledger.lists.purchases({}, EVERYTHING)) {
    attempts.set(
      id,
      await cluster.ask('the last inquiry', session_id, 'get_purchase', { session_id, attempt_id: id }),
    );
  }
  for (const { id } of await ledger.lists.sessions({}, EVERYTHING)) {
    budgets.set(id, (await ledger.sessionState(id)).budget);
  }
  model.finish(attempts, budgets, await unknownOutflows(ledger));
}

/** The product's own audit, on top of the model's checks. */
async function checkJournal({ world }: Stage, ledger: Ledger): Promise<void> {
  const replay = createReplay(world.time.now, ledger.projections);
  await replay.advance(ledger.lists, await ledger.head());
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
