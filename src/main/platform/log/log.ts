// All that Governor logs goes through here, and loses its secrets on the way.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { GovernorError, messageOf } from '../../../shared/errors.ts';
import { safe } from '../../../shared/printable.ts';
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
  let append: ((line: string) => void) | undefined;
  let opening: Promise<void> | undefined;
  const waiting: string[] = [];

  /** Most commands log nothing, so the library loads with the first line. From then on a line is written at once. */
  function keep(line: string): void {
    // A mistyped --data-dir must not be made just to say so.
    if (dataDir === undefined || !existsSync(dataDir)) return;
    waiting.push(line);
    if (append) return writeWaiting();
    opening ??= import('./log-file.ts')
      .then(({ openLogFile }) => void (append = openLogFile(logFolder(dataDir))))
      .catch((error: unknown) => {
        append = () => {};
        complain(error);
      })
      .then(writeWaiting);
  }

  function writeWaiting(): void {
    try {
      for (const line of waiting.splice(0)) append?.(line);
    } catch (error) {
      complain(error);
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
    keep(`${time} ${severity} [${pid}] ${text}`);
  };

  return Object.assign(log, {
    /** Ends once every line so far is in the file. */
    flush: async () => opening,
  });
}

const complain = (error: unknown) => console.error(`The log file cannot be written: ${messageOf(error)}`);
