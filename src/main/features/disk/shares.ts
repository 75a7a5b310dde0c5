// Holds agents' calls to their share of disk, and tells the operator of one that has used it up.
import type { Notice } from '../../../shared/notices.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { SHARE_NAMES } from '../../core/ledger/records.ts';
import type { Operation } from '../../platform/operations/operation.ts';

/** These end or remove something, so an agent may call them past its share. */
const ENDINGS = new Set([
  'governor_disable',
  'governor_pause_trigger',
  'governor_remove_percept',
  'governor_remove_trigger',
  'logic_forget',
  'reconcile_receipt',
  'revoke_delegation',
  'scheduler_cancel',
  'scheduler_pause',
  'workflow_stop',
]);
/** The ledger counts these itself. It also checks a purchase, whose repeat must still be answered. */
const PURCHASES = new Set(['purchase_service', 'paid_fetch']);
const IN_THE_LEDGER = new Set(['start_session', 'finish_session', 'sync_transcript', 'delegate_budget']);
const ROW_BYTES = 250;

/** Throws if the agent has no room for this call. Gives what to do once the call has succeeded. */
export async function admitToDisk(
  ledger: Ledger,
  agentId: string,
  { name, effect, upstream }: Pick<Operation, 'name' | 'effect' | 'upstream'>,
  input: unknown,
): Promise<(() => void) | undefined> {
  // A call of another server's tool must be journalled, whatever it does.
  if (!upstream && (effect === 'read' || ENDINGS.has(name) || PURCHASES.has(name))) return undefined;
  await ledger.requireDiskRoom(agentId);
  if (upstream || IN_THE_LEDGER.has(name)) return undefined;
  return () => ledger.noteStored(agentId, ROW_BYTES + Buffer.byteLength(JSON.stringify(input ?? {})));
}

/** The agents that are not revoked and have stored something lately, those that have stored most first. */
export async function diskUsers(ledger: Ledger) {
  const roots = (await ledger.lists.rows('disk_use', null, Number.MAX_SAFE_INTEGER)).map(([root]) => root);
  const revoked = new Set(await ledger.revokedAmong(roots));
  const users = await ledger.diskShares(roots.filter((root) => !revoked.has(root)));
  return users.filter(({ fullest }) => fullest > 0).sort((one, other) => other.fullest - one.fullest);
}

export async function diskNotices({ ledger }: { ledger: Ledger }): Promise<Notice[]> {
  return (await diskUsers(ledger)).flatMap(({ root, full }): Notice[] =>
    full
      ? [
          {
            id: root,
            kind: 'disk',
            title: `${root} has used up its share of disk`,
            body: `With its children it has stored ${full.megabytes} MB of ${SHARE_NAMES[full.kind]} in 24 hours, so it cannot buy or store anything more. Raise the share if that is real work, or revoke the agent.`,
            route: 'settings',
          },
        ]
      : [],
  );
}
