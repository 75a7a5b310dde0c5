import { basename } from 'node:path';
import type { BrowserWindow } from 'electron';
import type { HandlersOf } from '../../../shared/bridge.ts';
import { invalid } from '../../../shared/errors.ts';
import { ok } from '../../../shared/reply.ts';
import type { RestoreRequests } from '../../../shared/restore.ts';
import type { Core } from '../core.ts';
import { chooseBackup } from './files.ts';

export function restoreRequests(core: Core, window: BrowserWindow): HandlersOf<RestoreRequests> {
  const { settings, reopen, asReply } = core;
  let chosen: string | null = null;

  async function prepare(given: unknown) {
    const folder = chosen;
    if (folder === null) throw invalid('Choose a backup first.');
    const { restorerFor, secretsSchema } = await import('../restore.ts');
    return { ...restorerFor(settings, folder), secrets: secretsSchema.parse(given) };
  }

  return {
    async chooseBackup() {
      chosen = await chooseBackup(window);
      return chosen && basename(chosen);
    },
    previewRestore: (given) =>
      prepare(given)
        .then(({ preview, secrets }) => preview(secrets))
        .then(ok, asReply),
    // The restore is worked out again with the core closed, so that it keeps what was paid since the preview.
    confirmRestore: (given) =>
      prepare(given)
        .then(({ isInService, restore, secrets }) =>
          isInService ? restore(secrets).then(ok) : reopen(() => restore(secrets)),
        )
        .catch(asReply),
    getDamage: core.damage,
  };
}
