// Solana's comparison of a wallet's finalized history with the ledger.
import { LRUCache } from 'lru-cache';
import type { Payment } from '../../../shared/commerce.ts';
import { oneAtATime } from '../../../shared/one-at-a-time.ts';
import { readFromChain } from './identity.ts';
import { INDEX_MARGIN_BLOCKS, readLifetime } from './lifetime.ts';
import { createMessageMatcher, pendingOf, wholeMemoOf } from './message-matcher.ts';
import {
  type Effect,
  type Keep,
  readEffect,
  readFinalBalance,
  readStatement,
  type Statement,
} from './outflows.ts';
import type { ListedSignature, Rpc } from './rpc.ts';
import type { WalletCheck, WalletRecords, WaitAfterRestore } from '../../core/chain/wallet-check.ts';
import type { Outflow } from '../../core/ledger/inputs.ts';
import type { KnownChain } from '../../core/chain/family.ts';
import { notTheWatchedChain } from '../rpc/wrong-chain.ts';
import { readSolanaPayment } from './payment.ts';
import { signatureOf } from './transaction-id.ts';
import { memoIn } from './wire-transaction.ts';
import {
  type Baseline,
  comparePositions,
  type Cursor,
  furthest,
  type Position,
  positionOf,
  readCursor,
  writeCursor,
} from './outflow-cursor.ts';

/** About an hour. A quiet wallet's cursor is journalled no more often than this. */
const QUIET_SLOTS = 9_000;
const DAY_SLOTS = 24 * QUIET_SLOTS;
const MOST_EFFECTS = 200_000;
const MOST_UNSAVED = 10;

/** The transactions after the cursor that the ledger does not know, in the cursor's order. */
interface Backlog {
  entries: ListedSignature[];
  throughSlot: number;
}

export function createWalletCheck(
  node: Rpc,
  chain: KnownChain,
  wallet: string,
  records: WalletRecords,
): WalletCheck {
  const { localId } = chain;
  const owner = { chain, wallet };
  const matcher = createMessageMatcher(node);
  const effects = new LRUCache<string, Effect>({ maxSize: MOST_EFFECTS, sizeCalculation: () => 1 });
  const unsaved = new Map<ListedSignature, Outflow>();
  const serially = oneAtATime();
  let backlog: Backlog = { entries: [], throughSlot: 0 };
  let latest: Pick<Statement, 'balance' | 'throughSlot'> | null = null;

  const isExamined = ({ signature }: ListedSignature) => effects.has(signature);
  const isAfter = (cursor: Position) => (entry: ListedSignature) =>
    comparePositions(positionOf(entry), cursor) > 0;

  async function examine(rpc: Rpc, entry: ListedSignature): Promise<Effect> {
    let effect = effects.get(entry.signature);
    if (effect) return effect;
    effect = await readEffect(rpc, owner, entry.signature);
    if (effect.outflow && !isExamined(entry)) unsaved.set(entry, effect.outflow);
    effects.set(entry.signature, effect);
    return effect;
  }

  /** What each transaction that the ledger knows took from the wallet, by its id. */
  async function knownAmounts(entries: readonly ListedSignature[]): Promise<Map<string, bigint>> {
    const ids = entries.map(({ signature }) => signature);
    const { amounts, withoutReceipt } = await records.known(ids, (entries[0]?.blockTime ?? 0) * 1000);
    const pending = withoutReceipt.flatMap(({ payment, amount }) =>
      readSolanaPayment(payment) ? { ...pendingOf(payment), amount } : [],
    );
    for (const entry of entries.filter(({ signature }) => !amounts.has(signature))) {
      const { is } = await matcher.match(entry, pending);
      const payment = pending.find((one) => one === is);
      if (payment) amounts.set(entry.signature, payment.amount);
    }
    return amounts;
  }

  /** Records the outflows found so far, with the progress made. Another process may be doing the same. */
  const save = (reached: Cursor, historyMissing = false) =>
    serially(async () => {
      for (let isSaved = false; !isSaved;) {
        const from = await records.cursor();
        const found = [...unsaved].sort(([a], [b]) => a.slot - b.slot);
        const recorded = await knownAmounts(found.map(([entry]) => entry));
        const outflows = found.map(([, outflow]) => outflow).filter(({ id }) => !recorded.has(id));
        const to = writeCursor(furthest(readCursor(from, localId) ?? reached, reached), outflows.at(-1)?.id);
        isSaved = await records.save({ from, to, outflows, historyMissing });
        if (isSaved) for (const [entry] of found) unsaved.delete(entry);
      }
    });

  async function read(rpc: Rpc, cursor: Cursor, afterSlot: number, keep: Keep) {
    const statement = await readStatement(rpc, owner, afterSlot, keep);
    if (statement.chainId !== cursor.chainId) throw notTheWatchedChain();
    const amounts = await knownAmounts(statement.entries);
    const unknown = statement.entries
      .filter(isAfter(cursor))
      .filter(({ signature }) => !amounts.has(signature));
    return { ...statement, amounts, unknown };
  }
  type Reading = Awaited<ReturnType<typeof read>>;

  function backlogOf({ unknown, throughSlot }: Reading): Backlog {
    return {
      entries: unknown.toSorted((a, b) => comparePositions(positionOf(a), positionOf(b))),
      throughSlot,
    };
  }

  function progressIn({ entries, throughSlot }: Backlog, cursor: Cursor): Cursor {
    const next = entries.findIndex((entry) => !isExamined(entry));
    const [last, waiting] = [entries[next - 1], entries[next]];
    if (!waiting) return { ...cursor, slot: throughSlot, id: '' };
    return {
      ...cursor,
      ...(last?.slot === waiting.slot ? positionOf(last) : { slot: waiting.slot - 1, id: '' }),
    };
  }

  /** Payments that an older copy of the ledger has forgotten. Anyone can copy a memo, but only after its first use. */
  async function examineOwn(rpc: Rpc, { unknown }: Reading, cursor: Cursor): Promise<void> {
    const byMemo = Map.groupBy(unknown, wholeMemoOf);
    const memos = [...byMemo.keys()].filter((memo) => memo !== null);
    function memoOf(payment: Payment): string | null {
      const ours = readSolanaPayment(payment);
      return ours?.chainId === cursor.chainId ? memoIn(ours.message) : null;
    }
    for (const memo of await records.forgottenMemos(memos, memoOf)) {
      for (const entry of byMemo.get(memo) ?? []) if ((await examine(rpc, entry)).outflow) break;
      if (unsaved.size >= MOST_UNSAVED) await save(cursor);
    }
  }

  /** Whether the balance is all there, by the ledger's own receipts. Its cost does not depend on what strangers sent. */
  async function isBalanceWhole(rpc: Rpc, { balance }: Reading, { baseline }: Cursor): Promise<boolean> {
    if (!baseline) return false;
    const spent = await records.spentSince(
      async (receipt) =>
        signatureOf(receipt) !== null && ((await rpc.getStatus(receipt, true))?.slot ?? 0) > baseline.slot,
    );
    return (balance ?? 0n) + spent >= baseline.balance;
  }

  /** Whether the balance is all there. If it is not, a binary search of the history finds where it went. */
  async function isAccountedFor(rpc: Rpc, reading: Reading, cursor: Cursor): Promise<boolean> {
    const { entries, unknown, amounts } = reading;
    const isListed = reading.isWhole || (entries[0]?.slot ?? 0) <= cursor.slot;
    const isAllExamined = () => isListed && unknown.every(isExamined);
    if (isAllExamined()) return true;

    const [oldest] = unknown;
    let baseline: Baseline | null = cursor.baseline;
    if (!baseline && oldest && isListed) {
      baseline = { slot: oldest.slot - 1, balance: (await examine(rpc, oldest)).before };
    }
    if (!baseline) return false;
    const { slot: fromSlot, balance: opening } = baseline;
    const dueAt = (slot: number) =>
      entries
        .filter((entry) => entry.slot > fromSlot && entry.slot <= slot)
        .map(({ signature }) => amounts.get(signature) ?? effects.get(signature)?.outflow?.amount ?? 0n)
        .reduce((balance, amount) => balance - amount, opening);
    const isAllThere = () => (reading.balance ?? 0n) >= dueAt(reading.slot);

    let suspects = unknown.filter(({ slot }) => slot > fromSlot);
    while (!isAllThere()) {
      const middle = Math.floor(suspects.length / 2);
      const entry = suspects[middle];
      if (!entry) return isAllExamined();
      const { after } = await examine(rpc, entry);
      suspects = after < dueAt(entry.slot) ? suspects.slice(0, middle) : suspects.slice(middle + 1);
    }
    return true;
  }

  /** A finalized slot by which every payment from before the restore has landed or expired, once there is one. */
  async function slotAfter(rpc: Rpc, wait: WaitAfterRestore): Promise<number> {
    if (wait.until === null) {
      const { value } = await readFromChain(rpc, chain, () => readLifetime(rpc));
      await wait.setUntil(String(value.expiryHeight + INDEX_MARGIN_BLOCKS));
      return Infinity;
    }
    const { value } = await readFromChain(rpc, chain, () => rpc.getEpochInfo({ commitment: 'finalized' }));
    return value.blockHeight > Number(wait.until) ? value.absoluteSlot : Infinity;
  }

  /** A restored ledger that never watched this wallet looks back a day, for the caps, or to the first memo of ours. */
  async function beginInThePast(rpc: Rpc): Promise<Cursor> {
    const { chainId, slot, entries, firstKeptSlot } = await readStatement(rpc, owner, 0, 'newest');
    const memos = entries.map(wholeMemoOf).filter((memo) => memo !== null);
    const ours = await records.forgottenMemos(memos, () => null);
    const first = entries.find((entry) => ours.has(wholeMemoOf(entry) ?? ''));
    const from = Math.min(slot - DAY_SLOTS, (first?.slot ?? Infinity) - 1);
    const cursor = { chainId, slot: Math.max(from, firstKeptSlot), id: '', baseline: null };
    await save(cursor);
    return cursor;
  }

  return {
    async reconcile(priority) {
      const rpc = priority === 'background' ? node.background : node;
      const wait = await records.restoreWait();
      const cursor = readCursor(await records.cursor(), localId) ?? (wait && (await beginInThePast(rpc)));
      if (!cursor) {
        const { chainId, slot, balance } = (latest = await readStatement(rpc, owner, null, 'newest'));
        backlog = { entries: [], throughSlot: slot };
        await save({ chainId, slot, id: '', baseline: { slot, balance: balance ?? 0n } });
        return true;
      }

      const safeSlot = wait ? await slotAfter(rpc, wait) : Infinity;
      const checkedSlot = cursor.baseline?.slot ?? cursor.slot;
      const afterSlot = Math.min(checkedSlot, Math.max(cursor.slot, checkedSlot - INDEX_MARGIN_BLOCKS));
      // A flood is left to the scan, unless money is missing or a restore may have forgotten a payment in it.
      const recent = await read(rpc, cursor, afterSlot, 'recent');
      const isFloodHarmless = !recent.isWhole && !wait && (await isBalanceWhole(rpc, recent, cursor));
      const reading =
        recent.isWhole || isFloodHarmless ? recent : await read(rpc, cursor, afterSlot, 'newest');
      if (afterSlot <= cursor.slot && reading.isWhole) backlog = backlogOf(reading);
      latest = { balance: reading.balance, throughSlot: reading.throughSlot };

      // What was pruned after its balance was checked is let go, or a flood that the scan trails would freeze us.
      const historyMissing = reading.firstKeptSlot > Math.max(checkedSlot, cursor.slot) + 1;
      await examineOwn(rpc, reading, cursor);
      const isClear = historyMissing || isFloodHarmless || (await isAccountedFor(rpc, reading, cursor));

      const baseline = isClear ? { slot: reading.slot, balance: reading.balance ?? 0n } : null;
      const isQuiet =
        !historyMissing &&
        unsaved.size === 0 &&
        !reading.entries.some(({ slot }) => slot > checkedSlot) &&
        reading.slot - checkedSlot < QUIET_SLOTS &&
        (cursor.baseline?.balance ?? 0n) === (reading.balance ?? 0n);
      if (!isQuiet) await save({ ...progressIn(backlog, cursor), baseline }, historyMissing);
      if (isClear && reading.slot >= safeSlot) await wait?.end();
      return isClear;
    },

    async scan(most) {
      const rpc = node.background;
      const cursor = readCursor(await records.cursor(), localId);
      if (!cursor) return;
      if (backlog.entries.every(isExamined)) {
        const { slot } = furthest(cursor, progressIn(backlog, cursor));
        const reading = await read(rpc, cursor, slot, 'oldest');
        backlog = backlogOf(reading);
        await examineOwn(rpc, reading, cursor);
      }

      const working = backlog;
      const failures: unknown[] = [];
      let fetches = 0;
      for (const entry of working.entries) {
        if (isExamined(entry)) continue;
        if (fetches++ >= most() || failures.length > 1) break;
        // One that the node will not give keeps the cursor back, and hides nothing behind it.
        await examine(rpc, entry).catch((error: unknown) => failures.push(error));
      }
      await save(progressIn(working, cursor));
      if (failures.length === 0) return;
      // The node may have pruned it since it was listed.
      backlog = { entries: [], throughSlot: 0 };
      throw failures[0];
    },

    isBehind: () => backlog.throughSlot < (latest?.throughSlot ?? 0) || !backlog.entries.every(isExamined),

    hasBalanceMoved: async () => (await readFinalBalance(node.background, owner)).balance !== latest?.balance,
    async checkPaying() {
      await readLifetime(node.background);
    },
  };
}
