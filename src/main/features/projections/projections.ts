import type { Projection } from '../../core/ledger/projection.ts';

/** Every feature that follows the journal. Each store is opened with this list. */
export const PROJECTIONS: readonly Projection[] = [];
