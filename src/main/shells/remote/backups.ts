// Makes and restores the isolated service's backups. It cannot reach the operator's folders, so they cross its socket.
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { z } from 'zod';
import { type CallOptions, callOnce, headersFor, unreachable } from '../../../client/calls.ts';
import { type Address, NoReply, replyIn, send } from '../../../client/transport.ts';
import { errorOf } from '../../../shared/errors.ts';
import { ok, refused, type Reply } from '../../../shared/reply.ts';
import type { Restored, RestoreSecrets } from '../../../shared/restore.ts';
import { filesOfBackup } from '../../features/backup/folder.ts';
import { unwritable } from '../../platform/storage/private-file.ts';
import type { RemoteConfig } from './config.ts';
import { fileList, packFolder, unpackFolder } from './folders.ts';
import { HEAD_BYTES_HEADER, PATHS, readHead } from './protocol.ts';
import { addressOf } from './sign-in.ts';

const sentBackup = z.object({ files: fileList, encrypted: z.boolean() });

export async function downloadBackup(address: Address, path: string, options: CallOptions): Promise<Reply> {
  const written = () => (existsSync(path) ? readdirSync(path) : []);
  using unfinished = new DisposableStack();
  try {
    if (written().length > 0)
      return refused('FILE_EXISTS', `${path} is not empty. Choose a new folder for each backup.`);
    const headers = headersFor(options.passphrase);
    const response = await send(address, { path: PATHS.backup, body: '', headers, signal: options.signal });
    if (!response.headers[HEAD_BYTES_HEADER]) return await replyIn(response);
    unfinished.defer(() => {
      response.destroy();
      for (const name of written()) rmSync(join(path, name), { recursive: true });
    });
    const { files, encrypted } = sentBackup.parse(await readHead(response));
    await unpackFolder(path, files, response);
    unfinished.move();
    return ok({ path, encrypted });
  } catch (error) {
    if (error instanceof NoReply) return unreachable(address, error);
    const { code, message } = unwritable(path, error);
    return refused(code, message);
  }
}

/** Like `previewRestore` and `restoreBackup`, which the service runs. A refusal is thrown. */
export async function restoreInService(
  remoteConfig: RemoteConfig,
  folder: string,
  secrets: RestoreSecrets,
  { isPreview }: { isPreview: boolean },
): Promise<Restored> {
  const { headBytes, body } = packFolder(folder, filesOfBackup(folder), { ...secrets, isPreview });
  const headers = { [HEAD_BYTES_HEADER]: headBytes };
  const reply = await callOnce(addressOf(remoteConfig), {
    path: PATHS.restore,
    body: Readable.from(body),
    headers,
  });
  if (!reply.ok) throw errorOf(reply);
  // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- our own service's reply
  return reply.data as Restored;
}
