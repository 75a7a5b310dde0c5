// Which changes need the passphrase. Commits enforce this and the audit checks it, so no operation can forget to.
import { chainKey, isPublic } from '../../../../shared/networks.ts';
import { digestOf } from '../../../platform/digest.ts';
import type { Change, ChangeData } from '../changes.ts';
import { type Entry, type Subject, toJson } from '../journal.ts';
import { allowsMore, isAbove, listsMore } from '../predicates.ts';
import type { FeatureChange, Projection } from '../projection.ts';
import type { Grant } from '../records.ts';
import { passphraseNotSet } from '../refusal.ts';
import { isSignedWith } from '../token-keys.ts';
import { ceilingOf, GRANT_LIMITS, grantOf, lineageOf } from './agents.ts';
import { type BooksView, existing, settingsOf } from './books.ts';
import { guardsOf } from './guards.ts';
import { policyOf } from './policy.ts';
import { stateOf } from './projections.ts';

export function sealKeyOf(books: BooksView): string | undefined {
  return settingsOf(books).seal_key ?? undefined;
}

/** Whether this change counts only if sealed. Throws if it is not allowed at all. */
export function needsSeal(books: BooksView, change: Change | FeatureChange, subject: Subject): boolean {
  if ('projection' in change) {
    const { projection } = change;
    return (
      sealKeyOf(books) !== undefined &&
      projection.loosens?.(stateOf(books, projection, subject), change) === true
    );
  }
  if (change.kind === 'PASSPHRASE_SET') return true;
  if (touchesPublicNetwork(change) && sealKeyOf(books) === undefined) throw passphraseNotSet();
  return loosens(books, change, subject) && sealKeyOf(books) !== undefined;
}

const TIGHTENINGS = new Set<string>([
  'AGENT_CHANGED',
  'AGENT_REVOKED',
  'AGENT_SUSPENDED',
  'GUARD_SET',
  'NETWORK_SET',
  'OPERATOR_SIGNED_OUT',
  'PERMIT_REMOVED',
  'POLICY_SET',
  'SERVICE_REMOVED',
  'SESSION_CAP_SET',
  'WALLET_LOCKED',
] satisfies Change['kind'][]);

/** Whether an entry may take something away, which an older copy of the ledger would give back. */
export function tightens(
  { kind, data }: Pick<Entry, 'kind' | 'data'>,
  projections: readonly Projection[],
): boolean {
  // A ledger that was tampered with must be neither sealed nor remembered as the true one.
  if (kind === 'FROZEN') return !data.includes('"cause":"tampering"');
  if (kind === 'SESSION_FINISHED') return data.includes('"status":"STOPPED"');
  if (kind === 'RELEASED') return data.includes('"code":"APPROVAL_DENIED"');
  return (
    TIGHTENINGS.has(kind) || projections.some((one) => 'tighten' in one && Object.hasOwn(one.entries, kind))
  );
}

function touchesPublicNetwork({ data }: Change): boolean {
  if ('grant' in data) return data.grant.networks.some(isPublic);
  return 'network' in data && isPublic(data.network);
}

function loosens(books: BooksView, { kind, data }: Change, subject: Subject): boolean {
  switch (kind) {
    case 'POLICY_SET': {
      const current = policyOf(books, data.network);
      return allowsMore(data.policy, current) || data.policy.time_zone !== current.time_zone;
    }
    case 'AGENT_ADDED': {
      if (data.parent !== undefined) return !isSignedByParent(books, data.parent, data);
      const { governance, overrides_policy, networks, providers } = data.grant;
      return (
        data.token_digest !== null ||
        governance ||
        overrides_policy ||
        providers.length > 0 ||
        networks.some(isPublic)
      );
    }
    case 'AGENT_CHANGED':
      return grantsMore(data.grant, existing(books, 'agents', data.name));
    case 'NETWORK_SET': {
      const current = books.get('networks', chainKey(data));
      const same =
        current?.rpc_url === data.rpc_url &&
        current.facilitator_url === data.facilitator_url &&
        current.wallet === data.wallet;
      return data.enabled || !same;
    }
    case 'GUARD_SET':
    case 'GUARD_REMOVED':
      return subject.agent_id === null && guardsOf(books, null).guards.some(({ name }) => name === data.name);
    case 'SESSION_CREATED': {
      const lineage = lineageOf(books, existing(books, 'agents', subject.agent_id ?? ''));
      return data.session_cap > ceilingOf(books, data.network, lineage, 'session_cap');
    }
    case 'SESSION_CAP_SET':
      return data.session_cap > existing(books, 'sessions', subject.session_id ?? '').session_cap;

    case 'AGENT_CONFIRMED':
    case 'AGENT_TOKEN_REPLACED':
    case 'APPROVED':
    case 'BOOKED_AS_SPENT':
    case 'CHECKPOINT':
    // A guard may allow on a fact as well as deny on one.
    case 'GUARD_FACTS_CHANGED':
    case 'OPERATOR_SIGNED_IN':
    case 'PASSPHRASE_SET':
    case 'PERMIT_SET':
    case 'POLICY_ACCEPTED':
    // It excuses the payments that are found on the chain from before it.
    case 'RESTORED':
    case 'SERVICE_APPROVED':
    // It can destroy goods, as well as give agents more room.
    case 'STORAGE_SET':
    case 'TRANSFER_STARTED':
    case 'UNFROZEN':
      return true;

    case 'AGENT_REVOKED':
    case 'AGENT_SUSPENDED':
    case 'ANSWERED_FREE':
    case 'AUTHORIZING':
    case 'DELIVERED':
    case 'DENIED':
    case 'FROZEN':
    case 'GOODS_COLLECTED':
    case 'JOINED':
    case 'OPERATOR_SIGNED_OUT':
    case 'OUTFLOWS_CHECKED':
    case 'PAYMENT_NOT_FINAL':
    case 'PAYMENT_RENEWED':
    case 'PAYMENT_UNCERTAIN':
    case 'PERMIT_REMOVED':
    case 'PURCHASE_REBUILT':
    case 'RECEIPT_CHANGED':
    case 'REFUNDED':
    case 'RELEASED':
    case 'RESERVED':
    case 'RESTORE_WAIT_SET':
    case 'SERVICE_REMOVED':
    case 'SESSION_FINISHED':
    case 'SESSION_RESUMED':
    case 'SETTLED':
    case 'TRANSFER_ENDED':
    case 'TRANSFER_REBUILT':
    case 'UNDELIVERED_DISMISSED':
    case 'UNKNOWN_OUTFLOW':
    case 'WALLET_BACKED_UP':
    case 'WALLET_LOCKED':
      return false;
  }
}

/** The digest that a parent signs. Its fields are in a fixed order, so that it is the same after a replay. */
export function signedPartOf(child: ChangeData['AGENT_ADDED']): string {
  const { name, kind, token_digest, delegation_key, parent, delegation, grant } = child;
  const identity = [name, kind, token_digest, delegation_key, parent, delegation?.label, delegation?.salt];
  return digestOf(toJson([...identity, grantOf(grant)]));
}

/** A child's token spends its ancestors' money, so only the holder of its parent's token may add one without a seal. */
function isSignedByParent(books: BooksView, parent: string, child: ChangeData['AGENT_ADDED']): boolean {
  const key = existing(books, 'agents', parent).delegation_key;
  return (
    key !== null && child.signature !== undefined && isSignedWith(key, signedPartOf(child), child.signature)
  );
}

function grantsMore(next: Grant, current: Grant): boolean {
  const { default_network } = next;
  return (
    GRANT_LIMITS.some((limit) => isAbove(next[limit], current[limit])) ||
    (['governance', 'overrides_policy'] as const).some((flag) => next[flag] && !current[flag]) ||
    (['networks', 'services', 'providers', 'tools'] as const).some((list) =>
      listsMore(next[list], current[list]),
    ) ||
    (default_network !== null && default_network !== current.default_network && isPublic(default_network))
  );
}
