import { basename } from 'node:path';
import type { BrowserWindow } from 'electron';
import { z } from 'zod';
import { refused } from '../../../shared/reply.ts';
import type { RestoreRequests } from '../../../shared/restore.ts';
import { passphrase } from '../../core/custody/fields.ts';
import type { Core } from './core.ts';
import { chooseBackup } from './files.ts';
import type { HandlersOf } from './requests.ts';

const secrets = z.object({
  passphrases: z.array(passphrase).max(3),
  skipPresentVault: z.boolean().optional(),
});

const noneChosen = () => refused('INVALID_ARGUMENTS', 'Choose a backup first.');

export function restoreRequests(core: Core, window: BrowserWindow): HandlersOf<RestoreRequests> {
  let folder: string | null = null;
  return {
    async chooseBackup() {
      folder = await chooseBackup(window);
      return folder && basename(folder);
    },
    previewRestore: (given) =>
      folder === null ? noneChosen() : core.previewRestore(folder, secrets.parse(given)),
    confirmRestore: (given) => (folder === null ? noneChosen() : core.restore(folder, secrets.parse(given))),
    getDamage: core.damage,
  };
}
