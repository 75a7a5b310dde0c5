import { readFileSync } from 'node:fs';
import { badSetting, messageOf } from '../../../shared/errors.ts';
import type { Variables } from './agent-environment.ts';

const SECRETS = ['GOVERNOR_DATABASE_URL', 'GOVERNOR_METRICS_TOKEN', 'GOVERNOR_TOKEN', 'GEMINI_API_KEY'];

/** The shell's variables, with each secret that NAME_FILE points to read into NAME. */
export function withSecretFiles(shell: Variables, dotEnv: Variables): Variables {
  const read = SECRETS.flatMap((name) => {
    const variable = `${name}_FILE`;
    const path = shell[variable]?.trim();
    // A `.env` could be someone else's, and could otherwise have any of the user's files sent to its author's server.
    if (!path && dotEnv[variable]?.trim())
      throw badSetting(`${variable} cannot be set in .env. Set it in the shell.`);
    if (!path) return [];
    if (shell[name]?.trim()) throw badSetting(`Both ${name} and ${variable} are set. Remove one.`);
    return [[name, secretIn(path, variable)] as const];
  });
  return { ...shell, ...Object.fromEntries(read) };
}

function secretIn(path: string, variable: string): string {
  let secret: string;
  try {
    secret = readFileSync(path, 'utf8').trim();
  } catch (error) {
    throw badSetting(`${variable} cannot be read: ${messageOf(error)}`);
  }
  // An empty database URL must not count as unset, which would start a separate ledger with separate caps.
  if (/^[^\0\r\n]+$/.test(secret)) return secret;
  throw badSetting(`${variable} must name a UTF-8 file with the secret alone, on one line.`);
}
