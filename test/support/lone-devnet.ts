// Runs a stand-in for Solana's Devnet and a seller, in a process of their own. It funds the address that it is given.
import { startPublicChain } from './public-chain.ts';

const { node, seller, fund, finalize } = await startPublicChain('solana');
await fund(process.argv[2], 1_000_000n, 1n);
finalize();
console.log(JSON.stringify({ node: node.url, seller: seller.url }));
