import type { Auditor } from '../../core/audit/auditor.ts';
import type { Custody } from '../../core/custody/custody.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { operationNeeding } from '../../platform/operations/operation.ts';
import type { FeatureStorage } from '../../platform/storage/feature-storage.ts';
import type { Chains } from './chains.ts';
import type { OutflowWatch } from './outflow-watch.ts';
import type { BuyerTransfers } from './transfers.ts';

export interface WalletParts {
  ledger: Ledger;
  auditor: Auditor;
  custody: Custody;
  featureStorage: FeatureStorage;
  chains: Chains;
  outflows: OutflowWatch;
  transfers: BuyerTransfers;
}

export const operation = operationNeeding<WalletParts>();
