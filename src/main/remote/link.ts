// The remote server that this machine operates. While remote.json exists, the app and the CLI open no local ledger.
// Like the tokens in owner.json, its token can read and tighten limits, but loosening needs the passphrase.
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { GovernorError } from '../../shared/errors.ts';
import { writePrivateFile } from '../plumbing/storage/private-file.ts';

const linkSchema = z.object({
  url: z.string(),
  token: z.string().regex(/^[\w-]+$/),
  ca: z.string().optional(),
});
export type Link = z.output<typeof linkSchema>;

const linkPath = (dataDir: string) => join(dataDir, 'remote.json');

/** A damaged file is an error, because ignoring it would send a freeze to the wrong ledger. */
export function readLink(dataDir: string): Link | null {
  const path = linkPath(dataDir);
  if (!existsSync(path)) return null;
  try {
    return linkSchema.parse(JSON.parse(readFileSync(path, 'utf8')));
  } catch {
    throw new GovernorError(
      'INVALID_SETTINGS',
      `${path} is damaged. Delete it, and connect to the server again.`,
    );
  }
}

export const writeLink = (dataDir: string, link: Link) =>
  writePrivateFile(linkPath(dataDir), JSON.stringify(link));
export const removeLink = (dataDir: string) => rmSync(linkPath(dataDir), { force: true });

/** Guards commands that work only on a local ledger. */
export function assertNotLinked(dataDir: string): void {
  const link = readLink(dataDir);
  if (!link) return;
  throw new GovernorError(
    'INVALID_SETTINGS',
    `This machine operates the server at ${link.url}, and this cannot be done from afar. Do it at the server, or first: governor remote disconnect`,
  );
}
