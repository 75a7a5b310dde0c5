// What each window may ask. The role comes from which window asks, never from the message.
import { type BrowserWindow, clipboard, shell } from 'electron';
import { z } from 'zod';
import {
  type CommonRequests,
  type ControlRoomRequests,
  type HandlersOf,
  packed,
  unpacked,
} from '../../../shared/bridge.ts';
import { refused } from '../../../shared/reply.ts';
import type { Dispatch } from '../../platform/operations/dispatch.ts';
import type { Call } from '../../platform/operations/operation.ts';
import { OPERATOR } from './actions.ts';
import { cliCommand } from './cli-command.ts';
import type { Core } from '../core.ts';
import { databaseRequests } from './database-requests.ts';
import { chooseFile, chooseNewFile } from './files.ts';
import { isolationRequests } from './isolation-requests.ts';
import { allowedLink } from './links.ts';
import { restoreRequests } from './restore-requests.ts';
import { serverRequests } from './server-requests.ts';

const VENDOR: Call = { caller: { role: 'vendor' } };

const text = z.string().max(100_000);
const fields = z.record(z.string(), z.unknown());

/** Runs an operation on the file that the user picked, if they picked one. */
const onFile = (dispatch: Dispatch, call: Call) => (name: unknown, input: unknown, path: string | null) =>
  path === null ? null : dispatch(text.parse(name), { ...fields.parse(input), path }, call);

function commonRequests(dispatch: Dispatch, call: Call, window: BrowserWindow): HandlersOf<CommonRequests> {
  return {
    async call(name, sent) {
      const input = unpacked(sent);
      if (fields.safeParse(input).data?.path !== undefined) {
        return refused('FORBIDDEN', 'A window cannot name a file. The user picks one in a dialog.');
      }
      return packed(await dispatch(text.parse(name), input, call));
    },
    copyText: (copied) => clipboard.writeText(text.parse(copied)),
    saveAs: async (name, input, suggested) =>
      onFile(dispatch, call)(name, input, await chooseNewFile(window, text.parse(suggested))),
    openLink: (url) => shell.openExternal(allowedLink(text.parse(url))),
  };
}

export function vendorConsoleRequests(dispatch: Dispatch, window: BrowserWindow): HandlersOf<CommonRequests> {
  return commonRequests(dispatch, VENDOR, window);
}

export function controlRoomRequests(
  core: Core,
  { window, openVendorConsole }: { window: BrowserWindow; openVendorConsole: () => void },
): HandlersOf<ControlRoomRequests> {
  return {
    ...commonRequests(core.dispatch, OPERATOR, window),
    ...serverRequests(core, window),
    ...restoreRequests(core, window),
    ...databaseRequests(core),
    ...isolationRequests(core),
    getApiUrl: core.apiUrl,
    getCliCommand: cliCommand,
    openVendorConsole,
    openWith: async (name, input) =>
      packed(await onFile(core.dispatch, OPERATOR)(name, input, await chooseFile(window))),
  };
}
