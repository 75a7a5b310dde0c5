// The system's file dialogs. Each gives null if the user cancels.
import { basename, join } from 'node:path';
import { app, type BrowserWindow, dialog, type OpenDialogOptions } from 'electron';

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
