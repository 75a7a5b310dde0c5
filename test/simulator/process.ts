// One Governor process: the real ledger, auditor, keyring, gate, reconciler, outflow watch and rail, with a fault at every edge.
import { devNull } from 'node:os';
import { createKeyring } from '../../src/main/core/custody/keyring.ts';
import { familyOf } from '../../src/main/payments/families.ts';
import { createLedger } from '../../src/main/core/ledger/ledger.ts';
import type { Writes } from '../../src/main/core/ledger/rules/draft.ts';
import type { Store } from '../../src/main/core/ledger/store.ts';
import { createAuditor } from '../../src/main/core/audit/auditor.ts';
import { repeat } from '../../src/main/platform/timing/repeater.ts';
import { createGate } from '../../src/main/core/gate/gate.ts';
import { createReconciler } from '../../src/main/core/gate/reconciler.ts';
import { createSigner } from '../../src/main/core/gate/signer.ts';
import { createGoodsStore } from '../../src/main/core/gate/goods-store.ts';
import type { Presence } from '../../src/main/core/gate/presence.ts';
import type { Rail } from '../../src/main/core/gate/rail.ts';
import type { Key } from '../../src/main/core/custody/key.ts';
import type { SellerClient } from '../../src/main/payments/x402/seller-client.ts';
import { GovernorError } from '../../src/shared/errors.ts';
import type { BaseChain } from './base/chain.ts';
import type { ChainName } from './chain.ts';
import type { Disk } from './disk.ts';
import type { Fault } from './events.ts';
import { guardsOn } from './guards.ts';
import { KEYS, VAULT } from './keys.ts';
import type { Model } from './model.ts';
import type { Node } from './node.ts';
import type { Plant } from './plants.ts';
import { isPayment } from './sellers.ts';
import { openWallets } from './wallets.ts';
import type { World } from './world.ts';

const DISK_FULL = 'The disk is full.';

/** All that outlives a crash. */
export interface Surroundings {
  world: World;
  disk: Disk;
  nodes: Record<ChainName, Node>;
  base: BaseChain;
  sellers: SellerClient;
  model: Model;
  plant: Plant;
}

export type Process = ReturnType<typeof startProcess>;

/** A crash stops it for good: nothing that it does from then on reaches the disk, the key or the network. */
export function startProcess(
  name: string,
  { world, disk, nodes, base, sellers, model, plant }: Surroundings,
  presence: Presence,
) {
  const { time, between, network } = world;
  const stored = disk.store;
  const crash = Promise.withResolvers<null>();
  let alive = true;

  function kill(): void {
    alive = false;
    crash.resolve(null);
  }
  function crashesAt(fault: Fault): boolean {
    if (alive && world.strikes(fault, name)) kill();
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
    ...stored,
    view: (work) => (alive ? stored.view((source) => work(plant.rows?.(source) ?? source)) : never()),
    async transact(work) {
      await time.sleep(between(0, 10));
      if (!alive) await never();
      let points = crashPointsOf([]);
      const committing = stored.transact((source) => {
        const writes = work(plant.rows?.(source) ?? source);
        if (writes.entries.length === 0) return writes;
        points = crashPointsOf(writes.entries);
        if (world.strikes('disk: is full', name))
          disk.fullUntilMs = time.elapsed() + world.pick([1, 2_000, 10_000]);
        if (crashesAt(points.before) || time.elapsed() < disk.fullUntilMs) throw diskFull();
        world.log(`${name} commits ${writes.entries.map(describeEntry).join(', ')}`);
        for (const { kind, data } of writes.entries) if (kind === 'FROZEN') model.frozen(JSON.parse(data));
        return writes;
      });
      await committing.catch((error) => (alive ? Promise.reject(error) : never()));
      // Other processes see the commit before this one goes on.
      await time.sleep(between(0, 10));
      await reach(points.after);
      if (world.strikes('disk: commits, and reports failure', name)) throw diskFull();
    },
  };

  const keyOn = (chain: string): Key => ({
    address: KEYS[chain].address,
    sign(bytes) {
      const signature = KEYS[chain].sign(bytes);
      const message = Buffer.from(bytes).toString(chain === 'base' ? 'hex' : 'base64');
      if (alive && (chain !== 'base' || base.witness(message, `0x${Buffer.from(signature).toString('hex')}`)))
        model.signed(message);
      return signature;
    },
  });

  const clock = { now: time.now, sleep: time.sleep };
  const ledger = createLedger(store);
  const keyring = createKeyring(devNull, time.now, () => {}, familyOf);
  const wallets = openWallets(world, ledger, plant, (chain, body) =>
    crashesAt('crash: while asking the node') ? never() : nodes[chain].serve(body),
  );
  const client: SellerClient = async (request, allowPrivate) => {
    await reach(isPayment(request) ? 'crash: between signing and sending' : 'crash: while asking a price');
    const answering = sellers(request, allowPrivate);
    await answering.catch(() => {});
    if (isPayment(request)) await reach('crash: before the seller is heard');
    const reply = await answering.then(plant.reply);
    await request.divert?.(reply)?.write(reply.body);
    return reply;
  };
  const x402 = wallets.railTo(client, keyring);
  const watched: Rail = {
    ...x402,
    async prepare(order) {
      const payment = await x402.prepare(order);
      model.built(payment, order);
      return payment;
    },
  };
  const market = { rail: { ...watched, ...plant.rail?.(watched, keyOn, wallets.baseRpc) }, builtIn: [] };

  // With no directory there is no checkpoint file, and with no pacing an audit takes no time.
  const longJobs: any = { run: (_name, _options, work) => work(async () => {}) };
  const auditor = createAuditor({ ledger, dataDir: devNull, now: time.now, log() {}, longJobs });
  const { trusted } = auditor;
  world.closers.push(() => void auditor.close());
  const signer = createSigner(
    {
      assertUnlocked: (on) => keyring.assertUnlocked(on),
      keyFor(on, books) {
        if (network !== 'local') keyring.keyFor(on, books);
        return keyOn(on.chain);
      },
    },
    trusted,
  );
  const underGuards = guardsOn(world, ledger, trusted);
  const parts = {
    ledger,
    trusted,
    openNetwork: async () => market,
    goodsStore: createGoodsStore({ dataDir: devNull, ledger, now: time.now, log: () => {} }),
    signer: {
      ...signer,
      signHeld(purchase, payment, ...rest) {
        model.held(payment, purchase.id);
        return signer.signHeld(purchase, payment, ...rest);
      },
    },
  };
  let isWoken = false;
  const gate = createGate({
    ...parts,
    underGuards: (commit) => underGuards((ruling) => commit(plant.ruling?.(ruling) ?? ruling)),
    presence,
    newId: model.nextAttemptId,
    obeyLock: keyring.obeyLock,
    clock,
    onUnfinished: () => {
      isWoken = true;
      upkeep.wake();
    },
  });
  const reconciler = createReconciler({
    ...parts,
    isInFlight: gate.isInFlight,
    now: time.now,
    onFinding() {},
  });
  function reconcile(): Promise<number> {
    const routine = !isWoken;
    isWoken = false;
    return reconciler.pass({ routine });
  }
  const onFailure = (failure: string) =>
    world.require(failure.endsWith(DISK_FULL), 'nothing fails unexpectedly', () => failure);
  const upkeep = repeat('Reconciliation', reconcile, onFailure);
  for (const chain of world.chains) repeat('The check of wallets', () => wallets.tend(chain), onFailure);

  world.log(`${name} starts`);
  return {
    ...parts,
    name,
    gate,
    refunds: { check: async () => {} },
    reconciler,
    crashed: crash.promise,
    isAlive: () => alive,
    kill,
    unlock: async () => keyring.unlock(VAULT, null, (await ledger.keyState()).lastLock),
  };
}

const diskFull = () => new GovernorError('STORAGE_UNAVAILABLE', DISK_FULL);

function crashPointsOf(entries: Writes['entries']): { before: Fault; after: Fault } {
  const has = (...kinds: string[]) => entries.some(({ kind }) => kinds.includes(kind));
  const what = has('RESERVED', 'AUTHORIZING', 'PAYMENT_RENEWED')
    ? 'a hold is committed'
    : has('SETTLED', 'RELEASED', 'PAYMENT_UNCERTAIN', 'PAYMENT_NOT_FINAL', 'DELIVERED')
      ? 'an outcome is committed'
      : 'another commit';
  return { before: `crash: before ${what}`, after: `crash: after ${what}` };
}

function describeEntry({ kind, data }: Writes['entries'][number]): string {
  const attempt = /"attempt_id":"0*(\d+)"/.exec(data);
  return attempt ? `${kind} #${attempt[1]}` : kind;
}
