// Restores a backup for the CLI and the desktop app, wherever the data is: in this directory, or in the isolated service.
import { z } from 'zod';
import type { Restored, RestorePreview, RestoreSecrets } from '../../shared/restore.ts';
import { passphrase } from '../core/custody/fields.ts';
import { previewRestore, restoreBackup } from '../features/backup/restore/restore.ts';
import { assertOnSqlite } from '../platform/settings/database-url.ts';
import type { Settings } from '../platform/settings/settings.ts';
import { restoreInService } from './remote/backups.ts';
import { assertNotRemote, readRemoteConfig } from './remote/config.ts';

export const secretsSchema = z.object({
  passphrases: z.array(passphrase).max(3),
  skipPresentVault: z.boolean().optional(),
});

interface Restorer {
  /** The service closes and reopens its own core. Otherwise the caller must have none open while it restores. */
  isInService: boolean;
  preview: (secrets: RestoreSecrets) => Promise<RestorePreview>;
  /** Nothing is changed if `confirm` throws. */
  restore: (
    secrets: RestoreSecrets,
    confirm?: (preview: RestorePreview) => Promise<void>,
  ) => Promise<Restored>;
}

/** Throws if the ledger is on a server or in a team's database. */
export function restorerFor(settings: Settings, folder: string): Restorer {
  const { dataDir } = settings;
  const remoteConfig = readRemoteConfig(dataDir);
  if (remoteConfig?.socketPath) {
    const preview = (secrets: RestoreSecrets) =>
      restoreInService(remoteConfig, folder, secrets, { isPreview: true });
    return {
      isInService: true,
      preview,
      async restore(secrets, confirm) {
        if (confirm) await confirm(await preview(secrets));
        return restoreInService(remoteConfig, folder, secrets, { isPreview: false });
      },
    };
  }

  assertNotRemote(dataDir);
  assertOnSqlite(settings);
  return {
    isInService: false,
    preview: (secrets) => previewRestore(dataDir, folder, secrets),
    restore: (secrets, confirm) => restoreBackup(dataDir, folder, secrets, confirm),
  };
}
