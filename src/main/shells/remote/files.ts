// Runs an operation on a server while its file is on this machine, by uploading or downloading the file.
import { existsSync } from 'node:fs';
import { open } from 'node:fs/promises';
import type { IncomingMessage } from 'node:http';
import { basename } from 'node:path';
import { type CallOptions, headersFor, unreachable } from '../../../client/calls.ts';
import { type Address, NoReply, replyIn, send } from '../../../client/transport.ts';
import { GovernorError, hasCode, invalid, messageOf } from '../../../shared/errors.ts';
import { refused, type Reply } from '../../../shared/reply.ts';
import { unwritable } from '../../platform/storage/private-file.ts';
import { createFile, replaceFile } from '../../platform/storage/replace-file.ts';
import { FILE_USES, HEAD_BYTES_HEADER, MOST_UPLOAD_BYTES, PATHS, readHead } from './protocol.ts';

export async function callWithLocalFile(
  address: Address,
  name: string,
  { path, ...input }: { path: string },
  { passphrase, signal }: CallOptions,
): Promise<Reply> {
  const use = FILE_USES.get(name);
  if (use === 'creates' && existsSync(path))
    return refused('FILE_EXISTS', `${path} exists already. Choose another name.`);

  const file_name = basename(path)
    .replace(/[\\:\p{C}]/gu, '_')
    .slice(-60)
    .toWellFormed()
    .replace(/^\.|^$/, '_');
  const head = Buffer.from(JSON.stringify({ input, file_name }));
  const headers = { ...headersFor(passphrase), [HEAD_BYTES_HEADER]: String(head.length) };
  try {
    const file = use === 'reads' ? await contentOf(path) : undefined;
    file?.unshift(head);
    const body = file ?? head.toString();
    const response = await send(address, { path: `${PATHS.files}/${name}`, body, headers, signal });
    if (file || !response.headers[HEAD_BYTES_HEADER]) return await replyIn(response);
    const reply = await save(response, path, use === 'creates' ? createFile : replaceFile);
    return { ...reply, data: { ...reply.data, path } };
  } catch (error) {
    if (error instanceof NoReply) return unreachable(address, error);
    if (error instanceof GovernorError) return refused(error.code, error.message);
    throw error;
  }
}

async function contentOf(path: string) {
  const file = await open(path).catch((error: unknown) => {
    throw invalid(messageOf(error));
  });
  const stats = await file.stat();
  if (stats.isFile() && stats.size <= MOST_UPLOAD_BYTES) return file.createReadStream();
  await file.close();
  throw invalid(`It must be a file of at most ${MOST_UPLOAD_BYTES} bytes.`);
}

/** Writes the file atomically, and returns the reply that preceded it in the response. */
async function save(response: IncomingMessage, path: string, write: typeof createFile) {
  try {
    // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- our own server's reply
    const reply = (await readHead(response)) as Reply<object>;
    await write(path, response);
    return reply;
  } catch (error) {
    if (response.errored) throw new NoReply(error, true);
    response.destroy();
    throw hasCode(error, 'FILE_UNWRITABLE') ? error : unwritable(path, error);
  }
}
