// A daemon's background work: the first audit, reconciliation, checkpoints and the checks of wallets.
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../../shared/errors.ts';
import type { Auditor } from '../../core/audit/auditor.ts';
import { AFTER_TIGHTENING } from '../../core/audit/replay.ts';
import type { Keyring } from '../../core/custody/keyring.ts';
import type { GoodsStore } from '../../core/gate/goods-store.ts';
import type { Reconciler } from '../../core/gate/reconciler.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { repeat, type Repeater } from '../../platform/timing/repeater.ts';
import { waitAtMost } from '../../platform/timing/waiting.ts';
import type { Chains } from '../wallets/chains.ts';
import type { OutflowWatch } from '../wallets/outflow-watch.ts';
import type { RefundWatch } from '../wallets/refund-watch.ts';

const WATCH_MS = 15_000;
const CHECKPOINT_MS = 60_000;
const LAST_SAVE_MS = 2_000;
const SWEEP_MS = 3_600_000;

/** A small ledger is audited before the first purchase. A larger one waits until the start is over, unless real money asks and there is no sealed replica to go on from. */
const MOST_AUDITED_AT_ONCE = 500;
const AUDIT_DELAY_MS = 3_000;

export interface UpkeepParts {
  ledger: Ledger;
  auditor: Auditor;
  reconciler: Reconciler;
  goodsStore: GoodsStore;
  keyring: Keyring;
  chains: Chains;
  outflows: OutflowWatch;
  refunds: RefundWatch;
  /** Reads what the first purchase would otherwise wait for. */
  preload: (signal: AbortSignal) => Promise<void>;
  log: (message: string) => void;
}

export async function startUpkeep(parts: UpkeepParts): Promise<Repeater> {
  const { ledger, auditor, reconciler, keyring, chains, outflows, log } = parts;

  const isLarge = (await ledger.head()).seq > MOST_AUDITED_AT_ONCE;
  const firstPauseMs = isLarge ? AUDIT_DELAY_MS : 0;
  const audit = () =>
    auditor.warmUp().catch((error: unknown) => log(`The audit at start failed: ${messageOf(error)}`));
  const auditTimer = isLarge ? setTimeout(() => void audit(), AUDIT_DELAY_MS).unref() : undefined;
  if (!isLarge) await audit();

  const closing = new AbortController();
  // A failure meets the purchase that needs it too, which reports it.
  const preloading = isLarge
    ? sleep(AUDIT_DELAY_MS, undefined, { signal: closing.signal, ref: false })
        .then(() => parts.preload(closing.signal))
        .catch(() => {})
    : undefined;

  async function watchWallets(): Promise<number> {
    const hasPassphrase = (await ledger.sealKey()) !== undefined;
    const wallets = hasPassphrase ? await auditor.publicWallets() : [];
    const watched = [...wallets, ...chains.connectedOn('local')];
    const pauses = watched.map(async (on) => outflows.tend(await chains.open(on)));
    return Math.min(WATCH_MS, ...(await Promise.all(pauses)));
  }

  let nextCause = 'routine';
  async function checkpoint(): Promise<number> {
    const [seal, cause] = [keyring.checkpointSeal(), nextCause];
    nextCause = 'routine';
    // This also takes in what other instances have tightened.
    await auditor.moveCheckpoint();
    if (seal) await auditor.checkpoint(seal, cause);
    return CHECKPOINT_MS;
  }
  const checkpoints = repeat('The checkpoint', checkpoint, log, firstPauseMs);
  const stopSealing = ledger.onCommit((entries) => {
    if (!keyring.checkpointSeal() || !entries.some((one) => !one.seal && auditor.isTightening(one))) return;
    nextCause = AFTER_TIGHTENING;
    checkpoints.wake();
  });

  let isWoken = false;
  function reconcile(): Promise<number> {
    const routine = !isWoken;
    isWoken = false;
    return reconciler.pass({ routine });
  }

  const reconciliation = repeat('Reconciliation', reconcile, log);
  const sweepGoods = () => parts.goodsStore.sweep(closing.signal).then(() => SWEEP_MS);
  const saveReplica = () => auditor.saveReplica().then(() => CHECKPOINT_MS);
  const others = [
    repeat('The check of wallets', watchWallets, log, firstPauseMs),
    repeat('The removal of old goods', sweepGoods, log, AUDIT_DELAY_MS),
    repeat('The search for refunds', () => parts.refunds.tend(), log, AUDIT_DELAY_MS),
    checkpoints,
    repeat('The saving of the checkpoint', saveReplica, log, firstPauseMs),
  ];
  return {
    wake() {
      isWoken = true;
      reconciliation.wake();
    },
    async close() {
      clearTimeout(auditTimer);
      closing.abort();
      stopSealing();
      await preloading;
      await Promise.all([reconciliation, ...others].map((repeater) => repeater.close()));
      await checkpoint().catch(() => {});
      await waitAtMost(LAST_SAVE_MS, saveReplica()).catch(() => {});
    },
  };
}
