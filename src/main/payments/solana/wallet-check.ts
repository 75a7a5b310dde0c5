// Compares one wallet's finalized history with the ledger, in two ways.
//
// `reconcile` shows that the balance is at least the last one less the ledger's own payments. That takes a few calls
// however many transactions strangers have added, so it is what a purchase waits for. `scan` fetches each transaction
// that the ledger does not know, and so also finds a theft that a deposit has masked.
import { LRUCache } from 'lru-cache';
import { GovernorError } from '../../../shared/errors.ts';
import { oneAtATime } from '../../../shared/one-at-a-time.ts';
import { readFromChain } from './identity.ts';
import { INDEX_MARGIN_BLOCKS, readLifetime } from './lifetime.ts';
import { wholeMemoOf } from './message-matcher.ts';
import { type Effect, readEffect, readFinalBalance, readStatement, type Statement } from './outflows.ts';
import type { ListedSignature, Rpc } from './rpc.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { type Outflow, outflowCursorOf, recordOutflows } from '../../core/ledger/rules/outflows.ts';
import { advanceRestoreWait, type RestoreWait, restoreWaitOf } from '../../core/ledger/rules/restore-wait.ts';
import type { Chain } from '../../features/wallets/chains.ts';
import { createKnownOutflows } from './known-outflows.ts';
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
const MOST_EFFECTS = 200_000;
const MOST_UNSAVED = 10;
const EVERY_ROW = { after: 0, limit: Number.MAX_SAFE_INTEGER };

/** The transactions after the cursor that the ledger does not know, in the cursor's order. */
interface Backlog {
  entries: ListedSignature[];
  throughSlot: number;
}

export function createWalletCheck(ledger: Ledger, chain: Chain) {
  const { network, wallet, localId } = chain;
  const known = createKnownOutflows(ledger, chain);
  const effects = new LRUCache<string, Effect>({ maxSize: MOST_EFFECTS, sizeCalculation: () => 1 });
  const unsaved = new Map<ListedSignature, Outflow>();
  const inTurn = oneAtATime();
  let backlog: Backlog = { entries: [], throughSlot: 0 };
  let latest: Pick<Statement, 'balance' | 'throughSlot'> | null = null;

  const storedText = () => ledger.read((books) => outflowCursorOf(books, network, wallet));
  const isExamined = ({ signature }: ListedSignature) => effects.has(signature);
  const isAfter = (cursor: Position) => (entry: ListedSignature) =>
    comparePositions(positionOf(entry), cursor) > 0;

  async function examine(rpc: Rpc, entry: ListedSignature): Promise<Effect> {
    let effect = effects.get(entry.signature);
    if (effect) return effect;
    effect = await readEffect(rpc, chain, entry.signature);
    if (effect.outflow && !isExamined(entry)) unsaved.set(entry, effect.outflow);
    effects.set(entry.signature, effect);
    return effect;
  }

  /** Records the outflows found so far, with the progress made. Another process may be doing the same. */
  const save = (reached: Cursor, historyMissing = false) =>
    inTurn(async () => {
      for (let isSaved = false; !isSaved;) {
        const from = await storedText();
        const found = [...unsaved].sort(([a], [b]) => a.slot - b.slot);
        const recorded = await known.amountsAmong(found.map(([entry]) => entry));
        const outflows = found.map(([, outflow]) => outflow).filter(({ id }) => !recorded.has(id));
        const to = writeCursor(furthest(readCursor(from, localId) ?? reached, reached), outflows.at(-1)?.id);
        const agents = outflows.length === 0 ? [] : await ledger.lists.agents({}, EVERY_ROW);
        const names = agents.map(({ name }) => name);
        isSaved = await ledger.commit((books) => {
          if (outflowCursorOf(books, network, wallet) !== from) return false;
          recordOutflows(books, { network, wallet, from, to, outflows, historyMissing }, names);
          return true;
        });
        if (isSaved) for (const [entry] of found) unsaved.delete(entry);
      }
    });

  async function read(rpc: Rpc, cursor: Cursor, afterSlot: number, keep: 'newest' | 'oldest') {
    const statement = await readStatement(rpc, chain, afterSlot, keep);
    if (statement.chainId !== cursor.chainId) {
      throw new GovernorError(
        'WRONG_CHAIN',
        'The chain at the RPC URL is not the one that was being watched.',
      );
    }
    const amounts = await known.amountsAmong(statement.entries);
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
    for (const memo of await known.forgottenAmong(memos, cursor.chainId)) {
      for (const entry of byMemo.get(memo) ?? []) if ((await examine(rpc, entry)).outflow) break;
      if (unsaved.size >= MOST_UNSAVED) await save(cursor);
    }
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
  async function slotAfter(rpc: Rpc, wait: RestoreWait): Promise<number> {
    if (wait.untilHeight === null) {
      const { value } = await readFromChain(rpc, network, () => readLifetime(rpc));
      await ledger.commit((books) =>
        advanceRestoreWait(books, wait, value.expiryHeight + INDEX_MARGIN_BLOCKS),
      );
      return Infinity;
    }
    const { value } = await readFromChain(rpc, network, () => rpc.getEpochInfo({ commitment: 'finalized' }));
    return value.blockHeight > wait.untilHeight ? value.absoluteSlot : Infinity;
  }

  return {
    /** True when nothing is missing that has not been recorded. False until `scan` has got further. */
    async reconcile(rpc: Rpc): Promise<boolean> {
      const cursor = readCursor(await storedText(), localId);
      const wait = await ledger.read((books) => restoreWaitOf(books, network, wallet));
      const endWait = async () => wait && ledger.commit((books) => advanceRestoreWait(books, wait, 'over'));
      if (!cursor) {
        const { chainId, slot, balance } = (latest = await readStatement(rpc, chain, null, 'newest'));
        backlog = { entries: [], throughSlot: slot };
        await save({ chainId, slot, id: '', baseline: { slot, balance: balance ?? 0n } });
        await endWait();
        return true;
      }

      const safeSlot = wait ? await slotAfter(rpc, wait) : Infinity;
      const checkedSlot = cursor.baseline?.slot ?? cursor.slot;
      const afterSlot = Math.min(checkedSlot, Math.max(cursor.slot, checkedSlot - INDEX_MARGIN_BLOCKS));
      const reading = await read(rpc, cursor, afterSlot, 'newest');
      if (afterSlot <= cursor.slot && reading.isWhole) backlog = backlogOf(reading);
      latest = { balance: reading.balance, throughSlot: reading.throughSlot };

      // What was pruned after its balance was checked is let go, or a flood that the scan trails would freeze us.
      const historyMissing = reading.firstKeptSlot > Math.max(checkedSlot, cursor.slot) + 1;
      await examineOwn(rpc, reading, cursor);
      const isClear = historyMissing || (await isAccountedFor(rpc, reading, cursor));

      const baseline = isClear ? { slot: reading.slot, balance: reading.balance ?? 0n } : null;
      const isQuiet =
        !historyMissing &&
        unsaved.size === 0 &&
        !reading.entries.some(({ slot }) => slot > checkedSlot) &&
        reading.slot - checkedSlot < QUIET_SLOTS &&
        (cursor.baseline?.balance ?? 0n) === (reading.balance ?? 0n);
      if (!isQuiet) await save({ ...progressIn(backlog, cursor), baseline }, historyMissing);
      if (isClear && reading.slot >= safeSlot) await endWait();
      return isClear;
    },

    /** Goes on through the unknown transactions, oldest first. `most` may fall, as the node turns out to be limited. */
    async scan(most: () => number): Promise<void> {
      const rpc = chain.rpc.background;
      const cursor = readCursor(await storedText(), localId);
      if (!cursor) return;
      if (backlog.entries.every(isExamined)) {
        const { slot } = furthest(cursor, progressIn(backlog, cursor));
        backlog = backlogOf(await read(rpc, cursor, slot, 'oldest'));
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

    /** One call. */
    hasBalanceMoved: async (rpc: Rpc) => (await readFinalBalance(rpc, chain)).balance !== latest?.balance,
  };
}
