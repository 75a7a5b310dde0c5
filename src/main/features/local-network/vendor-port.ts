// An approval pins a seller's URL, so the vendor comes back on the port that it last had.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { boundedInteger } from '../../../shared/fields.ts';
import { writePrivateFile } from '../../platform/storage/private-file.ts';

const pathIn = (directory: string) => join(directory, 'vendor-port');

export function lastVendorPort(directory: string): number | null {
  try {
    return boundedInteger(1, 65_535).parse(Number(readFileSync(pathIn(directory), 'utf8')));
  } catch {
    return null;
  }
}

/** Only the lock's holder may call it. */
export function keepVendorPort(directory: string, vendorUrl: string, log: (message: string) => void): void {
  const [last, port] = [lastVendorPort(directory), Number(new URL(vendorUrl).port)];
  if (port === last) return;
  writePrivateFile(pathIn(directory), String(port));
  if (last !== null) {
    log(`Port ${last} is in use, so the local vendor has moved to ${vendorUrl}. Approve its listings again.`);
  }
}
