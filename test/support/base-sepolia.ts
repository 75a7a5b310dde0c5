// Base's side of `startPublicChain`.
import { randomBytes } from 'node:crypto';
import { x402UptoPermit2ProxyAddress } from '@x402/evm';
import { encodeFunctionData, parseAbi, parseSignature } from 'viem';
import { privateKeyToAccount } from 'viem/accounts';
import { createBuyer as exactBuyer } from '../../src/main/payments/evm/exact/buyer.ts';
import { evm } from '../../src/main/payments/evm/family.ts';
import { connectNode } from '../../src/main/payments/evm/node.ts';
import { createBuyer as uptoBuyer } from '../../src/main/payments/evm/upto/buyer.ts';
import { createX402Rail } from '../../src/main/payments/x402/rail.ts';
import { chainOn } from '../../src/shared/networks.ts';
import { type Fault, faults } from './faulty-rpc.ts';
import {
  BASE_SEPOLIA,
  BASE_USDC,
  baseWallet,
  ETH,
  fundedBaseWallet,
  newBaseAccount,
  startTestBase,
  type TestBase,
} from './local-base.ts';
import { BASE_FINALITY_BLOCKS, startPublicBase } from './public-base.ts';
import { serveScriptedSeller } from './scripted-seller.ts';
import { onTestFinished } from './teardown.ts';

export const FINALITY_MS = BASE_FINALITY_BLOCKS * 2000;
export const USDC_DOMAIN = { name: 'USDC', version: '2', chainId: 84532, verifyingContract: BASE_USDC };

const ABI = parseAbi([
  'function transferWithAuthorization(address, address, uint256, uint256, uint256, bytes32, uint8, bytes32, bytes32)',
  'function settle(((address token, uint256 amount) permitted, uint256 nonce, uint256 deadline), uint256, address, (address to, address facilitator, uint256 validAfter), bytes)',
]);

/** The call that settles a payment's payload. `taken` is for `upto`. */
export function settlingCall({ signature, authorization, permit2Authorization: permit }, taken?: bigint) {
  if (permit) {
    const args = [permit, taken ?? permit.permitted.amount, permit.from, permit.witness, signature] as const;
    return {
      to: x402UptoPermit2ProxyAddress,
      data: encodeFunctionData({ abi: ABI, functionName: 'settle', args }),
    };
  }
  const { from, to, value, validAfter, validBefore, nonce } = authorization;
  const { v, r, s } = parseSignature(signature);
  const args = [from, to, value, validAfter, validBefore, nonce, Number(v), r, s] as const;
  return {
    to: BASE_USDC,
    data: encodeFunctionData({ abi: ABI, functionName: 'transferWithAuthorization', args }),
  };
}

const STATE_CALLS = ['eth_call', 'eth_getLogs'];
const blockIn = ({ method, params }) => Number(method === 'eth_call' ? params[1] : params[0].toBlock);

export async function startBaseSepolia() {
  const chain = await startTestBase();
  const submitter = await fundedBaseWallet(chain, { wei: ETH });
  const landed = new Map<string, string>();
  let queue: Promise<unknown> = Promise.resolve();

  /** With a fixed gas limit, so that a call that reverts gets into a block. */
  function submit(call): Promise<string> {
    const fees = { gas: 500_000n, maxFeePerGas: 10n ** 10n, maxPriorityFeePerGas: 0n, chainId: 84532 };
    const sent = queue.then(async () => {
      const nonce = await chain.client.getTransactionCount(submitter.account);
      const serializedTransaction = await submitter.account.signTransaction({ ...call, ...fees, nonce });
      return chain.client.sendRawTransaction({ serializedTransaction });
    });
    queue = sent.catch(() => {});
    return sent;
  }

  const seller = await serveScriptedSeller({
    payTo: newBaseAccount().address,
    terms: { network: BASE_SEPOLIA, asset: BASE_USDC, extra: { name: 'USDC', version: '2' } },
    // As on Solana, settling a payment again gives the transaction that it landed in.
    async settle(payload, taken) {
      const id = await submit(settlingCall(payload, taken));
      const key = (payload.authorization ?? payload.permit2Authorization).nonce;
      if ((await chain.client.getTransactionReceipt({ hash: id as never })).status === 'success')
        landed.set(key, id);
      return landed.get(key) ?? id;
    },
  });

  const refusing =
    (isRefused: (block: number) => boolean, message: string): Fault =>
    (call, forward) =>
      STATE_CALLS.includes(call.method) && isRefused(blockIn(call))
        ? { error: { code: -32000, message } }
        : forward();

  return {
    chain,
    seller,
    submit,
    submitter: submitter.account.address,
    node: await startPublicBase(chain.url),
    startNode: () => startPublicBase(chain.url),
    fund: (owner: string, usdc: bigint, coin = 0n) => chain.fund(owner, { usdc, wei: coin * ETH }),
    balanceOf: chain.usdcOf,
    newPayee: () => newBaseAccount().address,
    height: async () => Number(await chain.client.getBlockNumber()),

    msToExpire: 60_000 + FINALITY_MS,
    slackMs: 150_000,
    pass: chain.advance,
    finalize: () => chain.advance(FINALITY_MS + 2000),
    outlast: () => chain.advance(3 * FINALITY_MS),

    lagging: (height: number) => refusing((block) => block > height, 'header not found'),
    // Only the newest state is left.
    pruned: () => refusing(Number.isFinite, 'missing trie node'),
    otherNetwork: faults.changing({ eth_chainId: () => '0x1' }),

    async startOfficial() {
      const { startOfficialBaseFacilitator, startOfficialBaseSeller } = await import('./official-base.ts');
      const facilitator = await startOfficialBaseFacilitator(chain);
      const terms = { facilitatorUrl: facilitator.url, payTo: seller.payTo };
      const v1 = await (await import('./official-v1-seller.ts')).startV1Seller(terms);
      const v2 = await startOfficialBaseSeller(terms);
      for (const server of [facilitator, v1, v2]) onTestFinished(() => server.close());
      return { ...terms, v1, v2 };
    },
  };
}

/** A funded wallet, and the real rail with both schemes. `wallet` signs with the same key, as a thief could. */
export async function baseBuyer(chain: TestBase, nodeUrl: string, clock, usdc: bigint) {
  const seed = randomBytes(32);
  const key = evm.keyFromSeed(seed);
  await chain.fund(key.address, { usdc });
  function newRail({ network = 'local' } = {}) {
    const node = connectNode(chainOn(network as never, 'base'), nodeUrl, clock);
    const buyers = { exact: exactBuyer(node, key.address), upto: uptoBuyer(node, key.address) };
    const method = { chain: node.chain, family: evm, payer: key.address };
    return createX402Rail(evm.schemes.map((scheme) => ({ ...method, scheme, buyer: buyers[scheme.name] })));
  }
  return { key, newRail, wallet: baseWallet(chain.url, privateKeyToAccount(`0x${seed.toString('hex')}`)) };
}
