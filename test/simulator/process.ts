// One Governor process: the real ledger, gate, signer, reconciler and rail, with a fault at every edge.
import type { RpcTransport } from '../../src/main/chain/rpc-call.ts';
import { createRpc } from '../../src/main/chain/rpc.ts';
import { createLedger } from '../../src/main/ledger/ledger.ts';
import type { Writes } from '../../src/main/ledger/rules/draft.ts';
import { NO_RULING } from '../../src/main/ledger/rules/guards.ts';
import type { Store } from '../../src/main/ledger/store.ts';
import { repeat } from '../../src/main/plumbing/timing/repeater.ts';
import { createGate } from '../../src/main/spending/gate/gate.ts';
import { createReconciler } from '../../src/main/spending/gate/reconciler.ts';
import { createSigner } from '../../src/main/spending/gate/signer.ts';
import type { Rail } from '../../src/main/spending/rails/rail.ts';
import { createX402Rail } from '../../src/main/spending/rails/x402/x402-rail.ts';
import type { Key } from '../../src/main/wallet/key.ts';
import type { SellerClient } from '../../src/main/x402/seller-client.ts';
import { GovernorError } from '../../src/shared/errors.ts';
import type { Fault } from './events.ts';
import type { Model } from './model.ts';
import type { Plant } from './plants.ts';
import { isPayment } from './sellers.ts';
import type { World } from './world.ts';

const DISK_FULL = 'The disk is full.';

/** All that outlives a crash. */
export interface Surroundings {
  world: World;
  disk: { store: Store; fullUntilMs: number };
  node: RpcTransport;
  sellers: SellerClient;
  key: Key;
  model: Model;
  plant: Plant;
}

export type Process = ReturnType<typeof startProcess>;

/** A crash stops it for good: nothing that it does from then on reaches the disk, the key or the network. */
export function startProcess(
  name: string,
  { world, disk, node, sellers, model, plant, ...around }: Surroundings,
) {
  const { time, between } = world;
  const crash = Promise.withResolvers<null>();
  let alive = true;

  function crashesAt(fault: Fault): boolean {
    if (alive && world.strikes(fault, name)) {
      alive = false;
      crash.resolve(null);
    }
    return !alive;
  }
  const never = () => new Promise<never>(() => {});

  /** A stall is a step that takes longer than a blockhash may live, while the other processes go on. */
  async function reach(fault: Fault): Promise<void> {
    const isBeforeSigning = fault === 'crash: after a hold is committed';
    const stall = isBeforeSigning ? 'process: stalls between holding and signing' : 'process: stalls';
    if (alive && world.strikes(stall, name)) await time.sleep(between(1, 300) * model.slotMs);
    if (crashesAt(fault)) await never();
  }

  const store: Store = {
    ...disk.store,
    view: (work) => (alive ? disk.store.view((source) => work(plant.rows?.(source) ?? source)) : never()),
    async transact(work) {
      await time.sleep(between(0, 10));
      if (!alive) await never();
      let points = crashPointsOf([]);
      const committing = disk.store.transact((source) => {
        const writes = work(plant.rows?.(source) ?? source);
        if (writes.entries.length === 0) return writes;
        points = crashPointsOf(writes.entries);
        if (world.strikes('disk: is full', name))
          disk.fullUntilMs = time.elapsed() + world.pick([1, 2_000, 10_000]);
        if (crashesAt(points.before) || time.elapsed() < disk.fullUntilMs) throw diskFull();
        world.log(`${name} commits ${writes.entries.map(describeEntry).join(', ')}`);
        return writes;
      });
      await committing.catch((error) => (alive ? Promise.reject(error) : never()));
      // Other processes see the commit before this one goes on.
      await time.sleep(between(0, 10));
      await reach(points.after);
      if (world.strikes('disk: commits, and reports failure', name)) throw diskFull();
    },
  };

  const key: Key = {
    address: around.key.address,
    sign(message) {
      model.signed(Buffer.from(message).toString('base64'));
      return around.key.sign(message);
    },
  };

  const clock = { now: time.now, sleep: time.sleep };
  const x402 = createX402Rail({
    network: 'local',
    payer: key.address,
    clock,
    random: world.random,
    rpc: createRpc((body) => (crashesAt('crash: while asking the node') ? never() : node(body)), clock),
    async sellers(request, allowPrivate) {
      await reach(isPayment(request) ? 'crash: between signing and sending' : 'crash: while asking a price');
      const answering = sellers(request, allowPrivate);
      await answering.catch(() => {});
      if (isPayment(request)) await reach('crash: before the seller is heard');
      return answering;
    },
  });
  const watched: Rail = {
    ...x402,
    async prepare(order) {
      const payment = await x402.prepare(order);
      model.built(payment.message, order.attemptId);
      return payment;
    },
  };
  const market = { rail: { ...watched, ...plant.rail?.(watched, key) }, builtIn: [] };

  const ledger = createLedger(store);
  const trusted = () => ledger.read;
  const signer = createSigner({ keyFor: () => key }, trusted);
  const parts = {
    ledger,
    trusted,
    openMarket: async () => market,
    signer: {
      ...signer,
      signHeld(purchase, payment, builtIn, ruling) {
        model.held(payment.message, purchase.id);
        return signer.signHeld(purchase, payment, builtIn, ruling);
      },
    },
  };
  const gate = createGate({
    ...parts,
    underGuards: (commit) => commit(NO_RULING),
    newId: model.nextAttemptId,
    clock,
    onUnfinished: () => upkeep.wake(),
  });
  const reconciler = createReconciler({
    ...parts,
    isInFlight: gate.isInFlight,
    now: time.now,
    onFinding() {},
  });
  const upkeep = repeat('Reconciliation', reconciler.pass, (failure) =>
    world.require(failure.endsWith(DISK_FULL), 'nothing fails unexpectedly', () => failure),
  );

  world.log(`${name} starts`);
  return { name, ledger, gate, reconciler, crashed: crash.promise, isAlive: () => alive };
}

const diskFull = () => new GovernorError('STORAGE_UNAVAILABLE', DISK_FULL);

function crashPointsOf(entries: Writes['entries']): { before: Fault; after: Fault } {
  const has = (...kinds: string[]) => entries.some(({ kind }) => kinds.includes(kind));
  const what = has('RESERVED', 'AUTHORIZING')
    ? 'a hold is committed'
    : has('SETTLED', 'RELEASED', 'PAYMENT_UNCERTAIN', 'DELIVERED')
      ? 'an outcome is committed'
      : 'another commit';
  return { before: `crash: before ${what}`, after: `crash: after ${what}` };
}

function describeEntry({ kind, data }: Writes['entries'][number]): string {
  const attempt = /"attempt_id":"0*(\d+)"/.exec(data);
  return attempt ? `${kind} #${attempt[1]}` : kind;
}
