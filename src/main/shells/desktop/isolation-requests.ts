// Runs `governor isolate` from the window. The system asks for an administrator's password, which Governor never sees.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { z } from 'zod';
import type { HandlersOf, IsolationRequests } from '../../../shared/bridge.ts';
import { GovernorError } from '../../../shared/errors.ts';
import { ok } from '../../../shared/reply.ts';
import { whyNoIsolation } from '../../platform/settings/isolation-support.ts';
import { cliCommand } from './cli-command.ts';
import type { Core } from '../core.ts';

const PKEXEC = '/usr/bin/pkexec';
/** pkexec's own exit codes, for a dialog that was dismissed and a password that was not accepted. */
const NOT_AUTHORIZED: unknown[] = [126, 127];

const forShell = (word: string) => (/^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`);

function runAsRoot(words: string[]): Promise<object> {
  return new Promise((resolve, reject) => {
    execFile(PKEXEC, ['--disable-internal-agent', ...words], (error, _stdout, stderr) => {
      if (!error) return resolve({});
      const cause = NOT_AUTHORIZED.includes(error.code)
        ? "No administrator's password was given, so nothing was changed."
        : stderr.trim().replace(/^[A-Z_]+: /, '') || error.message;
      reject(new GovernorError('ISOLATION_FAILED', cause));
    });
  });
}

export function isolationRequests(core: Core): HandlersOf<IsolationRequests> {
  async function wordsFor(isUndo: boolean): Promise<string[]> {
    const { command, args } = cliCommand();
    // Agents go on finding it at the same port.
    const flags = isUndo ? ['--undo'] : ['--port', new URL(await core.apiUrl()).port];
    return [command, ...args, 'isolate', '--data-dir', core.settings.dataDir, ...flags];
  }

  return {
    getIsolation: async () => ({
      obstacle: whyNoIsolation(),
      canAskForRoot: existsSync(PKEXEC),
      command: ['sudo', ...(await wordsFor(core.remote() !== null))].map(forShell).join(' '),
    }),
    async setIsolated(given) {
      const isUndo = !z.boolean().parse(given);
      const words = await wordsFor(isUndo);
      // The service spends until it is stopped, so the window stays connected and can still freeze it.
      return isUndo ? runAsRoot(words).then(ok, core.asReply) : core.reopen(() => runAsRoot(words));
    },
  };
}
