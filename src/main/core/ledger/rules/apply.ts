import { chainKey } from '../../../../shared/networks.ts';
import type { Change, ChangeData, ChangeKind } from '../changes.ts';
import { ONLY_ROW } from '../keys.ts';
import { isAbove, policyDigest } from '../predicates.ts';
import type { FeatureChange } from '../projection.ts';
import type { Agent, Purchase, Session } from '../records.ts';
import { invariant } from '../refusal.ts';
import { purchaseAppliers } from './apply-purchase.ts';
import { transferAppliers } from './apply-transfer.ts';
import {
  amendSettings,
  type Appliers,
  type EntryHeader,
  existing,
  type RowWriter,
  settingsOf,
} from './books.ts';
import { freezeAppliers } from './controls.ts';
import { joinTree } from './delegation.ts';
import { guardAppliers } from './guards.ts';
import { permitAppliers } from './permits.ts';
import { informFollowers, reduceInto } from './projections.ts';
import { refundAppliers } from './refunds.ts';
import { signInAppliers } from './sign-ins.ts';
import { walletAppliers } from './wallet-checks.ts';

/** Turns one journal entry into rows. Live commits and the audit's replay both go through here. */
export function apply(rows: RowWriter, change: Change | FeatureChange, entry: EntryHeader): void {
  if ('projection' in change) return reduceInto(rows, change.projection, change, entry);
  applyCore(rows, change, entry);
  informFollowers(rows, change, entry);
}

function applyCore<Kind extends ChangeKind>(
  rows: RowWriter,
  change: { kind: Kind; data: ChangeData[Kind] },
  entry: EntryHeader,
): void {
  appliers[change.kind](rows, change.data, entry);
}

const appliers: Appliers = {
  ...purchaseAppliers,
  ...refundAppliers,
  ...transferAppliers,
  ...freezeAppliers,
  ...walletAppliers,
  ...guardAppliers,
  ...signInAppliers,
  ...permitAppliers,

  AUTHORIZING(rows, data, entry) {
    purchaseAppliers.AUTHORIZING(rows, data, entry);
    noteSeller(rows, existing(rows, 'purchases', data.attempt_id));
  },

  POLICY_SET(rows, { network, policy }) {
    rows.put('policies', network, policy);
    rows.put('past_policies', policyDigest(policy), policy);
  },

  AGENT_ADDED(rows, data, { seq, at }) {
    const { name, kind, token_digest, grant, parent = null, delegation = null, delegation_key = null } = data;
    invariant(!rows.get('agents', name), 'an agent was added twice');
    const root = parent === null ? null : (existing(rows, 'agents', parent).root ?? parent);
    const identity = { name, seq, kind, token_digest, parent, root, delegation, delegation_key };
    const agent = {
      ...identity,
      ...grant,
      created_at: at,
      revoked_at: null,
      suspended_at: null,
      session_cap_seq: seq,
    };
    rows.put('agents', name, agent);
    if (token_digest !== null) rows.put('tokens', token_digest, { agent_id: name });
    if (parent !== null) joinTree(rows, agent, at);
  },
  AGENT_TOKEN_REPLACED(rows, { name, ...identity }) {
    amendAgent(rows, name, identity);
    rows.put('tokens', identity.token_digest, { agent_id: name });
  },
  AGENT_CHANGED(rows, { name, grant }, { seq }) {
    const { session_cap, session_cap_seq } = existing(rows, 'agents', name);
    const isLowered = isAbove(session_cap, grant.session_cap);
    amendAgent(rows, name, { ...grant, session_cap_seq: isLowered ? seq : session_cap_seq });
  },
  AGENT_REVOKED: (rows, { name }, { at }) => amendAgent(rows, name, { revoked_at: at }),
  AGENT_SUSPENDED: (rows, { name }, { at }) => amendAgent(rows, name, { suspended_at: at }),
  AGENT_CONFIRMED: (rows, { name }) => amendAgent(rows, name, { suspended_at: null }),

  NETWORK_SET: (rows, setup) => rows.put('networks', chainKey(setup), setup),

  STORAGE_SET: (rows, settings) => rows.put('storage', ONLY_ROW, settings),

  WALLET_BACKED_UP: (rows, { wallet }, { at }) => rows.put('wallet_backups', wallet, { backed_up_at: at }),
  WALLET_LOCKED: (rows, _data, { seq }) => amendSettings(rows, { locked_seq: seq }),

  PASSPHRASE_SET(rows, { seal_key }) {
    invariant(settingsOf(rows).seal_key === null, 'the seal key was replaced');
    amendSettings(rows, { seal_key });
  },
  CHECKPOINT() {},
  RESTORED(rows, { complete }, { at }) {
    if (!complete) amendSettings(rows, { restored_at: at });
  },

  SESSION_CREATED(rows, terms, { seq, at, session_id, agent_id }) {
    invariant(session_id !== null && !rows.get('sessions', session_id), 'a session was created twice');
    const owner = existing(rows, 'agents', agent_id ?? '');
    const session = {
      id: session_id,
      seq,
      agent_id: owner.name,
      ...terms,
      follows_budget: terms.follows_budget ?? false,
      seller: null,
      session_cap_seq: seq,
      created_at: at,
    };
    rows.put('sessions', session_id, { ...session, status: 'OPEN', answer: null });
  },
  SESSION_RESUMED: (rows, _data, entry) => amendSession(rows, entry, { status: 'OPEN', answer: null }),
  SESSION_FINISHED: (rows, ending, entry) => amendSession(rows, entry, ending),
  SESSION_CAP_SET(rows, { session_cap }, entry) {
    const session = existing(rows, 'sessions', entry.session_id ?? '');
    const session_cap_seq = session_cap > session.session_cap ? entry.seq : session.session_cap_seq;
    amendSession(rows, entry, { session_cap, session_cap_seq, follows_budget: false });
  },
  POLICY_ACCEPTED: (rows, accepted, entry) => amendSession(rows, entry, accepted),
};

function noteSeller(rows: RowWriter, { session_id, pay_to, permit_id, host }: Purchase): void {
  // A model call has no payee.
  if (pay_to === null) return;
  const session = existing(rows, 'sessions', session_id);
  const { seller } = session;
  if (seller === 'several' || (seller?.pay_to === pay_to && seller.permit_id === permit_id)) return;
  rows.put('sessions', session_id, { ...session, seller: seller ? 'several' : { pay_to, permit_id, host } });
}

function amendAgent(rows: RowWriter, name: string, fields: Partial<Agent>): void {
  rows.put('agents', name, { ...existing(rows, 'agents', name), ...fields });
}

function amendSession(rows: RowWriter, { session_id }: EntryHeader, fields: Partial<Session>): void {
  const session = existing(rows, 'sessions', session_id ?? '');
  rows.put('sessions', session.id, { ...session, ...fields });
}
