// Solana's JSON-RPC, for the methods that a buyer uses.
import { base58 } from '@scure/base';
import { ACCOUNT_SIZE, TOKEN_PROGRAM_ID } from '@solana/spl-token';
import { createNode, type Node, Refusal } from '../node.ts';
import type { World } from '../world.ts';
import {
  addressOf,
  BLOCKHASH_LIFE_BLOCKS,
  type Executed,
  FINALITY_BLOCKS,
  type Party,
  PAYEES,
  type SolanaChain,
  USDC_MINT,
} from './chain.ts';

const GENESIS_HASH = 'EtWTRABZaYq6iMfeYKouRu166VU2xqa1wcaWoxPkrZBG';
export const IDENTITIES = { own: addressOf('this chain'), other: addressOf('another chain') };
const TOKEN_PROGRAM = TOKEN_PROGRAM_ID.toBase58();
const MINT_BYTES = base58.decode(USDC_MINT);
const MOST_PER_PAGE = 1_000;
const MOST_ACCOUNTS = 100;
const MOST_STATUSES = 256;
const STATUS_CACHE_BLOCKS = 300;

/** How what the node shows differs from the chain. */
const HEALTHY = {
  blocksBehind: 0,
  historyBlocksBehind: 0,
  unindexedBlocks: 0,
  firstKeptSlot: 0,
  withholds: false,
  isElsewhere: false,
};

export function createSolanaNode(world: World, chain: SolanaChain, wallet: Party): Node {
  const { between } = world;
  // Some providers give shorter pages than asked.
  const pageLimit = world.pick([3, 10, MOST_PER_PAGE]);
  const ailments = {
    'Solana node: lags': () => ({ blocksBehind: between(1, 400) }),
    'Solana node: serves history from a lagging peer': () => ({ historyBlocksBehind: between(1, 600) }),
    'Solana node: indexes late': () => ({ unindexedBlocks: between(1, 30) }),
    'Solana node: has pruned its history': () => ({
      firstKeptSlot: chain.slotOf(chain.height() - FINALITY_BLOCKS - between(0, 100)),
    }),
    'Solana node: withholds transactions': () => ({ withholds: true }),
    'Solana node: is on another chain': () => ({ isElsewhere: true, blocksBehind: -5_000 }),
  };

  function methodsFor(state: typeof HEALTHY, demand: (holds: boolean, what: string) => void) {
    function heightFor({ commitment = 'finalized', minContextSlot = 0 }, furtherBehind = 0): number {
      demand(commitment === 'confirmed' || commitment === 'finalized', `commitment ${commitment}`);
      const height =
        chain.height() -
        state.blocksBehind -
        furtherBehind -
        (commitment === 'finalized' ? FINALITY_BLOCKS : 0);
      if (chain.slotOf(height) < minContextSlot)
        throw new Refusal(-32016, 'Minimum context slot has not been reached');
      return height;
    }

    function historyFor(view: object): Executed[] {
      const newest = heightFor(view, state.historyBlocksBehind) - state.unindexedBlocks;
      if (state.isElsewhere) return [];
      return chain.history.filter(({ height, slot }) => height <= newest && slot >= state.firstKeptSlot);
    }

    const errorOf = ({ failed }: Executed) => (failed ? { InstructionError: [2, { Custom: 1 }] } : null);

    return {
      // Every local chain has Devnet's hash.
      getGenesisHash: () =>
        state.isElsewhere && world.network !== 'local' ? IDENTITIES.other : GENESIS_HASH,
      getIdentity: () => ({ identity: state.isElsewhere ? IDENTITIES.other : IDENTITIES.own }),
      getFirstAvailableBlock: () => state.firstKeptSlot,

      getEpochInfo(view) {
        const blockHeight = heightFor(view);
        return { absoluteSlot: chain.slotOf(blockHeight), blockHeight };
      },

      getLatestBlockhash(view) {
        const height = heightFor(view);
        const blockhash = state.isElsewhere ? IDENTITIES.other : chain.blockhashAt(height);
        return {
          context: { slot: chain.slotOf(height) },
          value: { blockhash, lastValidBlockHeight: height + BLOCKHASH_LIFE_BLOCKS },
        };
      },

      getMultipleAccounts(addresses: string[], view) {
        demand(view.encoding === 'base64', 'a token account is too long for base58');
        demand(addresses.length <= MOST_ACCOUNTS, `${addresses.length} accounts`);
        const value = addresses.map((address) => {
          const party = [wallet, ...Object.values(PAYEES)].find(
            ({ tokenAccount }) => tokenAccount === address,
          );
          if (!party || state.isElsewhere) return null;
          const data = tokenAccountData(party, party === wallet ? chain.balanceAt(heightFor(view)) : 0);
          return { lamports: 2_039_280, owner: TOKEN_PROGRAM, data, executable: false };
        });
        return { context: { slot: chain.slotOf(heightFor(view)) }, value };
      },

      getSignatureStatuses(ids: string[], { searchTransactionHistory = false }) {
        demand(ids.length <= MOST_STATUSES && ids.every((id) => base58.decode(id).length === 64), 'bad ids');
        const view = { commitment: 'confirmed' };
        const [tip, history] = [heightFor(view), historyFor(view)];
        const value = ids.map((id) => {
          const found = history.find((one) => one.id === id);
          if (!found || (!searchTransactionHistory && found.height < tip - STATUS_CACHE_BLOCKS)) return null;
          const confirmationStatus = found.height <= tip - FINALITY_BLOCKS ? 'finalized' : 'confirmed';
          return { slot: found.slot, err: errorOf(found), confirmationStatus };
        });
        return { context: { slot: chain.slotOf(tip) }, value };
      },

      getSignaturesForAddress(address: string, { limit = MOST_PER_PAGE, before, until, ...view }) {
        demand(
          [wallet.address, wallet.tokenAccount].includes(address) && until === undefined,
          'a history that is not simulated',
        );
        demand(limit >= 1 && limit <= MOST_PER_PAGE, `limit ${limit}`);
        const listed = historyFor(view).reverse();
        const start = listed.findIndex(({ id }) => id === before) + 1;
        // As on a real node, a `before` that it does not know looks like the end of history.
        if (before !== undefined && start === 0) return [];
        return listed.slice(start, start + Math.min(limit, pageLimit)).map((one) => ({
          signature: one.id,
          slot: one.slot,
          blockTime: one.blockTime,
          err: errorOf(one),
          memo: `[${Buffer.byteLength(one.memo)}] ${one.memo}`,
        }));
      },

      getTransaction(id: string, view) {
        demand(
          view.encoding === 'base64' && view.maxSupportedTransactionVersion >= 0,
          'no version 0 in base64',
        );
        const found = historyFor(view).find((one) => one.id === id);
        if (!found || state.withholds) return null;
        return {
          slot: found.slot,
          transaction: [found.wire.toString('base64'), 'base64'],
          blockTime: found.blockTime,
          meta: {
            err: errorOf(found),
            preTokenBalances: balancesIn(found, 'before'),
            postTokenBalances: balancesIn(found, 'after'),
          },
        };
      },
    };
  }

  return createNode(world, { healthy: HEALTHY, ailments, methodsFor });
}

function balancesIn({ holdings }: Executed, when: 'before' | 'after') {
  return holdings.flatMap(({ index, owner, [when]: amount }) =>
    amount === null
      ? []
      : { accountIndex: index, mint: USDC_MINT, owner, uiTokenAmount: { amount: `${amount}` } },
  );
}

/** The SPL layout: mint, owner and amount, and at byte 108 the state, where 1 is initialised. */
function tokenAccountData({ address }: Party, amount: number) {
  const data = Buffer.alloc(ACCOUNT_SIZE);
  data.set(MINT_BYTES);
  data.set(base58.decode(address), 32);
  data.writeBigUInt64LE(BigInt(amount), 64);
  data[108] = 1;
  return [data.toString('base64'), 'base64'];
}
