// A passphrase is never a flag or a variable: other programs can read those.
import { createInterface } from 'node:readline';
import { Writable } from 'node:stream';
import { GovernorError, invalid } from '../shared/errors.ts';

/** `server` returns the remote server that will get the passphrase, if there is one. */
export function createPrompter(fromStdin: () => boolean, server: () => string | undefined) {
  let lines: AsyncIterator<string, undefined> | undefined;

  const canAsk = () => fromStdin() || process.stdin.isTTY;

  async function ask(label: string, place = server()): Promise<string> {
    if (!canAsk()) {
      throw new GovernorError(
        'PASSPHRASE_REQUIRED',
        `${label} is needed. Run this in a terminal, or pipe it in with --passphrase-stdin.`,
      );
    }
    if (!fromStdin()) return askWithoutEcho([label, place].filter(Boolean).join(' for '));
    lines ??= createInterface({ input: process.stdin, crlfDelay: Infinity })[Symbol.asyncIterator]();
    const { value } = await lines.next();
    if (value === undefined) throw invalid(`${label} is needed, and stdin has no more lines.`);
    return value;
  }

  return {
    canAsk,
    ask,
    /** False where there is no terminal to ask at. */
    async confirm(question: string): Promise<boolean> {
      if (fromStdin() || !process.stdin.isTTY) return false;
      const terminal = createInterface({ input: process.stdin, output: process.stderr });
      const answer = await new Promise<string>((resolve) => {
        terminal.question(`${question} [y/N] `, resolve);
        terminal.once('close', () => resolve(''));
      });
      terminal.close();
      return /^y(es)?$/i.test(answer.trim());
    },
    /** A typing mistake in a new passphrase would lock its owner out for good, so a person types it twice. */
    async askNew(label: string): Promise<string> {
      const first = await ask(label);
      if (fromStdin() || first === (await ask(`${label}, again`))) return first;
      throw invalid('The two were not the same. Nothing was changed.');
    },
  };
}

function askWithoutEcho(label: string): Promise<string> {
  const muted = new Writable({ write: (_chunk, _encoding, done) => done() });
  const terminal = createInterface({ input: process.stdin, output: muted, terminal: true });
  process.stderr.write(`${label}: `);
  return new Promise<string>((resolve, reject) => {
    terminal.once('line', resolve);
    terminal.once('SIGINT', () => {
      process.emit('SIGINT');
      terminal.close();
    });
    terminal.once('close', () =>
      reject(new GovernorError('PASSPHRASE_REQUIRED', 'No passphrase was given.')),
    );
  }).finally(() => {
    terminal.close();
    process.stderr.write('\n');
  });
}
