// What a node says of the one account that a wallet pays from: its balance, its history, and what each transaction took.
import type { Chain } from '../../../shared/networks.ts';
import type { Outflow } from '../../core/ledger/inputs.ts';
import { digestOf } from '../../platform/digest.ts';
import { readUsdcAccounts } from './balances.ts';
import { readHistoryPage, type HistoryPage } from './history.ts';
import { readFromChain } from './identity.ts';
import { INDEX_MARGIN_BLOCKS } from './lifetime.ts';
import { RpcError, withheld } from '../rpc/rpc-call.ts';
import type { ChainTransaction, Commitment, ListedSignature, Rpc } from './rpc.ts';
import { tokenAccountOf } from './token-account.ts';
import { decodeTransaction, memoIn, messageIn } from './wire-transaction.ts';

const MAX_ENTRIES = 100_000;
const RECENT_PAGES = 3;
/** Longer than any memo of ours, with its length before it. The rest of a stranger's is not kept. */
const MAX_MEMO_CHARACTERS = 270;

interface Wallet {
  chain: Chain;
  wallet: string;
}

/** Which transactions to list when there are too many. `recent` stops after a few calls. */
export type Keep = 'recent' | 'newest' | 'oldest';

/** The finalized history of the account after some slot. */
export interface Statement {
  chainId: string;
  /** The slot of `balance`, and the last that is listed. */
  slot: number;
  /** Null when the wallet has no USDC account. */
  balance: bigint | null;
  /** Those that succeeded, oldest first. */
  entries: ListedSignature[];
  /** No transaction up to this slot is still to be listed. */
  throughSlot: number;
  /** False when there were too many, and only the newest or the oldest were kept. */
  isWhole: boolean;
  /** The node has nothing from before this slot. Zero when the listing did not run out. */
  firstKeptSlot: number;
}

export async function readFinalBalance(rpc: Rpc, { chain, wallet }: Wallet) {
  const { slot, accounts } = await readUsdcAccounts(rpc, chain, [wallet], 'finalized');
  return { slot, balance: accounts[0]?.amount ?? null };
}

/** A null `afterSlot` starts from now. Throws rather than skip anything. */
export async function readStatement(
  rpc: Rpc,
  owner: Wallet,
  afterSlot: number | null,
  keep: Keep,
): Promise<Statement> {
  const { chainId, value } = await readFromChain(rpc, owner.chain, async () => {
    const { slot, balance } = await readFinalBalance(rpc, owner);
    const nothing = { entries: [], throughSlot: slot, isWhole: true, firstKeptSlot: 0 };
    const listed = afterSlot === null ? nothing : await list(rpc, accountOf(owner), afterSlot, slot, keep);
    return { slot, balance, ...listed };
  });
  return { chainId, ...value };
}

const accountOf = ({ chain, wallet }: Wallet) => tokenAccountOf(wallet, chain.usdc);

/** History is listed only backwards, so the oldest entries are reached by walking past all the others. */
async function list(rpc: Rpc, address: string, afterSlot: number, tipSlot: number, keep: Keep) {
  const kept: ListedSignature[] = [];
  let oldestDropped: ListedSignature | undefined;
  let link: HistoryPage['next'] = null;
  let hasReached: boolean;
  let pagesLeft = keep === 'recent' ? RECENT_PAGES : Infinity;
  do {
    const page: HistoryPage = await readHistoryPage(rpc, address, tipSlot, link);
    for (const entry of page.entries) {
      if (entry.err !== null || entry.slot <= afterSlot || entry.slot > tipSlot) continue;
      kept.push((entry.memo?.length ?? 0) > MAX_MEMO_CHARACTERS ? { ...entry, memo: null } : entry);
    }
    if (keep === 'oldest') oldestDropped = kept.splice(0, kept.length - MAX_ENTRIES).at(-1) ?? oldestDropped;
    hasReached = page.entries.some(({ slot }) => slot <= afterSlot);
    link = page.next;
  } while (link && !hasReached && kept.length <= MAX_ENTRIES && --pagesLeft > 0);

  const throughSlot = oldestDropped
    ? oldestDropped.slot - 1
    : Math.max(afterSlot, kept[0]?.slot ?? 0, tipSlot - INDEX_MARGIN_BLOCKS);
  return {
    entries: kept.filter(({ slot }) => slot <= throughSlot).reverse(),
    throughSlot,
    isWhole: !oldestDropped && (hasReached || !link),
    firstKeptSlot: hasReached || link ? 0 : await rpc.getFirstAvailableBlock(),
  };
}

/** What one transaction did to the account. An account that is gone, or is someone else's, holds nothing. */
export interface Effect {
  before: bigint;
  after: bigint;
  outflow: Outflow | null;
  /** The account did not exist before. */
  isNew: boolean;
  /** Whoever gained the most if the account lost, and the reverse. */
  counterparty: string | null;
}

/** Anyone can hand the wallet other token accounts and close them, so only the one that pays is looked at. */
export async function readEffect(
  rpc: Rpc,
  owner: Wallet,
  id: string,
  commitment: Commitment = 'finalized',
): Promise<Effect> {
  const found = await rpc.getTransaction(id, commitment);
  if (!found) throw withheld(id);
  const { preTokenBalances, postTokenBalances, loadedAddresses } = found.meta;
  if (!preTokenBalances || !postTokenBalances) throw new RpcError('does not record token balances');

  const decoded = decodeTransaction(found.transaction);
  const named = decoded?.accounts.map(({ address }) => address) ?? (await rpc.getAccountKeys(id, commitment));
  if (!named) throw withheld(id);
  const addresses = [...named, ...(loadedAddresses?.writable ?? []), ...(loadedAddresses?.readonly ?? [])];
  const index = addresses.indexOf(accountOf(owner));
  if (index < 0) throw new RpcError(`does not say which accounts transaction ${id} used`);

  const [before, after] = [preTokenBalances, postTokenBalances].map((balances) => {
    const balance = balances.find(({ accountIndex }) => accountIndex === index);
    if (balance && !balance.owner) throw new RpcError('does not record token balances');
    return balance?.owner === owner.wallet ? balance.uiTokenAmount.amount : undefined;
  });
  const counterparty = biggestMover(found, owner.chain.usdc, (after ?? 0n) > (before ?? 0n) ? -1n : 1n);
  const effect = { before: before ?? 0n, after: after ?? 0n, isNew: before === undefined, counterparty };
  const isGone = before !== undefined && after === undefined;
  if (effect.after >= effect.before && !isGone) return { ...effect, outflow: null };

  const message = messageIn(found.transaction);
  const outflow = {
    id,
    paymentId: digestOf(message),
    amount: effect.before - effect.after,
    at: typeof found.blockTime === 'number' ? found.blockTime * 1000 : null,
    payTo: counterparty,
    memo: decoded ? memoIn(message) : null,
    isTransfer: named[0] === owner.wallet,
  };
  return { ...effect, outflow };
}

/** The owner who gained the most or, with a direction of -1, lost the most. */
function biggestMover({ meta }: ChainTransaction, mint: string, direction: 1n | -1n): string | null {
  const gains = new Map<string, bigint>();
  for (const [balances, sign] of [
    [meta.postTokenBalances, direction],
    [meta.preTokenBalances, -direction],
  ] as const) {
    for (const { owner, ...balance } of balances ?? []) {
      if (owner && balance.mint === mint)
        gains.set(owner, (gains.get(owner) ?? 0n) + sign * balance.uiTokenAmount.amount);
    }
  }
  const [first] = [...gains].filter(([, gain]) => gain > 0n).sort(([, a], [, b]) => Number(b - a));
  return first?.[0] ?? null;
}
