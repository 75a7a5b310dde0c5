// What the menus and the tray do.
import { dialog, shell } from 'electron';
import type { Place } from '../../../shared/bridge.ts';
import { logFolder } from '../../platform/log/log.ts';
import type { Dispatch } from '../../platform/operations/dispatch.ts';
import type { Call } from '../../platform/operations/operation.ts';
import { makePrivateFolder } from '../../platform/storage/private-file.ts';
import type { Windows } from './windows.ts';

export type Actions = ReturnType<typeof createActions>;

export const OPERATOR: Call = { caller: { role: 'operator' }, attended: true };

function explain(message: string, detail: string | undefined): void {
  void dialog.showMessageBox({ type: 'error', title: 'Governor', message, detail });
}

export function createActions(dispatch: Dispatch, windows: Windows, dataDir: string) {
  /** A refusal is shown in a dialog, because the user would otherwise think that the menu's action was done. */
  async function run(name: string, input: object, failure: string): Promise<void> {
    const reply = await dispatch(name, input, OPERATOR);
    if (!reply.ok) explain(failure, reply.message);
  }

  const folder = logFolder(dataDir);
  return {
    logFolder: folder,
    open: ({ window, route }: Place) => windows.show(window, route),
    freeze: () => void run('freeze', {}, 'Spending was not frozen'),
    lockControls: () => void run('lock', { keep_signing: true }, 'The controls were not locked'),
    async openLogFolder(this: void): Promise<void> {
      makePrivateFolder(folder);
      const failure = await shell.openPath(folder);
      if (failure) explain(`${folder} could not be opened`, failure);
    },
  };
}
