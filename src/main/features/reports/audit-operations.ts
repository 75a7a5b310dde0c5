import { z } from 'zod';
import { hasCode, messageOf } from '../../../shared/errors.ts';
import { ok, refused } from '../../../shared/reply.ts';
import type { Auditor } from '../../core/audit/auditor.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import type { LongJobs } from '../../platform/operations/long-jobs.ts';
import { operationNeeding } from '../../platform/operations/operation.ts';

const operation = operationNeeding<{ ledger: Ledger; auditor: Auditor; longJobs: LongJobs }>();

export const auditOperations = [
  operation({
    name: 'verify_audit',
    description:
      'Replays the journal, and names the first entry or total that was changed, removed or cut off. A finding freezes spending.',
    roles: ['operator'],
    effect: 'read',
    command: 'audit verify',
    input: z.strictObject({}),
    output: z.object({
      ok: z.literal(true),
      entries: z.int(),
      seals: z.int().describe('Entries sealed with the passphrase'),
      head: z.string().describe('The last hash. Keep it elsewhere to prove the journal later'),
    }),
    async run(_input, { ledger, auditor, longJobs }, call) {
      try {
        return await longJobs.run('verify_audit', call, async (reportProgress) => {
          await reportProgress("Checking the ledger's file");
          await ledger.checkIntegrity();
          return ok({ ok: true as const, ...(await auditor.verify(reportProgress)) });
        });
      } catch (error) {
        if (!hasCode(error, 'LEDGER_TAMPERED')) throw error;
        const next =
          'Spending is frozen. `governor audit repair` mends rows; a damaged journal needs `governor restore`.';
        return refused('LEDGER_TAMPERED', `${messageOf(error)} ${next}`);
      }
    },
  }),

  operation({
    name: 'repair_ledger',
    description:
      'Rewrites every row and total that differs from the journal, if the journal is sound. Spending stays frozen.',
    roles: ['operator'],
    effect: 'write',
    command: 'audit repair',
    input: z.strictObject({}),
    output: z.object({ rows_mended: z.int() }),
    async run(_input, { ledger, auditor, longJobs }, { signal }) {
      const rows_mended = await longJobs.run(
        'repair_ledger',
        { signal, isUrgent: () => true },
        auditor.repair,
      );
      if (rows_mended > 0) await ledger.record({ entries: [{ kind: 'ROWS_MENDED', data: { rows_mended } }] });
      return ok({ rows_mended });
    },
  }),
];
