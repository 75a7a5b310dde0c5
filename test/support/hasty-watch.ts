import { connectNode } from '../../src/main/payments/solana/node.ts';
import { chainOn } from '../../src/shared/networks.ts';
import { createLedger } from '../../src/main/core/ledger/ledger.ts';
import { PROJECTIONS } from '../../src/main/features/projections/projections.ts';
import { ledgerPath, openSqliteStore } from '../../src/main/core/ledger/sqlite/sqlite-store.ts';
import { createOutflowWatch } from '../../src/main/features/wallets/outflow-watch.ts';
import { skipWait } from './public-limits.ts';
import { onTestFinished } from './teardown.ts';

const BLOCK_MS = 400;

interface Watched {
  /** Solana, unless this names another chain and gives its family's way to connect. */
  on?: { chain: string; connectNode: (...args: Parameters<typeof connectNode>) => any };
  dataDir: string;
  wallet: string;
  nodeUrl: string;
  chain: { skipBlocks(count: number): void };
}

/** A newly started process's watch on a Devnet wallet, on a clock that skips each wait and moves the chain on with it. */
export function startHastyWatch({
  on = { chain: 'solana', connectNode },
  dataDir,
  wallet,
  nodeUrl,
  chain,
}: Watched) {
  let passedMs = 0;
  const blocks = () => Math.floor(passedMs / BLOCK_MS);
  const clock = {
    now: () => passedMs,
    sleep(ms: number) {
      const before = blocks();
      passedMs += ms;
      chain.skipBlocks(blocks() - before);
      return skipWait(ms);
    },
  };
  const ledger = createLedger(
    openSqliteStore(ledgerPath(dataDir), Date.now, { create: false, projections: PROJECTIONS }),
  );
  onTestFinished(() => ledger.close());
  const watch = createOutflowWatch(ledger, () => {}, clock);
  const node = on.connectNode(chainOn('devnet', on.chain), nodeUrl, clock);
  const devnet = {
    network: 'devnet',
    chain: on.chain,
    node,
    wallet,
  } as const;
  const freezes = async () => (await ledger.freezeReasons()).map(({ reason }) => reason);

  return {
    clock,
    ledger,
    freezes,
    problems: watch.problems,
    /** The check that a purchase waits for. */
    beforePaying: () => watch.guard(devnet, async () => {}),

    /** Runs as the app's upkeep does, for so long or until spending is frozen. Gives the time that it ran. */
    async runFor(ms: number, between = async () => {}): Promise<number> {
      const start = passedMs;
      while (passedMs - start < ms) {
        const pauseMs = await watch.tend(devnet);
        if ((await freezes()).length > 0) break;
        await clock.sleep(pauseMs);
        await between();
      }
      return passedMs - start;
    },
  };
}
