import type { Reply } from './reply.ts';

export interface RestoreSecrets {
  /** Each is tried on every vault, here and in the backup. */
  passphrases: string[];
  /** Sets the present vault aside unopened, if the backup has one of its own. */
  skipPresentVault?: boolean;
}

/** What a restore does, in sentences. */
export interface RestorePreview {
  /** Null for a backup that does not say. */
  made_at: string | null;
  entries: number;
  lost: string[];
  kept: string[];
  /** What waits for the operator afterwards. */
  held: string[];
  keys: string[];
}

export interface Restored extends RestorePreview {
  /** The folder with the files that were replaced. */
  replaced: string | null;
}

export const PREVIEW_SECTIONS = [
  ['lost', 'Lost'],
  ['kept', 'Kept'],
  ['held', 'Waiting for you'],
  ['keys', 'Keys'],
] as const;

export const PASSPHRASE_LABELS: Record<string, string> = {
  PASSPHRASE_REQUIRED: 'Passphrase',
  BACKUP_PASSPHRASE_REQUIRED: "The backup's passphrase",
  PRESENT_PASSPHRASE_REQUIRED: 'The present passphrase',
};

/** A window never names a folder. The main process remembers the one that the user chose. */
export interface RestoreRequests {
  /** Returns the folder's name. Null if the user cancels. */
  chooseBackup: () => Promise<string | null>;
  /** Changes nothing, and stops no agent. */
  previewRestore: (secrets: RestoreSecrets) => Promise<Reply<RestorePreview>>;
  /** Closes the core, restores the backup, and opens the core again. */
  confirmRestore: (secrets: RestoreSecrets) => Promise<Reply<Restored>>;
  /** Why the ledger cannot be opened. Null while it is open. */
  getDamage: () => Promise<string | null>;
}
