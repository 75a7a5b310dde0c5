// Everything that Governor logs goes through here, where secrets are removed.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { GovernorError, messageOf } from '../../../shared/errors.ts';
import { safe } from '../../../shared/control-characters.ts';
import { appendToLog } from './log-file.ts';
import { redact, withoutValuesOf } from './redact.ts';

export const LOG_FORMATS = ['text', 'json'] as const;

/** These are Cloud Logging's names. Features log only what went wrong, so the default is a warning. */
export type Severity = 'INFO' | 'WARNING' | 'ERROR';
export type Log = (message: string, severity?: Severity) => void;

interface LogSettings {
  /** Without a data directory, as before the settings are read, lines go only to stderr. */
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

/** Text logs go to stderr and to a file in the data directory. JSON logs go only to stderr, for a log collector. */
export function createLog(settings: LogSettings = {}): Log {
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

  return (raw, severity = 'WARNING') => {
    const message = redact(withoutValuesOf({ ...settings, shell: process.env }, raw)).slice(
      0,
      MOST_CHARACTERS,
    );
    const [time, { pid }] = [new Date().toISOString(), process];
    if (logFormat === 'json') return console.error('%s', JSON.stringify({ time, severity, pid, message }));
    // Further lines are indented, so that a seller's text cannot pass for a log entry.
    const text = message.split('\n').map(safe).join('\n    ');
    console.error('%s', text);
    writeToFile(`${time} ${severity} [${pid}] ${text}`);
  };
}
