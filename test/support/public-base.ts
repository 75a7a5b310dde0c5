// A stand-in for a public Base node, as strict as the strictest that is in common use.
import { type Fault, startFaultyRpc } from './faulty-rpc.ts';
import { createPublicLimits } from './public-limits.ts';

/** About 20 minutes. */
export const BASE_FINALITY_BLOCKS = 600;
const SAFE_BLOCKS = 60;

/** Where each method names its block. */
const BLOCK_PARAM = {
  eth_call: 1,
  eth_getBalance: 1,
  eth_getCode: 1,
  eth_getTransactionCount: 1,
  eth_getStorageAt: 2,
  eth_getBlockByNumber: 0,
};

const hex = (height: number) => `0x${height.toString(16)}`;
const refusal = (code: number, message: string) => ({ error: { code, message } });

/**
 * Put it in front of `startTestBase`, which makes the reorgs. It takes `fault` and `isLimited` as `startFaultyRpc`
 * does, and each of `settings` may be changed at any time.
 */
export async function startPublicBase(target: string) {
  const settings = {
    finalityBlocks: BASE_FINALITY_BLOCKS,
    /** How far this node's head is behind the chain's. */
    lagBlocks: 0,
    /** As on Alchemy's free tier. */
    logRange: 10,
    /** How many blocks of state it keeps. */
    stateBlocks: Infinity,
  };

  const asPublicNode: Fault = async ({ method, params }, forward) => {
    const tip = Number((await forward({ method: 'eth_blockNumber', params: [] })).result);
    const head = tip - settings.lagBlocks;
    const tags = {
      earliest: 0,
      finalized: head - settings.finalityBlocks,
      safe: head - Math.min(SAFE_BLOCKS, settings.finalityBlocks),
      latest: head,
      pending: head,
    };
    const heightOf = (named: any = 'latest'): number =>
      named.blockHash
        ? Number.parseInt(named.blockHash.slice(-12), 16)
        : (tags[named] ?? Number(named.blockNumber ?? named));

    if (method === 'eth_blockNumber') return { result: hex(head) };
    if (method === 'eth_getLogs' && !params[0].blockHash) {
      const [from, to] = [heightOf(params[0].fromBlock), heightOf(params[0].toBlock)];
      if (to - from >= settings.logRange) {
        const most = `you can make eth_getLogs requests with up to a ${settings.logRange} block range`;
        return refusal(-32600, `Under the Free tier plan, ${most}.`);
      }
      // A range past the head is cut short in silence, as many nodes do.
      if (from > head) return { result: [] };
      return forward({
        method,
        params: [{ ...params[0], fromBlock: hex(from), toBlock: hex(Math.min(to, head)) }],
      });
    }
    if (method in BLOCK_PARAM) {
      const named = params[BLOCK_PARAM[method]] ?? 'latest';
      const height = heightOf(named);
      const isState = method !== 'eth_getBlockByNumber';
      if (height > head) return isState ? refusal(-32000, 'header not found') : { result: null };
      if (isState && head - height > settings.stateBlocks) return refusal(-32000, 'missing trie node');
      if (!(named in tags) || tags[named] === tip) return forward();
      return forward({ method, params: Object.assign([...params], { [BLOCK_PARAM[method]]: hex(height) }) });
    }
    const answer = await forward();
    return Number(answer.result?.blockNumber ?? answer.result?.number) > head ? { result: null } : answer;
  };

  const admits = createPublicLimits(undefined, { windowMs: 1000, inAll: 25, ofMethod: () => 25 });
  return Object.assign(await startFaultyRpc(target, { node: asPublicNode, admits }), { settings });
}
