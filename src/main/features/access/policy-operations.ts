import { z } from 'zod';
import { boundedText, MAX_PAGE, nextPage, pageFields, timeText } from '../../../shared/fields.ts';
import { type Network, networkName } from '../../../shared/networks.ts';
import { ok } from '../../../shared/reply.ts';
import type { Auditor } from '../../core/audit/auditor.ts';
import { changeSchemas } from '../../core/ledger/changes.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { freezeCause, type FreezeReason, type Policy, policySchema } from '../../core/ledger/records.ts';
import { defined } from '../../platform/operations/defined.ts';
import { operationNeeding } from '../../platform/operations/operation.ts';
import { whoMaySpend } from './spenders.ts';

const operation = operationNeeding<{ ledger: Ledger; auditor: Auditor }>();

const policyView = z.object({ network: networkName, ...policySchema.shape });
const viewPolicy = (network: Network, policy: Policy) => policyView.encode({ network, ...policy });

const reasonView = z.object({ cause: freezeCause, reason: z.string(), since: z.iso.datetime() });

export const freezeView = reasonView
  .extend({ reasons: z.array(reasonView).describe('Each one, oldest first') })
  .describe('The most serious cause, all the reasons in one text, and when the first arose')
  .nullable();

export function viewFreeze(causes: readonly FreezeReason[]): z.input<typeof freezeView> {
  const reasons = causes.map((one) => ({ ...one, since: timeText(one.since) }));
  const cause = freezeCause.options.findLast((name) => reasons.some((one) => one.cause === name));
  if (!reasons[0] || !cause) return null;
  return { cause, reason: reasons.map(({ reason }) => reason).join(' '), since: reasons[0].since, reasons };
}

const freezeState = z.object({ frozen: z.boolean(), freeze: freezeView });

export const policyOperations = [
  operation({
    name: 'get_policy',
    description: "Gives a network's caps, in atomic USDC.",
    roles: ['operator'],
    effect: 'read',
    command: 'policy show [network]',
    input: z.strictObject({ network: networkName.default('sandbox') }),
    output: policyView,
    run: async ({ network }, { auditor }) =>
      ok(viewPolicy(network, await auditor.trusted(network).policy(network))),
  }),

  operation({
    name: 'set_policy',
    description:
      "Changes some of a network's caps, in atomic USDC. They apply at once, except that open sessions keep their own cap.",
    roles: ['operator'],
    effect: 'write',
    command: 'policy set [network]',
    input: z.strictObject({ network: networkName.default('sandbox'), ...policySchema.partial().shape }),
    output: policyView,
    async run({ network, ...fields }, { ledger, auditor }, { seal }) {
      // The fields left out are carried over, and must not be carried from an edited row into a sealed entry.
      await auditor.trusted(network).policy(network);
      return ok(viewPolicy(network, await ledger.setPolicy({ network, ...defined(fields) }, seal)));
    },
  }),

  operation({
    name: 'get_policy_history',
    description: 'Lists the changes of policy, on one network or on all, newest first.',
    roles: ['operator'],
    effect: 'read',
    command: 'policy history',
    input: z.strictObject({ network: networkName.optional(), ...pageFields }),
    output: z.object({
      changes: z.array(
        z.object({ seq: z.int(), time: z.iso.datetime(), sealed: z.boolean(), ...policyView.shape }),
      ),
      next: z.int().nullable(),
    }),
    async run({ network: asked, before, limit }, { ledger }) {
      const found = [];
      // The network is inside each entry's data, so the journal is read until the page is full.
      let next: number | null | undefined = before;
      while (next !== null && found.length < limit) {
        const entries = await ledger.lists.entries(
          { session_id: null, kind: 'POLICY_SET' },
          { before: next, limit: MAX_PAGE },
        );
        for (const { seq, at, seal, data } of entries) {
          const { network, policy } = changeSchemas.POLICY_SET.parse(JSON.parse(data));
          if (network === (asked ?? network))
            found.push({ seq, time: timeText(at), sealed: seal !== null, ...viewPolicy(network, policy) });
        }
        next = nextPage(entries, MAX_PAGE);
      }
      const changes = found.slice(0, limit);
      return ok({ changes, next: nextPage(changes, limit) });
    },
  }),

  operation({
    name: 'freeze',
    description: 'Stops all signing at once, on every network, until it is lifted. It survives a restart.',
    roles: ['operator'],
    effect: 'write',
    command: 'freeze [reason]',
    input: z.strictObject({ reason: boundedText(500).default('Spending was frozen by hand.') }),
    output: freezeState,
    run: async ({ reason }, { ledger }, { seal }) =>
      ok({ frozen: true, freeze: viewFreeze(await ledger.freeze({ cause: 'operator', reason }, seal)) }),
  }),

  operation({
    name: 'unfreeze',
    description:
      'Lifts the freeze, and gives every reason that it had. After tampering, the ledger must first pass its audit.',
    roles: ['operator'],
    effect: 'write',
    command: 'unfreeze',
    input: z.strictObject({}),
    output: freezeState.extend({ lifted: z.array(reasonView) }),
    async run(_input, { ledger, auditor }, { seal }) {
      if (viewFreeze(await ledger.freezeReasons())?.cause === 'tampering') await auditor.acceptIfSound(seal);
      const lifted = viewFreeze(await ledger.unfreeze(undefined, seal))?.reasons ?? [];
      const reply = ok({ frozen: false, freeze: null, lifted });
      // The ledger may be an older copy, in which a revoked agent is not revoked.
      if (!lifted.some(({ cause }) => cause === 'tampering')) return reply;
      return { ...reply, message: await whoMaySpend(auditor) };
    },
  }),
];
