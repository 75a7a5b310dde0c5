import { z } from 'zod';
import { ok } from '../../../../shared/reply.ts';
import type { Keyring } from '../../../core/custody/keyring.ts';
import type { Ledger } from '../../../core/ledger/ledger.ts';
import { operationNeeding } from '../../../platform/operations/operation.ts';
import type { FeatureStorage } from '../../../platform/storage/feature-storage.ts';
import type { Settings } from '../../../platform/settings/settings.ts';
import type { Auditor } from '../../../core/audit/auditor.ts';
import { VAULT_NAME } from '../../../core/custody/vault.ts';
import { checkBooks } from './books.ts';
import { check, diagnosisOf, diagnosisView, fine, warning } from './findings.ts';
import { checkMachine } from './machine.ts';
import { isPublic } from '../../../../shared/networks.ts';

interface Needs {
  settings: Settings;
  featureStorage: FeatureStorage;
  ledger: Ledger;
  auditor: Auditor;
  keyring: Keyring;
}

const operation = operationNeeding<Needs>();

async function signing({ ledger, keyring }: Needs) {
  if (keyring.isUnlocked()) return fine('The wallet is unlocked.');
  const isNeeded = (await ledger.readyNetworks()).some(isPublic);
  if (!isNeeded) return fine('Play money needs no unlocking.');
  return warning(
    'The wallet is locked, so nothing is paid on a public network. To unlock it: governor wallet unlock',
  );
}

export const doctorOperations = [
  operation({
    name: 'diagnose',
    description:
      "Checks the running core's machine, books and networks. `governor doctor` also reads every page and replays the journal.",
    roles: ['operator'],
    effect: 'read',
    input: z.strictObject({}),
    output: diagnosisView,
    async run(_input, needs) {
      const { settings, featureStorage, ledger, auditor } = needs;
      return ok(
        diagnosisOf([
          ...(await checkMachine(settings)),
          ...(await checkBooks({
            ledger,
            trusted: auditor.verified,
            vault: featureStorage.file(VAULT_NAME),
          })),
          await check('Signing', () => signing(needs)),
        ]),
      );
    },
  }),
];
