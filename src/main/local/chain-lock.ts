import { join } from 'node:path';
import { GovernorError } from '../../shared/errors.ts';
import { tryProcessLock } from '../platform/storage/process-lock.ts';

/** Only one process may run a chain. */
export function lockChain(directory: string, fileName: string): Disposable {
  const lock = tryProcessLock(join(directory, fileName));
  if (lock) return lock;
  throw new GovernorError(
    'LOCAL_CHAIN_BUSY',
    `Another process is running the local chain in ${directory}. Stop it, or choose another --data-dir.`,
  );
}
