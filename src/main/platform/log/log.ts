// All that Governor logs goes through here, and loses its secrets on the way.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { GovernorError, messageOf } from '../../../shared/errors.ts';
import { safe } from '../../../shared/printable.ts';
import { appendToLog } from './log-file.ts';
import { redact, withoutValuesOf } from './redact.ts';

export const LOG_FORMATS = ['text', 'json'] as const;

/** Cloud Logging's names. Features log only what went wrong, so a warning is the default. */
export type Severity = 'INFO' | 'WARNING' | 'ERROR';
export type Log = (message: string, severity?: Severity) => void;

interface LogSettings {
  /** Without one, as before the settings are read, lines go to stderr alone. */
  dataDir?: string;
  logFormat?: (typeof LOG_FORMATS)[number];
}

const MOST_CHARACTERS = 8000;

export const logFolder = (dataDir: string) => join(dataDir, 'logs');

/** Our own errors explain themselves. Any other needs its stack. */
export const describeError = (error: unknown) =>
  error instanceof Error && !(error instanceof GovernorError)
    ? (error.stack ?? error.message)
    : messageOf(error);

/** As text, to stderr and the data directory. As JSON, to stderr alone, for whatever collects it. */
export function createLog(settings: LogSettings = {}) {
  const { dataDir, logFormat = 'text' } = settings;
  let hasFailed = false;

  function writeToFile(line: string): void {
    // A mistyped --data-dir must not be created just to hold the log of that mistake.
    if (dataDir === undefined || !existsSync(dataDir)) return;
    try {
      appendToLog(logFolder(dataDir), line);
    } catch (error) {
      if (!hasFailed) console.error(`The log file cannot be written: ${messageOf(error)}`);
      hasFailed = true;
    }
  }

  const log: Log = (raw, severity = 'WARNING') => {
    const message = redact(withoutValuesOf({ ...settings, shell: process.env }, raw)).slice(
      0,
      MOST_CHARACTERS,
    );
    const [time, { pid }] = [new Date().toISOString(), process];
    if (logFormat === 'json') return console.error('%s', JSON.stringify({ time, severity, pid, message }));
    // Indented, so that a seller's text cannot pass for a line of ours.
    const text = message.split('\n').map(safe).join('\n    ');
    console.error('%s', text);
    writeToFile(`${time} ${severity} [${pid}] ${text}`);
  };

  return Object.assign(log, { flush: async () => {} });
}
