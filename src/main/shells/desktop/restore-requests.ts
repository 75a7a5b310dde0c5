import { basename } from 'node:path';
import type { BrowserWindow } from 'electron';
import { z } from 'zod';
import type { HandlersOf } from '../../../shared/bridge.ts';
import { GovernorError, invalid } from '../../../shared/errors.ts';
import { ok } from '../../../shared/reply.ts';
import type { RestoreRequests } from '../../../shared/restore.ts';
import { passphrase } from '../../core/custody/fields.ts';
import { assertOnSqlite } from '../../platform/settings/database-url.ts';
import type { Core } from './core.ts';
import { chooseBackup } from './files.ts';

const secrets = z.object({
  passphrases: z.array(passphrase).max(3),
  skipPresentVault: z.boolean().optional(),
});

export function restoreRequests(core: Core, window: BrowserWindow): HandlersOf<RestoreRequests> {
  const { settings, reopen, asReply } = core;
  let chosen: string | null = null;

  async function prepare(given: unknown) {
    if (chosen === null) throw invalid('Choose a backup first.');
    if (core.remote())
      throw new GovernorError(
        'FORBIDDEN',
        "A server's ledger is restored at the server, while it is stopped.",
      );
    assertOnSqlite(settings);
    const args = [settings.dataDir, chosen, secrets.parse(given)] as const;
    return { args, ...(await import('../../features/backup/restore/restore.ts')) };
  }

  return {
    async chooseBackup() {
      chosen = await chooseBackup(window);
      return chosen && basename(chosen);
    },
    previewRestore: (given) =>
      prepare(given)
        .then(({ previewRestore, args }) => previewRestore(...args))
        .then(ok, asReply),
    // The restore is worked out again with the core closed, so that it keeps what was paid since the preview.
    confirmRestore: (given) =>
      prepare(given).then(({ restoreBackup, args }) => reopen(() => restoreBackup(...args)), asReply),
    getDamage: core.damage,
  };
}
