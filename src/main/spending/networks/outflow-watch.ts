// Compares each wallet's history on the chain with the ledger. An old copy of the ledger, or a stolen key,
// shows as money that left without a hold.
import type { Ledger } from '../../ledger/ledger.ts';
import { outflowCursorOf, recordOutflows } from '../../ledger/rules/outflows.ts';
import { fadingCache } from '../../plumbing/storage/fading-cache.ts';
import type { Chain } from './chains.ts';

const MOST_SCANS_PER_CHECK = 500;

/** About an hour. A quiet wallet's cursor is journalled no more often than this. */
const QUIET_SLOTS = 9_000;

const MOST_RECEIPTS = 200_000;
/** Many checks long. A receipt that was forgotten only costs a fetch. */
const RECEIPT_KEPT_MS = 5 * 60_000;

export type OutflowWatch = ReturnType<typeof createOutflowWatch>;

export function createOutflowWatch(ledger: Ledger) {
  const ownReceipts = fadingCache<true>(MOST_RECEIPTS, RECEIPT_KEPT_MS);
  const firstChecks = new WeakMap<Chain, Promise<void>>();

  async function check({ network, rpc, wallet, localId }: Chain): Promise<void> {
    const { scanOutflows } = await import('../../chain/outflows.ts');
    for (let scans = 0; scans < MOST_SCANS_PER_CHECK; scans++) {
      const from = await ledger.read((books) => outflowCursorOf(books, network, wallet));
      const cursor = startOf(from, localId);
      let skipped = false;
      const isOurs = (id: string) => ownReceipts.has(id) && (skipped = true);
      const {
        cursor: reached,
        caughtUp,
        ...found
      } = await scanOutflows(rpc, network, wallet, cursor, isOurs);

      const quiet = caughtUp && !skipped && found.outflows.length === 0 && !found.historyMissing;
      if (quiet && cursor && reached.slot - cursor.slot < QUIET_SLOTS) return;
      const to = `${reached.chainId} ${reached.slot}`;
      const outflows = found.outflows.map((one) => ({
        at: null,
        payTo: null,
        memo: null,
        isTransfer: false,
        ...one,
      }));
      const agents =
        outflows.length === 0
          ? []
          : await ledger.lists.agents({}, { after: 0, limit: Number.MAX_SAFE_INTEGER });
      const scan = { network, wallet, from, to, ...found, outflows };
      await ledger.commit((books) =>
        recordOutflows(
          books,
          scan,
          agents.map(({ name }) => name),
        ),
      );
      if (caughtUp) return;
    }
  }

  return {
    check,
    /** Nothing is paid from a wallet until this process has once compared its history with the ledger. */
    checkedOnce(chain: Chain): Promise<void> {
      let first = firstChecks.get(chain);
      if (!first) {
        firstChecks.set(chain, (first = check(chain)));
        first.catch(() => firstChecks.delete(chain));
      }
      return first;
    },
    /** A transaction that was found to be a hold's own need not be fetched again. */
    recognise: (receipt: string) => void ownReceipts.set(receipt, true),
  };
}

/** The play wallet's whole history is Governor's doing. A public one is watched from when it was added. */
function startOf(stored: string | null, localId: string | null): { chainId: string; slot: number } | null {
  const [chainId, slot] = stored?.split(' ') ?? [];
  if (localId !== null && chainId !== localId) return { chainId: localId, slot: 0 };
  return chainId === undefined ? null : { chainId, slot: Number(slot) };
}
