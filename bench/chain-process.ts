// The local chain of a data directory, in a process of its own so that its CPU is not counted as the buyer's.
// It funds each address that it is sent.
import { join } from 'node:path';
import '../src/main/payments/solana/quiet-bigint.ts';
import { tryProcessLock } from '../src/main/platform/storage/process-lock.ts';
import { publish } from '../src/main/features/local-network/endpoints.ts';

const { startLocalChain } = await import('../src/main/local/solana/local-chain.ts');
const directory = join(process.argv[2] ?? '', 'local-network');
const lock = tryProcessLock(join(directory, 'owner.lock'));
const { url, chainId, ...chain } = await startLocalChain({ directory, port: { port: 0 } });
// The benchmark brings its own seller and facilitator.
publish(directory, {
  chains: { solana: { chainId, chainUrl: url, vendorAddress: '', feePayer: '' } },
  facilitatorUrl: url,
  vendorUrl: url,
});

process.on('message', (address: string) => {
  chain.fund(address, { usdc: 1_000_000_000n, lamports: 10_000_000_000n });
  process.send?.('funded');
});
process.on('disconnect', () => {
  lock?.release();
  process.exit();
});
process.send?.(url);
