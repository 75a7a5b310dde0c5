import { LRUCache } from 'lru-cache';
import type { Network } from '../../../../shared/networks.ts';
import { toJson } from '../../../core/ledger/journal.ts';
import type { SpillStore } from './spill-store.ts';

/** A session's money, as the journal leaves it. */
export interface Account {
  id: string;
  agentId: string;
  network: Network;
  isOpen: boolean;
  cap: bigint;
  settled: bigint;
  held: bigint;
}

const MOST_IN_MEMORY = 256;

/**
 * Any session may be resumed, so old accounts move to disk and none is dropped. Do not keep an account across another
 * `get`, which may evict it.
 */
export function createAccounts(spillStore: SpillStore) {
  const recent = new LRUCache<string, Account>({
    max: MOST_IN_MEMORY,
    dispose: (account, id) => spillStore.put(`session/${id}`, toJson(account)),
  });
  const add = (account: Account) => void recent.set(account.id, account);

  function fetch(id: string): Account | undefined {
    const json = spillStore.get(`session/${id}`);
    if (json === undefined) return undefined;
    // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- written above, with its amounts as text
    const { cap, settled, held, ...rest } = JSON.parse(json) as Account;
    return { ...rest, cap: BigInt(cap), settled: BigInt(settled), held: BigInt(held) };
  }

  return {
    add,
    /** Reads without evicting another account. Changes to the result may be lost. */
    peek: (id: string) => recent.peek(id) ?? fetch(id),
    get(id: string): Account | undefined {
      let account = recent.get(id);
      if (!account && (account = fetch(id))) add(account);
      return account;
    },
  };
}
