// The comparison of an EVM wallet with the ledger. The balance check goes up to the newest block, since a finalized one
// is twenty minutes old. The scan reads every log, and only of finalized blocks, which no reorg can change.
import { z } from 'zod';
import { oneAtATime } from '../../../shared/one-at-a-time.ts';
import type { WalletCheck, WalletRecords } from '../../core/chain/wallet-check.ts';
import type { Outflow } from '../../core/ledger/inputs.ts';
import { jsonOf } from '../../platform/http/json.ts';
import { RpcError } from '../rpc/rpc-call.ts';
import { notTheWatchedChain } from '../rpc/wrong-chain.ts';
import { addressIn } from './keys.ts';
import { outflowsAmong, totalOf } from './outflows.ts';
import { CLOCK_LEAD_SECONDS, LONGEST_WINDOW_SECONDS } from './payment.ts';
import { isNodeBehind, nullIfRefused, readChainId, readTips, type Rpc, type Tips } from './rpc.ts';
import { narrow } from './search.ts';
import { debitFilter, debitsIn, type OnChain, usdcOf } from './usdc.ts';

/** An hour on Base. A quiet wallet's cursor is journalled no more often than this. */
const QUIET_BLOCKS = 1_800;
/** A stretch that takes more calls than this to read is first judged by its balances. */
const FEW_CALLS = 4;
const DAY_SECONDS = 86_400;

const balanceAt = z.object({ block: z.int(), balance: z.string().regex(/^\d+$/).transform(BigInt) });
const storedCursor = z.object({
  chainId: z.string(),
  /** Every log up to this block has been read. */
  scanned: z.int(),
  /** Nothing was missing from this balance. */
  checked: balanceAt,
});
type BalanceAt = z.output<typeof balanceAt>;
type Cursor = z.output<typeof storedCursor>;

/** One run of the balance check. */
interface Pass extends Tips {
  rpc: Rpc;
  isRestored: boolean;
}

export function createWalletCheck(node: OnChain, wallet: string, records: WalletRecords): WalletCheck {
  const { chain } = node;
  const payer = addressIn(wallet);
  const unsaved = new Map<string, Outflow>();
  const serially = oneAtATime();
  /** It is ahead of the ledger's while the wallet is quiet. */
  let reached: Cursor | null = null;
  let finalBlock = 0;

  const readBalance = async (rpc: Rpc, block: number) => ({
    block,
    balance: await usdcOf({ rpc, chain }, payer, block),
  });

  /** A local chain is watched from its first block, and again from there if it is made anew. */
  function readCursor(text: string | null): Cursor | null {
    const stored = text === null ? undefined : storedCursor.safeParse(jsonOf(Buffer.from(text))).data;
    if (chain.localId === undefined || stored?.chainId === chain.localId) return stored ?? null;
    return { chainId: chain.localId, scanned: 0, checked: { block: 0, balance: 0n } };
  }

  /** Records the outflows found so far, with the progress made. Another process may be doing the same. */
  const save = (progress: Partial<Cursor>, cursor: Cursor) =>
    serially(async () => {
      for (let isSaved = false; !isSaved;) {
        const from = await records.cursor();
        const stored = readCursor(from);
        const scanned = Math.max(
          progress.scanned ?? cursor.scanned,
          stored?.scanned ?? 0,
          reached?.scanned ?? 0,
        );
        const next = { ...(reached ?? cursor), ...progress, scanned };
        const isQuiet =
          stored?.checked.balance === next.checked.balance &&
          Math.max(scanned - stored.scanned, next.checked.block - stored.checked.block) < QUIET_BLOCKS;
        const found = [...unsaved.values()];
        const { amounts } = await records.known(
          found.map(({ id }) => id),
          found[0]?.at ?? 0,
        );
        const byTransaction = Map.groupBy(found, ({ id }) => id);
        const outflows = [...byTransaction].flatMap(([id, group]) =>
          totalOf(group) > (amounts.get(id) ?? 0n) ? group : [],
        );
        const checked = { ...next.checked, balance: String(next.checked.balance) };
        const to = JSON.stringify({ ...next, checked, last: outflows.at(-1)?.id });
        isSaved =
          (isQuiet && outflows.length === 0) ||
          (await records.save({ from, to, outflows, historyMissing: false }));
        if (!isSaved) continue;
        for (const { paymentId } of found) unsaved.delete(paymentId);
        reached = next;
      }
    });

  /** Reads as many blocks after `after` as one call gives, and says how much they took from the wallet. */
  async function readLogs(rpc: Rpc, chainId: string, after: number, to: number) {
    const { logs, through } = await rpc.getLogs(debitFilter(chain, payer), after + 1, to);
    const debits = debitsIn(logs, chain, payer);
    for (const outflow of await outflowsAmong(rpc, { chainId, payer }, records, debits, finalBlock))
      unsaved.set(outflow.paymentId, outflow);
    return { through, taken: totalOf(debits) };
  }

  /**
   * Whether the logs show where all that is missing went. Of a long stretch, only the parts that lost money are read.
   * After a restore so are those that gained, since a deposit can hide a forgotten payment.
   */
  async function explains(pass: Pass, from: BalanceAt, to: BalanceAt): Promise<boolean> {
    const { rpc, chainId, isRestored } = pass;
    let { block, balance: due } = from;
    const isInDoubt = () => (isRestored ? to.balance !== due : to.balance < due);
    async function readWhile(isNeeded: () => boolean): Promise<void> {
      while (block < to.block && isNeeded()) {
        const { through, taken } = await readLogs(rpc, chainId, block, to.block);
        [block, due] = [through, due - taken];
      }
    }
    await readWhile(() => to.block - block <= FEW_CALLS * rpc.logSpan());
    if (!isInDoubt() || block >= to.block) return to.balance >= due;

    const middle = await readBalance(rpc, Math.floor((from.block + to.block) / 2)).catch(nullIfRefused);
    if (middle) return (await explains(pass, from, middle)) && explains(pass, middle, to);
    await readWhile(isInDoubt);
    return to.balance >= due;
  }

  /** The newest balance from which nothing is missing. */
  async function checkBalance(pass: Pass, from: BalanceAt): Promise<BalanceAt> {
    const { rpc, head, final } = pass;
    async function upTo(block: number): Promise<BalanceAt | null> {
      if (block <= from.block) return from;
      const to = await readBalance(rpc, block);
      return (await explains(pass, from, to)) ? to : null;
    }
    const newest = await upTo(head.number).catch((error: unknown) =>
      isNodeBehind(error) ? from : Promise.reject(error),
    );
    if (newest && newest !== from) return newest;

    // Either a reorg has undone the last balance, or the node that gave the logs has not reached the newest blocks.
    const again = newest ?? (await readBalance(rpc, from.block).catch(nullIfRefused));
    if (again?.balance !== from.balance) return readBalance(rpc, again ? final.number : head.number);
    const finalized = await upTo(final.number);
    if (finalized) return finalized;
    throw new RpcError("does not give the logs that show where the wallet's USDC went");
  }

  /** A restored ledger that never watched this wallet looks back a day, for the caps. */
  async function begin({ rpc, chainId, head, isRestored }: Pass): Promise<Cursor> {
    if (!isRestored) return { chainId, scanned: head.number, checked: await readBalance(rpc, head.number) };
    const isToday = async (block: number) =>
      (await rpc.getBlock(block)).timestamp > head.timestamp - DAY_SECONDS;
    const whole = { after: 0, through: head.number };
    const { after: block } = await narrow(whole, 100, isToday);
    const checked = await readBalance(rpc, block).catch(nullIfRefused);
    return { chainId, scanned: block, checked: checked ?? { block, balance: 0n } };
  }

  /** A node that has fallen behind, or is on another chain, gives no logs and no error. */
  async function assertHas(rpc: Rpc, chainId: string, block: number): Promise<void> {
    await rpc.getBlock(block);
    if ((await readChainId(rpc, chain)) !== chainId) throw notTheWatchedChain();
  }

  const current = async () => reached ?? readCursor(await records.cursor());

  return {
    async reconcile(priority) {
      const rpc = priority === 'background' ? node.rpc.background : node.rpc;
      const [wait, tips] = await Promise.all([records.restoreWait(), readTips(rpc, chain)]);
      const { chainId, head, final } = tips;
      // A reorg can still add a forgotten payment, or change what one took, so after a restore only final blocks count.
      const pass = { ...tips, head: wait ? final : head, rpc, isRestored: wait !== null };
      const cursor = (await current()) ?? (await begin(pass));
      if (cursor.chainId !== chainId) throw notTheWatchedChain();
      finalBlock = final.number;

      if (wait?.until === null)
        await wait.setUntil(String(head.timestamp + CLOCK_LEAD_SECONDS + LONGEST_WINDOW_SECONDS));
      const checked = await checkBalance(pass, cursor.checked);
      await save({ checked }, cursor);
      if (!wait?.until || final.timestamp < Number(wait.until)) return true;
      // A refund or a reorg can leave the balance as it was, so the wait also lasts until every log has been read.
      if ((await rpc.getBlock(reached?.scanned ?? 0)).timestamp < Number(wait.until)) return false;
      await wait.end();
      return true;
    },

    async scan(most) {
      const cursor = await current();
      if (!cursor) return;
      let { scanned } = cursor;
      try {
        for (let calls = 0; scanned < finalBlock && calls < most(); calls++)
          scanned = (await readLogs(node.rpc.background, cursor.chainId, scanned, finalBlock)).through;
      } finally {
        if (scanned > cursor.scanned) await assertHas(node.rpc.background, cursor.chainId, scanned);
        await save({ scanned }, cursor);
      }
    },

    isBehind: () => reached !== null && reached.scanned < finalBlock,
    hasBalanceMoved: async () =>
      (await usdcOf({ chain, rpc: node.rpc.background }, payer)) !== reached?.checked.balance,
    async checkPaying() {
      await readTips(node.rpc.background, chain);
    },
  };
}
