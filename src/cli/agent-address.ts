import { z } from 'zod';
import { describeIssues } from '../main/platform/operations/issues.ts';
import { serverUrl } from '../main/platform/settings/agent-environment.ts';
import { readDotEnv } from '../main/platform/settings/dot-env.ts';
import { withSecretFiles } from '../main/platform/settings/secret-files.ts';
import { DEFAULT_PORT } from '../main/platform/settings/settings.ts';
import { badSetting } from '../shared/errors.ts';

const addressSchema = z.object({
  GOVERNOR_URL: serverUrl,
  GOVERNOR_TOKEN: z.string().regex(/^[\w-]+$/, "must be an agent's token, from `governor agent add NAME`"),
});

export interface Address {
  url: URL;
  token: string;
  /** The token ends when this command does. */
  isTemporary?: true;
}

/** Where a command that acts as an agent finds Governor, and with what token. */
export function readAgentAddress(): Address {
  const file = readDotEnv();
  const shell = withSecretFiles(process.env, file);
  const setting = (name: string) => shell[name]?.trim() || file[name]?.trim();
  const address = addressSchema.safeParse({
    GOVERNOR_URL: setting('GOVERNOR_URL') || `http://127.0.0.1:${DEFAULT_PORT}`,
    GOVERNOR_TOKEN: setting('GOVERNOR_TOKEN') ?? '',
  });
  if (!address.success) throw badSetting(describeIssues(address.error));

  const url = new URL('/', address.data.GOVERNOR_URL);
  // A `.env` could be someone else's, so it must not choose the server that gets a token from the shell.
  if (url.protocol === 'https:' && !shell.GOVERNOR_URL?.trim() && shell.GOVERNOR_TOKEN?.trim()) {
    throw badSetting(
      'GOVERNOR_URL is set in .env, which may not send away a token that it did not bring. Set it in the shell.',
    );
  }
  return { url, token: address.data.GOVERNOR_TOKEN };
}
