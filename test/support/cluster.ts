// The local chain's VM and JSON-RPC methods, made as unkind as a cluster behind a provider's load balancer.
import { Hono } from 'hono';
import { type Processor, createProcessor } from '../../src/main/local/solana/processor.ts';
import {
  BLOCKHASH_LIFETIME_BLOCKS,
  type Commitment,
  createBlocks,
  FINALITY_BLOCKS,
  FIRST_HEIGHT,
  slotOf,
} from '../../src/main/local/solana/blocks.ts';
import { addFunds, type Funds } from '../../src/main/local/solana/funding.ts';
import { jsonRpcApp, methodIn } from '../../src/main/local/json-rpc.ts';
import { loadVm } from '../../src/main/local/solana/vm.ts';
import { accountMethods } from '../../src/main/local/solana/methods/accounts.ts';
import { clusterMethods } from '../../src/main/local/solana/methods/cluster.ts';
import { historyMethods } from '../../src/main/local/solana/methods/history.ts';
import { type LocalNode, inContext } from '../../src/main/local/solana/methods/node.ts';
import { sendingMethods } from '../../src/main/local/solana/methods/sending.ts';
import { openChainStore } from '../../src/main/local/solana/store.ts';
import type { Submitted } from '../../src/main/local/solana/submitted.ts';
import { listenOnLoopback } from '../../src/main/platform/http/listen.ts';
import { keyFromSeed, newSeed } from '../../src/main/core/custody/key.ts';
import { oneAtATime } from '../../src/shared/one-at-a-time.ts';
import type { Chance } from './chance.ts';
import { createPublicLimits, TOO_MANY_REQUESTS } from './public-limits.ts';
import { scratchDirectory } from './scratch.ts';
import { onTestFinished } from './teardown.ts';

const BLOCK_MS = 400;
const CALL_MS = 20;
const FORK_BLOCKS = 4;
const STATUS_CACHE_BLOCKS = 300;
const DEPTHS = { processed: 0, confirmed: 2, finalized: FINALITY_BLOCKS };

/** What becomes of a transaction that a node has accepted. */
export interface Journey {
  /** It is first `processed` on a fork that is then abandoned. */
  forks?: boolean;
  /** After so many blocks, or in the last one that its blockhash allows. */
  lands: number | 'last' | 'never';
}

/** One URL. Each request goes to any of its nodes. */
export interface Provider {
  /** How many blocks each node is behind. */
  lags: number[];
  /** The share of requests that get 429, besides those over the public endpoints' limits. */
  limited: number;
  /** How many blocks of history each node keeps. */
  keeps: number[];
}

interface Travelling {
  transaction: Submitted;
  height: number;
}

/** Its time passes only with requests and with `clock.sleep`, so a busy machine expires nothing. */
export async function startCluster(chance: Chance) {
  const vm = await loadVm();
  const opened = openChainStore(scratchDirectory());
  onTestFinished(() => opened.close());
  // A node that is behind reads versions of an account that the leader has no more use for.
  const store = { ...opened, forgetVersions() {} };
  const [seed, beganMs] = [newSeed(), Date.now()];
  const identity = keyFromSeed(seed);
  store.originate(seed, { height: FIRST_HEIGHT, beganMs });
  let tip = FIRST_HEIGHT;
  let passedMs = 0;
  const blocks = { ...createBlocks(store, identity.address, () => beganMs + passedMs), height: () => tip };
  const processor = createProcessor(store, blocks, vm);

  const travelling = new Map<string, Travelling>();
  const forkedAt = new Map<string, number>();
  const accepted = new Set<string>();
  const serially = oneAtATime();

  const pass = (ms: number) =>
    serially(async () => {
      passedMs += ms;
      while (tip < FIRST_HEIGHT + Math.floor(passedMs / BLOCK_MS)) {
        tip++;
        for (const [id, { transaction, height }] of travelling) {
          if (height > tip) continue;
          travelling.delete(id);
          await processor.submit(transaction, null);
        }
      }
    });

  function lastValidHeight({ message }: Submitted): number {
    let height = tip + BLOCKHASH_LIFETIME_BLOCKS;
    while (height > tip && !blocks.isRecent(message.recentBlockhash, height)) height--;
    return height;
  }

  function travel(transaction: Submitted): void {
    const { id } = transaction;
    if (travelling.has(id) || store.transaction(id)) return;
    accepted.add(id);
    const { forks, lands } = cluster.journey();
    if (forks) forkedAt.set(id, tip + 1);
    if (lands === 'never') return;
    const height = lands === 'last' ? lastValidHeight(transaction) : tip + lands + (forks ? FORK_BLOCKS : 0);
    travelling.set(id, { transaction, height });
  }

  const accept: Processor['submit'] = async (transaction, preflightHeight) => {
    const preflight =
      preflightHeight === null ? null : processor.simulate(transaction, preflightHeight, true);
    if (preflight?.error) return preflight;
    travel(transaction);
    return null;
  };

  function nodeBehind(lag: number, keeps: number) {
    const height = (commitment: Commitment) => tip - lag - DEPTHS[commitment];
    const firstKept = () => Math.max(height('processed') - keeps, 0);
    function kept(id: string) {
      const landed = store.transaction(id);
      return landed && landed.height >= firstKept() && landed.height <= height('processed')
        ? landed
        : undefined;
    }
    const node: LocalNode = {
      identity,
      vm,
      blocks: { ...blocks, height },
      processor: { ...processor, submit: accept },
      store: {
        ...store,
        transaction: kept,
        mentions: (page) => store.mentions(page).filter((listed) => listed.height >= firstKept()),
      },
    };

    function statusOf(id: string, searchesHistory: boolean) {
      const forked = forkedAt.get(id) ?? Infinity;
      const isOnFork = height('processed') >= forked && height('processed') < forked + FORK_BLOCKS;
      const seen = kept(id) ?? (isOnFork ? { height: forked, error: 'null' } : undefined);
      if (!seen || (!searchesHistory && seen.height < height('finalized') - STATUS_CACHE_BLOCKS)) return null;
      const levels = kept(id) ? (['finalized', 'confirmed'] as const) : [];
      const confirmationStatus = levels.find((level) => seen.height <= height(level)) ?? 'processed';
      const err: unknown = JSON.parse(seen.error);
      return {
        slot: slotOf(seen.height),
        confirmations: confirmationStatus === 'finalized' ? null : height('processed') - seen.height,
        err,
        status: err === null ? { Ok: null } : { Err: err },
        confirmationStatus,
      };
    }

    return jsonRpcApp(
      methodIn({
        ...clusterMethods(node),
        ...accountMethods(node),
        ...sendingMethods(node),
        ...historyMethods(node),
        getFirstAvailableBlock: () => slotOf(firstKept()),
        minimumLedgerSlot: () => slotOf(firstKept()),
        getSignatureStatuses: ([ids, options]: any) =>
          inContext(
            height('processed'),
            ids.map((id: string) => statusOf(id, options?.searchTransactionHistory)),
          ),
      }),
    );
  }

  async function provide(terms: Partial<Provider> = {}) {
    const provider = { url: '', lags: [0], limited: 0, keeps: [Infinity], ...terms };
    const nodes = new Map<string, Hono>();
    const admits = createPublicLimits(cluster.clock.now);
    const app = new Hono().all('*', async (context) => {
      await pass(CALL_MS);
      const { method } = (await context.req.raw.clone().json()) as { method: string };
      if (!admits(method)) return context.text('Too many requests', TOO_MANY_REQUESTS);
      if (chance.random() < provider.limited) {
        const retryAfter = chance.random() < 0.1 ? '10' : '1';
        return context.text('Too many requests', 429, { 'retry-after': retryAfter });
      }
      const [lag, keeps] = [chance.pick(provider.lags), chance.pick(provider.keeps)];
      const node = nodes.get(`${lag} ${keeps}`) ?? nodeBehind(lag, keeps);
      nodes.set(`${lag} ${keeps}`, node);
      return node.fetch(context.req.raw);
    });
    const listener = await listenOnLoopback(app, { port: 0 });
    onTestFinished(() => listener.close());
    return Object.assign(provider, { url: listener.url });
  }

  /** What the chain really holds, whatever a node would say: each transfer of USDC that succeeded. */
  const transfers = () =>
    [...accepted].flatMap((id) => {
      const landed = store.transaction(id);
      if (landed?.error !== 'null') return [];
      const { preTokenBalances, postTokenBalances } = JSON.parse(landed.meta);
      const gains = postTokenBalances.map(({ owner, uiTokenAmount }: any) => {
        const before = preTokenBalances.find((balance: any) => balance.owner === owner);
        return { owner, gain: BigInt(uiTokenAmount.amount) - BigInt(before?.uiTokenAmount.amount ?? 0) };
      });
      const [from, to] = [gains.find(({ gain }: any) => gain < 0n), gains.find(({ gain }: any) => gain > 0n)];
      const isConfirmed = landed.height <= tip - DEPTHS.confirmed;
      return [
        { id, from: from.owner as string, to: to.owner as string, amount: String(to.gain), isConfirmed },
      ];
    });

  const cluster = {
    /** Asked for each transaction that is sent. */
    journey: (): Journey => ({ lands: 1 }),
    clock: { now: () => beganMs + passedMs, sleep: pass },
    passBlocks: (count: number) => pass(count * BLOCK_MS),
    fund: (address: string, funds: Funds) => store.atomically(() => addFunds(store, vm, address, funds)),
    provide,
    transfers,
  };
  return cluster;
}
