import { parseArgs } from 'node:util';
import { invalid } from '../../../shared/errors.ts';

const MOST_PORT = 65_535;

export interface Flags {
  dataDir?: string;
  port?: number;
  /** Start in the tray, with no window. */
  hidden?: boolean;
  /** Run the vendor alone. */
  vendor?: boolean;
  sealKey?: string;
  /** With `vendor`, open the local shop too. */
  localChain?: boolean;
  /** A place in the control room to show. */
  open?: string;
}

/** Reads Governor's own flags. The others are left to Chromium. */
export function readFlags(args: string[]): Flags {
  const options = {
    'data-dir': { type: 'string' },
    port: { type: 'string' },
    hidden: { type: 'boolean' },
    vendor: { type: 'boolean' },
    'seal-key': { type: 'string' },
    'local-chain': { type: 'boolean' },
    open: { type: 'string' },
  } as const;
  const { values } = parseArgs({ args, options, strict: false });
  const { 'data-dir': dataDir, 'seal-key': sealKey, port, hidden, vendor, open } = values;

  if (typeof dataDir === 'boolean' || dataDir === '' || dataDir?.startsWith('-')) {
    throw invalid('--data-dir needs a directory after it.');
  }
  if (port !== undefined && !(/^\d+$/.test(String(port)) && Number(port) <= MOST_PORT)) {
    throw invalid(`--port must be a whole number from 0 to ${MOST_PORT}.`);
  }
  // Only a standalone vendor checks the key. Ignoring the flag would mean selling without that check.
  if (sealKey !== undefined && vendor !== true) throw invalid('--seal-key goes with --vendor.');
  return {
    dataDir,
    port: port === undefined ? undefined : Number(port),
    hidden: hidden === true || undefined,
    vendor: vendor === true || undefined,
    sealKey: sealKey?.toString(),
    localChain: values['local-chain'] === true || undefined,
    open: open?.toString(),
  };
}
