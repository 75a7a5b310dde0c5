// An approval pins a seller's URL, so the vendor comes back on the port that it last had.
import { join } from 'node:path';
import { boundedInteger } from '../../../shared/fields.ts';
import { readJsonFile } from '../../platform/storage/json-file.ts';
import { writePrivateFile } from '../../platform/storage/private-file.ts';

const pathIn = (directory: string) => join(directory, 'vendor-port');

export const lastVendorPort = (directory: string) =>
  readJsonFile(pathIn(directory), boundedInteger(1, 65_535));

/** Only the lock's holder may call it. */
export function keepVendorPort(directory: string, vendorUrl: string, log: (message: string) => void): void {
  const [last, port] = [lastVendorPort(directory), Number(new URL(vendorUrl).port)];
  if (port === last) return;
  writePrivateFile(pathIn(directory), String(port));
  if (last !== null) {
    log(`Port ${last} is in use, so the local vendor has moved to ${vendorUrl}. Approve its listings again.`);
  }
}
