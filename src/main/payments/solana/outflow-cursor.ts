// How far a wallet has been compared with the ledger, and the text in which the ledger keeps that.
import type { ListedSignature } from './rpc.ts';

/** Every transaction up to `slot` has been examined, and in the next slot those whose ids sort up to `id`. */
export interface Position {
  slot: number;
  id: string;
}

/** A finalized balance, up to which nothing was missing. */
export interface Baseline {
  slot: number;
  balance: bigint;
}

export interface Cursor extends Position {
  chainId: string;
  baseline: Baseline | null;
}

/** Nodes differ on the order within a slot, so the ids give it. */
export const positionOf = ({ slot, signature }: ListedSignature): Position => ({
  slot: slot - 1,
  id: signature,
});

export function comparePositions(a: Position, b: Position): number {
  return a.slot - b.slot || Number(a.id > b.id) - Number(a.id < b.id);
}

/** The play wallet's whole history is Governor's doing. A public one is watched from when it was added. */
export function readCursor(text: string | null, localId?: string): Cursor | null {
  const [chainId, slot, id = '', baselineSlot, balance] = text?.split(' ') ?? [];
  if (localId !== undefined && chainId !== localId)
    return { chainId: localId, slot: 0, id: '', baseline: null };
  if (chainId === undefined) return null;
  const baseline = balance ? { slot: Number(baselineSlot), balance: BigInt(balance) } : null;
  return { chainId, slot: Number(slot), id, baseline };
}

/** The ledger records nothing under an unchanged cursor, so one that comes with outflows names the last of them. */
export function writeCursor({ chainId, slot, id, baseline }: Cursor, lastOutflowId = ''): string {
  return [chainId, slot, id, baseline?.slot, baseline?.balance, lastOutflowId].join(' ').trimEnd();
}

/** The further of two, in each respect. */
export function furthest(a: Cursor, b: Cursor): Cursor {
  const baseline = (b.baseline?.slot ?? -1) >= (a.baseline?.slot ?? -1) ? b.baseline : a.baseline;
  return { ...(comparePositions(a, b) > 0 ? a : b), baseline };
}
