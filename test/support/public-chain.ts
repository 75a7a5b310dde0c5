// A loopback chain that stands in for a public one. A test that takes one of `CHAIN_NAMES` runs on each family.
import { faults, startFaultyRpc } from './faulty-rpc.ts';
import { fundedWallet, SOL, startTestChain, usdcBalance } from './local-chain.ts';
import { startScriptedSeller } from './scripted-seller.ts';
import { onTestFinished } from './teardown.ts';

export const CHAIN_NAMES = ['solana', 'base'] as const;
export type ChainName = (typeof CHAIN_NAMES)[number];

/** A blockhash's life, the margin beyond it, and the wait for finality. */
export const BLOCKS_TO_PROVE_EXPIRY = 150 + 33 + 32;
export const BLOCKS_TO_FINALITY = 32;

async function startSolana() {
  const chain = await startTestChain();
  const seller = await startScriptedSeller(chain);
  return {
    chain,
    seller,
    node: await startFaultyRpc(chain.url),
    startNode: () => startFaultyRpc(chain.url),
    /** `coin` is in whole SOL or ETH. */
    fund: async (owner: string, usdc: bigint, coin = 0n) => chain.fund(owner, { usdc, lamports: coin * SOL }),
    balanceOf: (owner: string) => usdcBalance(chain.connection, owner),
    newPayee: () => fundedWallet(chain, {}).publicKey.toBase58(),
    height: () => chain.connection.getSlot(),

    /** From the signing of the scripted seller's payment until the chain can show that it has expired. */
    msToExpire: BLOCKS_TO_PROVE_EXPIRY * 400,
    /** How closely that can be told: Base's blocks also follow the real clock. */
    slackMs: 400,
    /** Time passes on the chain alone. */
    pass: (ms: number) => chain.skipBlocks(Math.round(ms / 400)),
    finalize: () => chain.skipBlocks(BLOCKS_TO_FINALITY),
    /** Until every payment so far has long expired. */
    outlast: () => chain.skipBlocks(1_000),

    /** A node that has not got past this height, and one that keeps nothing from before the block that was then final. */
    lagging: (height: number) => faults.lagging(height),
    pruned: (height: number) => faults.pruned(height - BLOCKS_TO_FINALITY),
    otherNetwork: faults.changing({ getGenesisHash: () => '1'.repeat(32) }),

    /** The official facilitator, and a seller in each version of x402, who are paid at the scripted seller's address. */
    async startOfficial() {
      const { startOfficialFacilitator } = await import('./official-facilitator.ts');
      const facilitator = await startOfficialFacilitator(chain.url);
      chain.fund(facilitator.feePayer, { lamports: SOL });
      const terms = { facilitatorUrl: facilitator.url, feePayer: facilitator.feePayer, payTo: seller.payTo };
      const v1 = await (await import('./official-v1-seller.ts')).startV1Seller(terms);
      const v2 = await (await import('./official-seller.ts')).startOfficialSeller(terms);
      for (const server of [facilitator, v1, v2]) onTestFinished(() => server.close());
      return { ...terms, v1, v2 };
    },
  };
}

export type PublicChain = Awaited<ReturnType<typeof startSolana>>;

/** On Base, `chain` is that of `startTestBase`. viem loads only for the tests that need it. */
export const startPublicChain = async (on: ChainName): Promise<PublicChain> =>
  on === 'solana' ? startSolana() : ((await (await import('./base-sepolia.ts')).startBaseSepolia()) as any);
