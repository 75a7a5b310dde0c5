import type { Output } from '../../client/operations.ts';

export type Settings = Output<'get_gemini_settings'>;

export const BACKEND_NAMES: Record<Settings['backend'], string> = {
  developer: 'Developer API',
  vertex: 'Google Cloud',
};

export const KEY_PLACES: Record<Settings['next_key_place'], string> = {
  vault: 'encrypted under your passphrase',
  keychain: "encrypted by this system's keychain",
  memory: 'in memory only, until Governor quits',
};
