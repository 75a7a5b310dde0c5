import { RpcError } from '../rpc/rpc-call.ts';
import type { ListedSignature, Rpc } from './rpc.ts';

const PAGE_ENTRIES = 1_000;

/** Part of an address's finalized history, newest first. */
export interface HistoryPage {
  entries: ListedSignature[];
  /** Null when the node lists nothing older, which is also how a pruned history ends. */
  next: PageLink | null;
}

/** The last two entries of a page. The next page is asked to start between them. */
interface PageLink {
  before: string;
  overlap: string;
}

/**
 * A node gives an empty page for a `before` that it does not know, which looks like the end of history. So pages
 * overlap by one entry, and one that does not join the last is an error.
 */
export async function readHistoryPage(
  rpc: Rpc,
  address: string,
  finalizedSlot: number,
  link: PageLink | null = null,
): Promise<HistoryPage> {
  const listed = await rpc.getSignaturesForAddress(address, {
    commitment: 'finalized',
    minContextSlot: finalizedSlot,
    limit: PAGE_ENTRIES,
    before: link?.before,
  });
  if (link && listed[0]?.signature !== link.overlap) throw new RpcError('has a gap in its history');

  // A short page need not be the last, since some providers cap pages lower than asked.
  const [before, overlap] = listed.slice(-2);
  return {
    entries: link ? listed.slice(1) : listed,
    next: before && overlap ? { before: before.signature, overlap: overlap.signature } : null,
  };
}
