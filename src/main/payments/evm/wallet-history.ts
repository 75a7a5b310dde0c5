// An archive node gives the balance at any block, and any node gives logs, though perhaps ten blocks at a time. Each
// stands in for the other: logs lead back from the present balance, and balances show which blocks are worth a look.
import {
  type HistoryQuery,
  type Listing,
  MOST_OTHERS,
  type WalletHistory,
} from '../../core/chain/history.ts';
import { addressIn } from './keys.ts';
import { type Block, bytes32, type Log, nullIfRefused, readChainId } from './rpc.ts';
import { type OnChain, topicOf, TRANSFER, usdcOf } from './usdc.ts';
import { totalOf } from './outflows.ts';

/** Enough for a month of Base at 2,000 blocks a call. */
const MOST_LOG_CALLS = 1400;
/** Up to this many receipts can be looked up one by one, in place of more calls for logs than this. */
const MOST_LOOKUPS = 300;

interface Transfer {
  receipt: string;
  block: number;
  amount: bigint;
  counterparty: string;
}

/** The blocks after `after`, up to and with `through`. */
type Blocks = [after: number, through: number];

export async function openHistory(on: OnChain, wallet: string): Promise<WalletHistory> {
  const { rpc, chain } = on;
  const [head] = await Promise.all([rpc.getBlock('latest'), readChainId(rpc, chain)]);
  const present = await usdcOf(on, wallet, head.number);
  const ours = topicOf(wallet);

  /** Anyone can log a transfer of zero for any wallet, and any contract can log the same words. */
  function transfersIn(logs: readonly Log[]): Transfer[] {
    return logs.flatMap(({ address, topics: [event, from, to], data, transactionHash, blockNumber }) => {
      const isOurs = address === chain.usdc && event === TRANSFER && (from === ours) !== (to === ours);
      if (!isOurs || !from || !to || data.length !== 66 || BigInt(data) === 0n) return [];
      const [amount, other] = to === ours ? [BigInt(data), from] : [-BigInt(data), to];
      return { receipt: transactionHash, block: blockNumber, amount, counterparty: addressIn(other) };
    });
  }

  /** The last block before this time, or -1 if the chain is younger. It asks for no block much older than that. */
  async function blockBefore(at: number): Promise<number> {
    const isBefore = ({ timestamp }: Block) => timestamp * 1000 < at;
    if (isBefore(head)) return head.number;
    let [low, high] = [-1, head.number];
    for (let reach = 1024; high - low > 1; reach *= 4) {
      const middle = Math.max(Math.floor((low + high) / 2), low < 0 ? high - reach : 0);
      if (isBefore(await rpc.getBlock(middle))) low = middle;
      else high = middle;
    }
    return low;
  }

  async function balanceAt(block: number): Promise<bigint | null> {
    if (block < 0) return 0n;
    return block === head.number ? present : usdcOf(on, wallet, block).catch(nullIfRefused);
  }

  /** The net of all transfers in these blocks. Null as soon as it is clear that the calls or the time will not do. */
  async function scan(
    [after, last]: Blocks,
    mostCalls: number,
    query: HistoryQuery,
    take?: (one: Transfer) => void,
  ) {
    let net = 0n;
    for (const topics of [
      [TRANSFER, ours],
      [TRANSFER, null, ours],
    ]) {
      for (let from = after + 1; from <= last;) {
        if ((2 * (last - after)) / rpc.logSpan() > mostCalls || !(await query.mayGoOn())) return null;
        const page = await rpc.getLogs({ address: chain.usdc, topics }, from, last).catch(nullIfRefused);
        if (!page) return null;
        const transfers = transfersIn(page.logs);
        for (const transfer of transfers) take?.(transfer);
        net += totalOf(transfers);
        from = page.through + 1;
      }
    }
    return net;
  }

  /** Halves the blocks wherever the balance moved by more than the known transfers, until logs can be asked for. */
  async function bisect(
    blocks: Blocks,
    query: HistoryQuery,
    take: (one: Transfer) => void,
  ): Promise<boolean> {
    const known: Transfer[] = [];
    for (const id of query.receipts ?? []) {
      if (!(await query.mayGoOn())) return false;
      known.push(...transfersIn((await rpc.getReceipt(bytes32.parse(id)))?.logs ?? []));
    }
    const knownIn = ([after, last]: Blocks) => known.filter(({ block }) => block > after && block <= last);
    knownIn(blocks).forEach(take);

    async function search(
      [after, last]: Blocks,
      before: bigint | null,
      later: bigint | null,
    ): Promise<boolean> {
      if (before === null || later === null) return false;
      if (later - before === totalOf(knownIn([after, last]))) return true;
      if (last - after <= rpc.logSpan())
        return (await scan([after, last], MOST_LOOKUPS, query, take)) !== null;
      const middle = Math.floor((after + last) / 2);
      const between = (await query.mayGoOn()) ? await balanceAt(middle) : null;
      return (await search([after, middle], before, between)) && search([middle, last], between, later);
    }
    return search(blocks, await balanceAt(blocks[0]), await balanceAt(blocks[1]));
  }

  async function list(blocks: Blocks, hasBalances: boolean, query: HistoryQuery) {
    const { receipts } = query;
    const found = new Set<string>();
    const others: Transfer[] = [];
    function take(transfer: Transfer): void {
      if (receipts?.has(transfer.receipt)) found.add(transfer.receipt);
      else if (receipts && others.length <= MOST_OTHERS) others.push(transfer);
    }
    const canBisect = hasBalances && receipts !== null && receipts.size <= MOST_LOOKUPS;
    const isNeeded = receipts !== null || !hasBalances;
    const net = isNeeded ? await scan(blocks, canBisect ? MOST_LOOKUPS : MOST_LOG_CALLS, query, take) : null;
    let isListed = net !== null;
    if (!isListed && canBisect) {
      others.length = 0;
      isListed = await bisect(blocks, query, take);
    }

    const listing: Listing = {
      found,
      others: [],
      isWhole: isListed && !!receipts && others.length <= MOST_OTHERS,
    };
    for (const { block, ...movement } of others)
      listing.others.push({ ...movement, at: (await rpc.getBlock(block)).timestamp * 1000 });
    return { net, listing };
  }

  return {
    async read(query) {
      const after = await blockBefore(query.since);
      const last = query.until === null ? head.number : await blockBefore(query.until);
      let [opening, closing] = [await balanceAt(after), await balanceAt(last)];
      const { net, listing } = await list([after, last], opening !== null && closing !== null, query);
      if (closing === null) {
        const since = await scan([last, head.number], MOST_LOG_CALLS, query);
        if (since !== null) closing = present - since;
      }
      if (closing !== null && net !== null) opening ??= closing - net;
      return { opening, closing, listing };
    },

    /** A facilitator pays for what it sends. */
    async feeOf(receipt) {
      const paid = await rpc.getFee(bytes32.parse(receipt));
      if (!paid) return null;
      return paid.from === wallet ? paid.gasUsed * paid.effectiveGasPrice + (paid.l1Fee ?? 0n) : 0n;
    },
  };
}
