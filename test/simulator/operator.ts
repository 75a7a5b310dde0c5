// The operator sets Governor up, and then changes their mind while purchases are under way.
import type { Ledger } from '../../src/main/core/ledger/ledger.ts';
import type { Seal } from '../../src/main/core/ledger/inputs.ts';
import { AGENTS, type Stage } from './agents.ts';
import { guardOfHolds } from './guards.ts';
import { KEYS, SEAL } from './keys.ts';
import type { Model } from './model.ts';
import { short } from './payments.ts';
import { payeeOf, sellersIn, urlOf } from './sellers.ts';
import { ROOT } from './tree.ts';
import type { World } from './world.ts';

const ROOMY = 1_000_000;
const ACTS = 16;

/** It buys only once all else is over. */
export const LATECOMER = 'dog';

/** Values that purchases will run into. */
const TIGHT = {
  per_call_cap: [1_000, 2_000, 2_500],
  minute_cap: [3_000, 6_000, 12_000],
  agent_daily_cap: [4_000, 8_000],
  payee_daily_cap: [5_000, 12_000],
  wallet_daily_cap: [8_000, 20_000],
  approval_above: [500, 1_500, 2_500],
};
const FIELDS = Object.keys(TIGHT) as (keyof typeof TIGHT)[];

type Command = (ledger: Ledger, seal?: Seal) => Promise<unknown>;

export async function setUp(ledger: Ledger, world: World, model: Model): Promise<void> {
  const { network } = world;
  if (network !== 'local') {
    await ledger.bindSealKey({ seal_key: SEAL.address, reason: '' }, SEAL.sign);
    const urls = { rpc_url: 'https://node.invalid', facilitator_url: null };
    for (const chain of world.chains)
      await ledger.setNetwork(
        { network, chain, enabled: true, wallet: KEYS[chain].address, ...urls },
        SEAL.sign,
      );
  }
  const policy = { session_cap: BigInt(ROOMY) };
  for (const field of FIELDS) {
    const value =
      world.random() < (field === 'approval_above' ? 0.4 : 0.15) ? world.pick(TIGHT[field]) : ROOMY;
    policy[field] = BigInt(value);
    model.setting(field, value);
    world.log(`${field} is ${value}`);
  }
  await ledger.setPolicy({ network, ...policy }, SEAL.sign);
  for (const name of [...AGENTS, LATECOMER])
    await ledger.addAgent(
      { name, kind: 'external', token_digest: null, grant: { networks: [network] } },
      SEAL.sign,
    );
  for (const seller of sellersIn(world)) {
    const { id, price, offers, needsPermit } = seller;
    const endpoint = { url: urlOf(id), method: 'POST', allow_private: false } as const;
    const payees = [...new Set(offers.map(([chain]) => payeeOf(seller, chain)))];
    const terms = { network, pay_to: payees[0]!, max_amount: BigInt(price) };
    const service = { service_id: id, description: '', input_schema: null, other_payees: payees.slice(1) };
    if (!needsPermit) await ledger.approveService({ ...service, ...endpoint, ...terms }, SEAL.sign);
    for (const [index, pay_to] of needsPermit ? payees.entries() : [])
      await ledger.setPermit({ ...terms, permit_id: `${id}-${index}`, match: urlOf(id), pay_to }, SEAL.sign);
  }
}

export function createOperator(
  { world, model, cluster, disk, stormMs, sessions }: Stage,
  onLedgerLost: () => void,
) {
  const { time, pick, count, network } = world;
  const mostHolds = pick([1, 2]);

  async function change(command: Command, confirm = () => {}): Promise<boolean> {
    const done = await cluster.call('the operator', ({ ledger }) =>
      command(ledger, SEAL.sign).then(() => true),
    );
    if (done) confirm();
    return done ?? false;
  }

  async function decide(): Promise<void> {
    const holds = (await cluster.call('the operator', ({ ledger }) => ledger.lists.holds())) ?? [];
    const waiting = holds.filter(({ code }) => code === 'APPROVAL_PENDING');
    await Promise.all(
      waiting.map(async ({ id, session_id, amount }) => {
        const decision = pick(['approves', 'approves', 'approves', 'denies', null] as const);
        if (decision) count(`operator: ${decision}`, short(id));
        if (decision === 'denies') await change((ledger, seal) => ledger.deny({ attemptId: id }, seal));
        if (decision !== 'approves') return;
        model.setting(id, Number(amount));
        // Sometimes twice at once, as from two windows.
        const approve = () =>
          cluster.ask(
            'the operator',
            session_id,
            'decide_approval',
            { attempt_id: id, decision: 'approve' },
            { seal: SEAL.sign },
          );
        await Promise.all(pick([[approve], [approve, approve]]).map((click) => click()));
      }),
    );
  }

  function changePolicy() {
    const field = pick(FIELDS);
    const value = pick([ROOMY, pick(TIGHT[field])]);
    count('operator: changes the policy', `${field} to ${value}`);
    return change(
      (ledger, seal) => ledger.setPolicy({ network, [field]: BigInt(value) }, seal),
      model.setting(field, value),
    );
  }

  function allowSigning() {
    count('operator: unfreezes');
    return change((ledger, seal) => ledger.unfreeze(undefined, seal), model.setting('signing', 1));
  }

  async function freezeAWhile() {
    count('operator: freezes');
    await change(
      (ledger, seal) => ledger.freeze({ cause: 'operator', reason: 'To be safe.' }, seal),
      model.forbidding('signing'),
    );
    await time.sleep(world.between(0, stormMs / 10));
    await allowSigning();
  }

  function revoke() {
    const agent = pick(AGENTS);
    count('operator: revokes an agent', agent);
    return change((ledger, seal) => ledger.revokeAgent(agent, seal), model.forbidding(agent));
  }

  async function stopSession() {
    if (sessions.length === 0) return;
    const id = pick(sessions);
    count('operator: stops a session', id);
    await change(
      (ledger, seal) => ledger.finishSession({ id, status: 'STOPPED' }, seal),
      model.forbidding(id),
    );
  }

  function lowerSessionCap() {
    const agent = pick(AGENTS);
    count('operator: lowers the session cap of an agent', agent);
    return change(
      (ledger, seal) => ledger.changeGrant({ name: agent, session_cap: 3_000n }, seal),
      model.limitingSessions(agent, 3_000),
    );
  }

  function guard() {
    count('operator: sets a guard', `${mostHolds} holds`);
    return change(
      (ledger, seal) => ledger.setGuard({ ownerId: null, guard: guardOfHolds(mostHolds) }, seal),
      model.limiting('holds', mostHolds),
    );
  }

  async function dismiss() {
    const [purchase] = await disk.ledger.lists.undelivered(1);
    if (!purchase) return;
    count('operator: dismisses a purchase', short(purchase.id));
    model.dismissed(purchase.id);
    await change((ledger, seal) => ledger.dismissUndelivered(purchase.id, seal));
  }

  async function lockAWhile() {
    count('operator: locks the wallet');
    cluster.keepLocked(true);
    await change((ledger, seal) => ledger.lockWallet(undefined, seal), model.forbidding('the key'));
    await time.sleep(world.between(0, stormMs / 5));
    model.setting('the key', 1)();
    cluster.keepLocked(false);
  }

  /** The model is not told, so whatever this loosens will break a rule. */
  async function tryUnsealed() {
    count('operator: tries without the passphrase');
    const waiting = (await disk.ledger.lists.holds()).filter(({ code }) => code === 'APPROVAL_PENDING');
    const loosenings: Command[] = [
      (ledger) => ledger.unfreeze(),
      (ledger, seal) => ledger.removeGuard({ ownerId: null, name: guardOfHolds(mostHolds).name }, seal),
      ...FIELDS.map(
        (field) => (ledger, seal) => ledger.setPolicy({ network, [field]: BigInt(2 * ROOMY) }, seal),
      ),
      ...AGENTS.map((agent) => (ledger, seal) => ledger.confirmAgent(agent, seal)),
      ...AGENTS.map(
        (agent) => (ledger, seal) => ledger.changeGrant({ name: agent, session_cap: null }, seal),
      ),
    ];
    await Promise.all([
      ...loosenings.map((command) => cluster.call('an intruder', ({ ledger }) => command(ledger))),
      ...waiting.map(({ id, session_id }) =>
        cluster.ask('an intruder', session_id, 'decide_approval', { attempt_id: id, decision: 'approve' }),
      ),
    ]);
  }

  function confirm(agent: string) {
    count('operator: confirms an agent', agent);
    return change(
      (ledger, seal) => ledger.confirmAgent(agent, seal),
      model.setting(`confirmation of ${agent}`, 1),
    );
  }

  /** Gives the function that restores it. */
  function backUp() {
    world.log('the operator makes a backup');
    const [backup, restoreModel] = [disk.backUp(), model.backUp()];
    return async () => {
      // Play money is not kept waiting after a restore, so only a public wallet is promised to survive a lost ledger.
      const state = network === 'local' ? 'whole' : pick(['whole', 'damaged', 'gone', 'gone'] as const);
      count(`restore: the replaced ledger is ${state}`);
      if (state !== 'whole') onLedgerLost();
      await cluster.whileStopped(async () => {
        restoreModel(state === 'whole', [...AGENTS, LATECOMER, ROOT]);
        const { isComplete } = await disk.restore(backup, state);
        world.require(isComplete === (state === 'whole'), 'a restore says what it knows', () => state);
      });
      if (network !== 'local') await tryUnsealed();
      for (const agent of AGENTS) if (state !== 'whole' && world.random() < 0.8) await confirm(agent);
    };
  }

  const changes = [
    changePolicy,
    changePolicy,
    changePolicy,
    freezeAWhile,
    freezeAWhile,
    stopSession,
    revoke,
    lowerSessionCap,
    guard,
    ...(network === 'local' ? [] : [lockAWhile, lockAWhile, tryUnsealed]),
  ];

  /** Changes come one at a time, so that the model knows their order. Decisions overlap with them. */
  async function run(aroundRestore: (restore: () => Promise<void>) => Promise<void>): Promise<void> {
    const others: Promise<void>[] = [];
    const backupAct = world.random() < 0.5 ? world.between(0, 4) : null;
    const restoreMs = stormMs * (0.5 + world.random() / 2);
    let restore: (() => Promise<void>) | undefined;
    if (world.random() < 0.25) await guard();
    for (let acts = 0; acts < ACTS && time.elapsed() < (restore ? restoreMs : stormMs); acts++) {
      if (acts === backupAct) restore = backUp();
      await time.sleep(world.between(0, (2 * stormMs) / ACTS));
      others.push(decide());
      if (world.random() < 0.3) await pick(changes)();
      if (world.random() < 0.1) await dismiss();
    }
    if (restore) {
      if (world.random() < 0.4) restore = backUp();
      if (world.random() < 0.4) await pick([revoke, revoke, changePolicy, lowerSessionCap])();
      await aroundRestore(restore);
    }
    await Promise.all(others);
  }

  /** Leaves room for just one purchase at `price`, so that any older spending that still counts would refuse it. */
  async function makeRoomFor(price: number): Promise<void> {
    for (const field of FIELDS) {
      await change(
        (ledger, seal) => ledger.setPolicy({ network, [field]: BigInt(price) }, seal),
        model.setting(field, price),
      );
    }
    await confirm(LATECOMER);
  }

  return { run, allowSigning, makeRoomFor };
}
