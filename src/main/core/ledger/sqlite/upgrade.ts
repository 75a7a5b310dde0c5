import { setTimeout as sleep } from 'node:timers/promises';
import { GovernorError } from '../../../../shared/errors.ts';
import { needsUpgrade, type OnUpgrade, upgradeDatabase } from '../../../platform/storage/database.ts';
import { LEDGER_FORMAT } from './format.ts';
import { isLedgerInUse } from './sqlite-store.ts';

const WAIT_MS = 5_000;

/** Brings an older ledger to today's format, unless another process has it open. */
export async function upgradeLedger(path: string, onUpgrade?: OnUpgrade): Promise<void> {
  const deadline = Date.now() + WAIT_MS;
  while (needsUpgrade(path, LEDGER_FORMAT)) {
    if (!isLedgerInUse(path)) return upgradeDatabase(path, LEDGER_FORMAT, onUpgrade);
    if (Date.now() > deadline) {
      throw new GovernorError(
        'LEDGER_BUSY',
        `The ledger at ${path} needs an upgrade, and another Governor has it open. Stop that one if it is older, or wait until it has finished the upgrade.`,
      );
    }
    // At random, so that two which start together do not keep seeing each other.
    await sleep(Math.random() * 200);
  }
}
