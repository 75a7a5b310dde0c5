import { z } from 'zod';
import { isPublic } from '../../../../shared/networks.ts';
import { ok } from '../../../../shared/reply.ts';
import type { Keyring } from '../../../core/custody/keyring.ts';
import { operationNeeding } from '../../../platform/operations/operation.ts';
import type { Settings } from '../../../platform/settings/settings.ts';
import { check, diagnosisOf, diagnosisView, fine, warning } from './findings.ts';
import { checkLedger, type LedgerParts } from './ledger.ts';
import { checkMachine } from './machine.ts';

interface Needs extends LedgerParts {
  settings: Settings;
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
      const findings = [
        ...(await checkMachine(needs.settings)),
        ...(await checkLedger(needs)),
        await check('Signing', () => signing(needs)),
      ];
      return ok(diagnosisOf(findings));
    },
  }),
];
