import { rmSync } from 'node:fs';
import { z } from 'zod';
import { timeOrNull } from '../../../shared/fields.ts';
import { ok } from '../../../shared/reply.ts';
import type { Auditor } from '../../core/audit/auditor.ts';
import { type Custody, secretText } from '../../core/custody/custody.ts';
import { newPassphrase, passphrase } from '../../core/custody/fields.ts';
import type { Keyring } from '../../core/custody/keyring.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import type { LongJobs } from '../../platform/operations/long-jobs.ts';
import { operationNeeding } from '../../platform/operations/operation.ts';
import { filePath } from '../../platform/operations/paths.ts';
import { writeSecretFile } from '../../platform/storage/private-file.ts';
import { spendersView, whoMaySpend } from './spenders.ts';

interface Needs {
  ledger: Ledger;
  auditor: Auditor;
  longJobs: LongJobs;
  custody: Custody;
  keyring: Keyring;
}

const operation = operationNeeding<Needs>();

const custodyView = z.object({
  passphrase_set: z.boolean(),
  signing_unlocked: z.boolean().describe('Whether agents can pay on public networks'),
  control_room_unlocked_until: z.iso
    .datetime()
    .nullable()
    .describe('Until then, it may loosen limits without asking'),
  keychain: z.enum(['unavailable', 'off', 'on']),
});

async function custodyReply({ custody, keyring }: Needs) {
  await custody.obeyLock();
  const until = keyring.attendedUntil();
  return ok({
    passphrase_set: await custody.hasVault(),
    signing_unlocked: keyring.isUnlocked(),
    control_room_unlocked_until: timeOrNull(until),
    keychain: custody.keychainState(),
  });
}

export const custodyOperations = [
  operation({
    name: 'get_custody',
    description: 'Says whether a passphrase is set, and what is unlocked.',
    roles: ['operator'],
    effect: 'read',
    command: 'passphrase status',
    input: z.strictObject({}),
    output: custodyView,
    run: (_input, needs) => custodyReply(needs),
  }),

  operation({
    name: 'set_passphrase',
    description:
      'Sets the passphrase that public networks need. From then on, whatever loosens a limit needs it. It cannot be recovered.',
    roles: ['operator'],
    effect: 'write',
    command: 'passphrase set',
    input: z.strictObject({ new_passphrase: newPassphrase }),
    output: custodyView,
    async run({ new_passphrase }, needs, call) {
      // The first seal vouches for all that came before it. A second passphrase is refused, with no audit.
      if ((await needs.ledger.sealKey()) === undefined)
        await needs.longJobs.run('set_passphrase', call, (reportProgress) =>
          needs.auditor.verify(reportProgress),
        );
      needs.custody.unlock(await needs.custody.create(new_passphrase), call);
      return custodyReply(needs);
    },
  }),

  operation({
    name: 'change_passphrase',
    description:
      'Changes the passphrase. Unlock files and remote sign-ins stop working; older backups still open with the old one.',
    roles: ['operator'],
    effect: 'write',
    command: 'passphrase change',
    input: z.strictObject({ passphrase, new_passphrase: newPassphrase }),
    output: custodyView,
    async run(input, needs) {
      await needs.custody.changePassphrase(input.passphrase, input.new_passphrase);
      await needs.ledger.endSignIns({ entries: [{ kind: 'PASSPHRASE_CHANGED', data: {} }] });
      return custodyReply(needs);
    },
  }),

  operation({
    name: 'unlock',
    description:
      'Lets the running app sign on public networks until it is locked or quits, and says who may spend.',
    roles: ['operator'],
    effect: 'write',
    command: 'wallet unlock',
    input: z.strictObject({ passphrase }),
    output: custodyView,
    async run(input, needs, call) {
      needs.custody.unlock(await needs.custody.open(input.passphrase), call);
      const message = await whoMaySpend(needs.auditor);
      return { ...(await custodyReply(needs)), message };
    },
  }),

  operation({
    name: 'list_spenders',
    description: 'Lists the agents that may spend test or real money, as the verified journal gives them.',
    roles: ['operator'],
    effect: 'read',
    command: 'wallet spenders',
    input: z.strictObject({}),
    output: spendersView,
    run: async (_input, { auditor }) => ok(spendersView.encode(await auditor.spenders())),
  }),

  operation({
    name: 'lock',
    description:
      'Locks the keys of public networks in every process on this ledger. Each refuses purchases there until it is unlocked.',
    roles: ['operator'],
    effect: 'write',
    command: 'wallet lock',
    input: z.strictObject({
      keep_signing: z
        .boolean()
        .default(false)
        .describe('Lock the control room only, and let agents go on paying'),
    }),
    output: custodyView,
    async run({ keep_signing }, needs) {
      if (keep_signing) needs.keyring.leave();
      else await needs.custody.lock();
      return custodyReply(needs);
    },
  }),

  operation({
    name: 'remember_in_keychain',
    description:
      "Lets the desktop app unlock signing from the system's keychain when it starts. That allows signing only.",
    roles: ['operator'],
    effect: 'write',
    command: 'wallet keychain-on',
    input: z.strictObject({ passphrase }),
    output: custodyView,
    async run(input, needs) {
      needs.custody.remember((await needs.custody.open(input.passphrase)).vault);
      await needs.ledger
        .record({ entries: [{ kind: 'KEYCHAIN_UNLOCK_ENABLED', data: {} }] })
        .catch((error: unknown) => {
          needs.custody.forget();
          throw error;
        });
      return custodyReply(needs);
    },
  }),

  operation({
    name: 'forget_keychain',
    description: 'Stops unlocking from the keychain.',
    roles: ['operator'],
    effect: 'write',
    command: 'wallet keychain-off',
    input: z.strictObject({}),
    output: custodyView,
    async run(_input, needs) {
      needs.custody.forget();
      return custodyReply(needs);
    },
  }),

  operation({
    name: 'write_unlock_file',
    description:
      'Writes a secret with which `serve` can unlock signing (GOVERNOR_UNLOCK_FILE). Whoever reads it and the vault has the wallet keys.',
    roles: ['operator'],
    effect: 'write',
    command: 'wallet unlock-file <path>',
    input: z.strictObject({ path: filePath, passphrase }),
    output: z.object({ path: z.string() }),
    async run({ path, ...input }, { custody, ledger }) {
      writeSecretFile(path, secretText((await custody.open(input.passphrase)).vault));
      await ledger
        .record({ entries: [{ kind: 'UNLOCK_FILE_WRITTEN', data: {} }] })
        .catch((error: unknown) => {
          rmSync(path, { force: true });
          throw error;
        });
      return ok({ path });
    },
  }),
];
