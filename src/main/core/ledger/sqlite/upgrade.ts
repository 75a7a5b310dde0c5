import { setTimeout as sleep } from 'node:timers/promises';
import { GovernorError } from '../../../../shared/errors.ts';
import { needsUpgrade, type OnUpgrade, upgradeDatabase } from '../../../platform/storage/database.ts';
import type { Projection } from '../projection.ts';
import { ledgerFormat } from './format.ts';
import { isLedgerInUse } from './sqlite-store.ts';

const WAIT_MS = 5_000;

/** Brings an older ledger to today's format, unless another process has it open. */
export async function upgradeLedger(
  path: string,
  projections: readonly Projection[],
  onUpgrade?: OnUpgrade,
): Promise<void> {
  const format = ledgerFormat(projections);
  const deadline = Date.now() + WAIT_MS;
  while (needsUpgrade(path, format)) {
    if (!isLedgerInUse(path)) return upgradeDatabase(path, format, onUpgrade);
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
