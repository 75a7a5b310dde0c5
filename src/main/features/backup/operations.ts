import { z } from 'zod';
import { ok } from '../../../shared/reply.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { operationNeeding } from '../../platform/operations/operation.ts';
import { filePath } from '../../platform/operations/paths.ts';

const operation = operationNeeding<{
  ledger: Ledger;
  backUpTo: (folder: string) => Promise<{ encrypted: boolean }>;
}>();

export const backupOperations = [
  operation({
    name: 'backup',
    description:
      'Copies the ledger, facts, schedules, keys and the vendor to a new folder, while purchases go on. Once there is a passphrase, it is encrypted.',
    roles: ['operator'],
    effect: 'read',
    command: 'backup <path>',
    input: z.strictObject({ path: filePath.describe('A new or empty folder') }),
    output: z.object({ path: z.string(), encrypted: z.boolean() }),
    async run({ path }, { ledger, backUpTo }) {
      const { wallets } = await ledger.keyState();
      const { encrypted } = await backUpTo(path);
      // The backup is whole either way. Without the mark, the wallet only goes on asking for one.
      for (const wallet of Object.values(wallets))
        if (wallet) await ledger.markBackedUp(wallet).catch(() => {});
      return ok({ path, encrypted });
    },
  }),
];
