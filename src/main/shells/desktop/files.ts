// The system's file dialogs. Each gives null if the user cancels.
import { writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { app, type BrowserWindow, dialog, type OpenDialogOptions } from 'electron';
import { getExtension } from 'hono/utils/mime';
import { messageOf } from '../../../shared/errors.ts';
import { ok, refused, type Reply } from '../../../shared/reply.ts';
import { purchaseView } from '../../features/spending/purchase-views.ts';

export async function chooseNewFile(window: BrowserWindow, suggestedName: string): Promise<string | null> {
  const { canceled, filePath } = await dialog.showSaveDialog(window, {
    defaultPath: join(app.getPath('downloads'), basename(suggestedName)),
    properties: ['showOverwriteConfirmation', 'createDirectory'],
  });
  return canceled ? null : filePath;
}

async function chooseExisting(window: BrowserWindow, options: OpenDialogOptions) {
  const { filePaths } = await dialog.showOpenDialog(window, options);
  return filePaths[0] ?? null;
}

/** The Solana CLI keeps its keys in a hidden folder. */
export const chooseFile = (window: BrowserWindow) =>
  chooseExisting(window, { properties: ['openFile', 'showHiddenFiles'] });

export const chooseBackup = (window: BrowserWindow) =>
  chooseExisting(window, { title: 'Choose a backup folder', properties: ['openDirectory'] });

/** Saves the goods in a reply of get_purchase. The saved file is never opened. */
export async function saveOutput(
  window: BrowserWindow,
  reply: Reply,
): Promise<Reply<{ path: string }> | null> {
  if (!reply.ok) return refused(reply.code, reply.message);
  const { service_id, output, output_type, output_encoding } = purchaseView.parse(reply.data);
  const isBinary = output_encoding === 'base64';
  const content = output_encoding === 'json' ? JSON.stringify(output, null, 2) : String(output);
  // A seller's page or script is saved as text, so that opening it runs nothing.
  const isMedia = /^(image\/(?!svg)|audio\/|video\/|application\/(pdf|zip))/.test(output_type ?? '');
  const extension = isBinary ? (isMedia && getExtension(output_type ?? '')) || 'bin' : 'txt';

  const path = await chooseNewFile(window, `${service_id}.${extension}`);
  if (path === null) return null;
  return writeFile(path, content, isBinary ? 'base64' : 'utf8').then(
    () => ok({ path }),
    (error: unknown) => refused('FILE_UNWRITABLE', `${path} could not be written: ${messageOf(error)}`),
  );
}
