// Base's JSON-RPC, for the methods that a buyer uses, with the errors of geth and of the large providers.
import { createNode, type Node, Refusal } from '../node.ts';
import type { World } from '../world.ts';
import type { BaseChain, Executed } from './chain.ts';
import { identityOf } from './contracts.ts';
import { addressOf, CHAIN_ID, hashOf, hex, PERMIT2, selectorOf, USDC, words } from './messages.ts';

export const BASE_ID = hashOf('the first block of this chain');
const OTHER_ID = hashOf('the first block of another chain');
const SENDER = addressOf('any sender');
const GAS_PRICE = 1_000_000;
const LIMITS = { windowMs: 1000, inAll: 25, ofMethod: () => 25 };
const VIEWS = new Map(
  [
    'balanceOf(address)',
    'isBlacklisted(address)',
    'allowance(address,address)',
    'nonces(address)',
    'authorizationState(address,bytes32)',
    'nonceBitmap(address,uint256)',
  ].map((signature) => [selectorOf(signature), signature.split('(')[0]!]),
);

/** How what the node shows differs from the chain. */
const HEALTHY = {
  blocksBehind: 0,
  /** For the calls that reach another node behind the same URL. */
  peerBlocksBehind: 0,
  keptStates: Infinity,
  withholds: false,
  isElsewhere: false,
};

export function createBaseNode(world: World, chain: BaseChain): Node {
  const { between } = world;
  const logRange = world.pick([10, 10, 500, 10_000]);
  const hasCoin = world.random() < 0.6;
  const ailments = {
    'Base node: lags': () => ({ blocksBehind: between(1, 80) }),
    'Base node: has a lagging peer': () => ({ peerBlocksBehind: between(1, chain.finalityBlocks) }),
    'Base node: has pruned old states': () => ({ keptStates: world.pick([4, 16, 128]) }),
    'Base node: withholds transactions': () => ({ withholds: true }),
    'Base node: is on another chain': () => ({ isElsewhere: true, blocksBehind: -5_000 }),
  };

  function methodsFor(state: typeof HEALTHY, demand: (holds: boolean, what: string) => void) {
    const { isElsewhere } = state;
    const headNow = () =>
      chain.height() -
      state.blocksBehind -
      (state.peerBlocksBehind && world.pick([0, state.peerBlocksBehind]));

    function heightOf(tag: string, head: number): number {
      if (tag === 'latest' || tag === 'pending') return head;
      if (tag === 'finalized') return Math.min(chain.finalAt(head), isElsewhere ? Infinity : chain.final());
      demand(/^0x(0|[1-9a-f][0-9a-f]*)$/.test(tag), `block ${tag}`);
      return Number(tag);
    }

    function stateAt(tag: string): number {
      const head = headNow();
      const block = heightOf(tag, head);
      if (block > head) throw new Refusal(-32000, 'header not found');
      if (head - block > state.keptStates) throw new Refusal(-32000, 'missing trie node');
      return isElsewhere ? 0 : block;
    }

    function transactionNamed(id: string): Executed | undefined {
      demand(/^0x[0-9a-f]{64}$/.test(id), `transaction ${id}`);
      const found = chain.history.find((one) => one.id === id);
      return found && found.block <= headNow() && !state.withholds && !isElsewhere ? found : undefined;
    }

    function logsOf(transaction: Executed) {
      const { block, id, effect } = transaction;
      const earlier = chain.history.slice(0, chain.history.indexOf(transaction));
      const first = earlier.flatMap((one) => (one.block === block && one.effect?.logs) || []).length;
      return (effect?.logs ?? []).map((log, index) => ({
        ...log,
        address: log.address.toLowerCase(),
        blockNumber: hex(block),
        logIndex: hex(first + index),
        transactionHash: id,
      }));
    }

    function bitmapAt(word: bigint, block: number): bigint {
      const prefix = identityOf(PERMIT2, word << 8n).slice(0, -2);
      const used = chain.history.flatMap((one) => (one.block <= block && one.effect?.uses) || []);
      return used
        .filter((identity) => identity.startsWith(prefix))
        .reduce((bits, identity) => bits | (1n << BigInt(`0x${identity.slice(-2)}`)), 0n);
    }

    return {
      // Every local chain has Base Sepolia's id.
      eth_chainId: () => hex(isElsewhere && world.network !== 'local' ? 1 : CHAIN_ID),

      eth_getBlockByNumber(tag: string) {
        const head = headNow();
        const block = heightOf(tag, head);
        const hash = block > 0 ? `0x${words(block)}` : isElsewhere ? OTHER_ID : BASE_ID;
        const fields = { hash, timestamp: hex(chain.timeOf(block)), baseFeePerGas: hex(GAS_PRICE) };
        return block > head ? null : { number: hex(block), ...fields };
      },

      eth_call({ to, data }, tag: string) {
        const view = VIEWS.get(data.slice(0, 10)) ?? '';
        demand(to === (view === 'nonceBitmap' ? PERMIT2 : USDC) && view !== '', `a call of ${data} at ${to}`);
        demand(view === 'isBlacklisted' || data.slice(10, 74) === words(chain.payer), 'another wallet');
        const block = stateAt(tag);
        if (isElsewhere && to === USDC && world.network !== 'local') return '0x';
        const { balance, allowance, approvals } = chain.walletAt(block);
        const second = BigInt(`0x0${data.slice(74)}`);
        const views = {
          balanceOf: () => balance,
          isBlacklisted: () => 0,
          allowance: () => allowance,
          nonces: () => approvals,
          authorizationState: () => Number(chain.usedIn(identityOf(USDC, second)) <= block),
          nonceBitmap: () => bitmapAt(second, block),
        };
        return `0x${words(views[view]())}`;
      },

      eth_getLogs({ address, topics, fromBlock, toBlock }) {
        const head = headNow();
        const [from, to] = [heightOf(fromBlock, head), heightOf(toBlock, head)];
        demand(from <= to, `logs from ${from} to ${to}`);
        if (to - from >= logRange) {
          world.count('Base node: refuses a range of logs');
          throw new Refusal(
            -32600,
            `You can make eth_getLogs requests with up to a ${logRange} block range.`,
          );
        }
        // A range past the head is cut short in silence.
        return chain.history
          .filter(({ block }) => block >= from && block <= Math.min(to, head) && !isElsewhere)
          .flatMap(logsOf)
          .filter((log) => log.address === address.toLowerCase())
          .filter((log) => topics.every((any, at) => any === null || [any].flat().includes(log.topics[at])));
      },

      eth_getTransactionReceipt(id: string) {
        const found = transactionNamed(id);
        if (!found) return null;
        return { status: hex(found.effect ? 1 : 0), blockNumber: hex(found.block), logs: logsOf(found) };
      },
      eth_getTransactionByHash(id: string) {
        const found = transactionNamed(id);
        return found
          ? { hash: id, from: SENDER, to: found.to.toLowerCase(), input: found.input ?? '0x' }
          : null;
      },

      eth_getBalance: () => hex(hasCoin && !isElsewhere ? 10n ** 16n : 0),
      eth_gasPrice: () => hex(GAS_PRICE),
      eth_estimateGas: () => hex(55_000),
      eth_getTransactionCount(_owner: string, tag: string) {
        const block = stateAt(tag);
        return hex(chain.walletAt(tag === 'pending' && block === chain.height() ? Infinity : block).sent);
      },
      eth_sendRawTransaction(raw: string) {
        if (isElsewhere) throw new Refusal(-32000, 'invalid sender');
        const id = chain.sendRaw(raw.slice(2));
        if (id === null) throw new Refusal(-32000, 'nonce too low');
        return id;
      },
    };
  }

  return createNode(world, {
    healthy: HEALTHY,
    ailments,
    methodsFor,
    lasting: 'Base node: is on another chain',
    limits: LIMITS,
  });
}
