import { z } from 'zod';
import { ok } from '../../../shared/reply.ts';
import type { GoodsStore } from '../../core/gate/goods-store.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { storageSettingsSchema } from '../../core/ledger/records.ts';
import { defined } from '../../platform/operations/defined.ts';
import { operationNeeding } from '../../platform/operations/operation.ts';
import { diskUsers } from './shares.ts';

const operation = operationNeeding<{ ledger: Ledger; goodsStore: GoodsStore }>();

const MOST_LISTED = 10;
/** Upkeep removes whatever is left after this. */
const REMOVAL_WAIT_MS = 3_000;

const storageView = storageSettingsSchema.extend({
  has_earlier: z.boolean().describe('It has goods or inputs from before the upgrade, which are being kept'),
  agents: z
    .array(z.object({ name: z.string(), records_mb: z.number(), data_mb: z.number() }))
    .describe('What the agents nearest to their shares have stored in 24 hours, each with its children'),
});

async function viewStorage(ledger: Ledger): Promise<z.input<typeof storageView>> {
  const rounded = (megabytes = 0) => Math.round(megabytes * 10) / 10;
  return {
    ...(await ledger.storageSettings()),
    has_earlier: (await ledger.retention()).upgraded_seq > 0,
    agents: (await diskUsers(ledger)).slice(0, MOST_LISTED).map(({ root, shares: [records, data] }) => ({
      name: root,
      records_mb: rounded(records?.used),
      data_mb: rounded(data?.used),
    })),
  };
}

export const diskOperations = [
  operation({
    name: 'get_storage',
    description:
      "Gives how long goods and inputs are kept, and each agent's share of disk with what it has used.",
    roles: ['operator'],
    effect: 'read',
    command: 'storage show',
    input: z.strictObject({}),
    output: storageView,
    run: async (_input, { ledger }) => ok(await viewStorage(ledger)),
  }),

  operation({
    name: 'set_storage',
    description:
      "Changes how long goods and inputs are kept, or each agent's share of disk. What is then too old is removed for good.",
    roles: ['operator'],
    effect: 'write',
    command: 'storage set',
    input: z.strictObject(storageSettingsSchema.partial().shape),
    output: storageView,
    async run(fields, { ledger, goodsStore }, { seal }) {
      await ledger.setStorage(defined(fields), seal);
      await goodsStore.sweep(AbortSignal.timeout(REMOVAL_WAIT_MS));
      return ok(await viewStorage(ledger));
    },
  }),
];
