// Electron's entry: the life of the process. It imports the core only once the window is on its way.
import { join } from 'node:path';
import { app, dialog } from 'electron';
import { APP_ID } from '../shared/app-id.ts';
import { messageOf } from '../shared/errors.ts';
import { readFlags } from './shells/desktop/flags.ts';
import { lockDownPages } from './shells/desktop/lockdown.ts';
import { registerPageScheme } from './shells/desktop/pages.ts';
import { openShell } from './shells/desktop/shell.ts';
import { afterDiscarding, hasUnsaved } from './shells/desktop/unsaved.ts';
import { createLog, describeError } from './platform/log/log.ts';
import { makePrivateFolder } from './platform/storage/private-file.ts';
import { prepareProcess } from './platform/settings/process.ts';
import { readSettings } from './platform/settings/settings.ts';

const QUIET_QUIT_MS = 10_000;
const EXIT_BAD_STATE = 2;
const opened = new AsyncDisposableStack();
let log = createLog();
prepareProcess();

/** Set once it is known that the ledger itself is what keeps the app from starting. */
let startRecovery: (() => Promise<void>) | undefined;

async function start(): Promise<void> {
  const flags = readFlags(process.argv.slice(1));
  const settings = readSettings(flags);
  log = createLog(settings);

  // Electron's single-instance lock is in its user data, so this also makes it one instance per data directory.
  const userData = join(settings.dataDir, 'desktop');
  makePrivateFolder(userData);
  app.setPath('userData', userData);
  if (!app.requestSingleInstanceLock({ vendor: flags.vendor ?? false, open: flags.open ?? '' })) {
    console.error(`Governor is already open on ${settings.dataDir}.`);
    if (flags.sealKey === undefined) return app.exit();
    console.error('So --seal-key was not checked. Quit it, and start again.');
    return app.exit(EXIT_BAD_STATE);
  }

  // Windows shows notifications only for the id that the installer gave the shortcut.
  if (process.platform === 'win32') app.setAppUserModelId(app.isPackaged ? APP_ID : process.execPath);
  registerPageScheme();
  lockDownPages();
  await app.whenReady();
  // Chromium's own handler dies on a second signal, and one can arrive again through each parent process.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, quit);

  if (flags.vendor)
    return (await import('./shells/desktop/vendor-desktop.ts')).startVendorDesktop(settings, flags, opened);
  const shell = openShell(settings, flags);
  const { startDesktop } = await import('./shells/desktop/desktop.ts');
  await startDesktop(shell, settings, flags, opened).catch(async (error: unknown) => {
    const { isDamageTo } = await import('./shells/damage.ts');
    if (isDamageTo(settings.dataDir, error)) {
      startRecovery = async () => {
        startRecovery = undefined;
        await startDesktop(shell, settings, flags, opened, true);
        shell.windows.show('control-room');
      };
    }
    throw error;
  });
}

async function explainFailure(error: unknown): Promise<void> {
  log(describeError(error), 'ERROR');
  await Promise.allSettled([startRecovery ? null : opened.disposeAsync(), app.whenReady()]);
  const { response } = await dialog.showMessageBox({
    type: 'error',
    title: 'Governor',
    message: 'Governor could not start',
    detail: messageOf(error),
    buttons: startRecovery ? ['Quit', 'Restore a Backup or Export a Key…'] : ['Quit'],
    cancelId: 0,
  });
  if (response !== 1 || !startRecovery) return app.exit(EXIT_BAD_STATE);
  starting = startRecovery();
  starting.catch(explainFailure);
}

let starting = start();
starting.catch(explainFailure);

/** Payments under way finish, and reach the ledger, before the process ends. */
async function close(): Promise<void> {
  await starting;
  await opened.disposeAsync().catch((error: unknown) => {
    log(describeError(error), 'ERROR');
    throw error;
  });
}

/** A seller may take minutes, and the windows have closed by then. */
async function offerToStopWaiting(): Promise<void> {
  const { response } = await dialog.showMessageBox({
    title: 'Governor',
    message: 'Governor is finishing work under way, and will then quit',
    detail: 'If you quit now, a seller that has been paid may keep its goods. Nothing is paid twice.',
    buttons: ['Keep Waiting', 'Quit Now'],
    cancelId: 0,
  });
  if (response === 1) app.exit();
}

let closing: Promise<void> | undefined;
function quit(): void {
  if (!closing) setTimeout(() => void offerToStopWaiting(), QUIET_QUIT_MS);
  closing ??= close().then(
    () => app.exit(),
    () => app.exit(EXIT_BAD_STATE),
  );
}

// A signal goes straight to `quit`, because nobody may be there to answer.
app.on('before-quit', (event) => {
  event.preventDefault();
  if (hasUnsaved()) void afterDiscarding(quit);
  else quit();
});
