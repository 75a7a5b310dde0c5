import { hasCode, messageOf } from '../../shared/errors.ts';
import { ledgerPath } from '../core/ledger/sqlite/sqlite-store.ts';

/** True if the ledger's own file is what keeps the core from opening. */
export const isDamageTo = (dataDir: string, error: unknown) =>
  (hasCode(error, 'STORAGE_CORRUPT') || hasCode(error, 'STORAGE_FOREIGN')) &&
  messageOf(error).includes(ledgerPath(dataDir));
