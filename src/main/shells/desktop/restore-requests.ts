import { basename } from 'node:path';
import type { BrowserWindow } from 'electron';
import { z } from 'zod';
import type { HandlersOf } from '../../../shared/bridge.ts';
import { GovernorError, invalid } from '../../../shared/errors.ts';
import { ok } from '../../../shared/reply.ts';
import type { RestoreRequests } from '../../../shared/restore.ts';
import { passphrase } from '../../core/custody/fields.ts';
import { assertOnSqlite } from '../../platform/settings/database-url.ts';
import { readRemoteConfig } from '../remote/config.ts';
import type { Core } from '../core.ts';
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
    const [folder, parsed, remoteConfig] = [chosen, secrets.parse(given), readRemoteConfig(settings.dataDir)];
    if (remoteConfig?.socketPath) {
      const { restoreInService } = await import('../remote/backups.ts');
      const send = (isPreview: boolean) => restoreInService(remoteConfig, folder, parsed, { isPreview });
      return { preview: () => send(true), confirm: () => send(false).then(ok) };
    }
    if (core.remote())
      throw new GovernorError(
        'FORBIDDEN',
        "A server's ledger is restored at the server, while it is stopped.",
      );
    assertOnSqlite(settings);
    const { previewRestore, restoreBackup } = await import('../../features/backup/restore/restore.ts');
    return {
      preview: () => previewRestore(settings.dataDir, folder, parsed),
      // The restore is worked out again with the core closed, so that it keeps what was paid since the preview.
      confirm: () => reopen(() => restoreBackup(settings.dataDir, folder, parsed)),
    };
  }

  return {
    async chooseBackup() {
      chosen = await chooseBackup(window);
      return chosen && basename(chosen);
    },
    previewRestore: (given) =>
      prepare(given)
        .then(({ preview }) => preview())
        .then(ok, asReply),
    confirmRestore: (given) =>
      prepare(given)
        .then(({ confirm }) => confirm())
        .catch(asReply),
    getDamage: core.damage,
  };
}
