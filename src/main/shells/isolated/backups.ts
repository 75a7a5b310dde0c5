// A backup holds the vault, and a restore replaces the ledger. So here both take the present passphrase.
import { mkdtempDisposable } from 'node:fs/promises';
import type { IncomingMessage } from 'node:http';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { z } from 'zod';
import { GovernorError, hasCode, invalid, messageOf } from '../../../shared/errors.ts';
import { ok, refused, type Reply } from '../../../shared/reply.ts';
import { openVault, VAULT_NAME } from '../../core/custody/vault.ts';
import { filesOfBackup } from '../../features/backup/folder.ts';
import { previewRestore, restoreBackup } from '../../features/backup/restore/restore.ts';
import { describeIssues } from '../../platform/operations/issues.ts';
import { diskFile } from '../../platform/storage/stored-file.ts';
import type { Core } from '../core.ts';
import { fileList, packFolder, unpackFolder } from '../remote/folders.ts';
import { HEAD_BYTES_HEADER, readHead } from '../remote/protocol.ts';
import { secretsSchema } from '../restore.ts';
import { respond } from '../server/respond.ts';

/** The service has a /var/tmp of its own, which is on a disk and is emptied when it stops. */
const newFolder = () => mkdtempDisposable('/var/tmp/backup-');

const restoreSchema = secretsSchema.extend({ isPreview: z.boolean(), files: fileList });

export async function sendBackup(write: (path: string) => Promise<Reply>): Promise<Response> {
  await using unsent = new AsyncDisposableStack();
  const folder = unsent.use(await newFolder());
  const reply = await write(folder.path);
  if (!reply.ok) return respond(reply);
  const { encrypted } = z.object({ encrypted: z.boolean() }).parse(reply.data);
  const { headBytes, body } = packFolder(folder.path, filesOfBackup(folder.path), { encrypted });
  unsent.move();
  const stream = Readable.from(body, { objectMode: false }).on('close', () => void folder.remove());
  return new Response(Readable.toWeb(stream), { headers: { [HEAD_BYTES_HEADER]: headBytes } });
}

/** The vault alone is asked, because the ledger may be too damaged to open. */
async function checkPresentPassphrase(dataDir: string, passphrases: string[]): Promise<Reply> {
  for (const given of passphrases) {
    try {
      await openVault(diskFile(join(dataDir, VAULT_NAME)), given);
      return ok({});
    } catch (error) {
      if (!hasCode(error, 'WRONG_PASSPHRASE')) break;
    }
  }
  return refused(
    passphrases.length > 0 ? 'WRONG_PASSPHRASE' : 'PASSPHRASE_REQUIRED',
    'An isolated Governor is restored only with its present passphrase. If that or its vault is lost, first: sudo governor isolate --undo',
  );
}

export async function receiveRestore(
  { settings: { dataDir }, reopen }: Core,
  incoming: IncomingMessage,
  asGuess: (guess: () => Promise<Reply>) => Promise<Reply>,
): Promise<Reply> {
  try {
    const request = restoreSchema.safeParse(await readHead(incoming));
    if (!request.success) throw invalid(describeIssues(request.error));
    const { files, isPreview, ...secrets } = request.data;
    const checked = await asGuess(() => checkPresentPassphrase(dataDir, secrets.passphrases));
    if (!checked.ok) return checked;

    await using folder = await newFolder();
    await unpackFolder(folder.path, files, incoming).catch((error: unknown) => {
      throw new GovernorError(
        'FILE_UNWRITABLE',
        `The service could not take the backup: ${messageOf(error)}`,
      );
    });
    if (isPreview) return ok(await previewRestore(dataDir, folder.path, secrets));
    return await reopen(() => restoreBackup(dataDir, folder.path, secrets));
  } finally {
    // A client that is still sending would see a broken pipe, and not the refusal.
    await finished(incoming.resume()).catch(() => {});
  }
}
