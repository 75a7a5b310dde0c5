import { purchaseAppliers } from './apply-purchase.ts';
import { transferAppliers } from './apply-transfer.ts';
import { isAbove } from './authority.ts';
import { type Appliers, existing, invariant, type Sheet, type Stamp } from './books.ts';
import type { ChangeData, ChangeKind } from '../changes.ts';
import { freezeAppliers } from './controls.ts';
import { guardAppliers } from './guards.ts';
import { marks, serviceKey } from './keys.ts';
import { countTranslation, countUsage } from './model-usage.ts';
import type { Agent, Session } from '../records.ts';
import { runwayAppliers } from './runway/progress.ts';
import { signInAppliers } from './sign-ins.ts';
import { upstreamAppliers } from './upstreams.ts';

/** Turns one journal entry into rows. Live commits and the audit's replay both go through here. */
export function apply<Kind extends ChangeKind>(
  sheet: Sheet,
  change: { kind: Kind; data: ChangeData[Kind] },
  stamp: Stamp,
): void {
  appliers[change.kind](sheet, change.data, stamp);
}

const appliers: Appliers = {
  ...purchaseAppliers,
  ...transferAppliers,
  ...freezeAppliers,
  ...runwayAppliers,
  ...guardAppliers,
  ...signInAppliers,
  ...upstreamAppliers,

  POLICY_SET: (sheet, { network, policy }) => sheet.put('policies', network, policy),

  AGENT_ADDED(sheet, { name, kind, token_digest, grant }, { seq, at }) {
    invariant(!sheet.get('agents', name), 'an agent was added twice');
    const state = { created_at: at, revoked_at: null, suspended_at: null, session_cap_seq: seq };
    sheet.put('agents', name, { name, seq, kind, token_digest, ...grant, ...state });
    if (token_digest !== null) sheet.put('marks', marks.token(token_digest), { value: name });
  },
  AGENT_CHANGED(sheet, { name, grant }, { seq }) {
    const { session_cap, session_cap_seq } = existing(sheet, 'agents', name);
    const isLowered = isAbove(session_cap, grant.session_cap);
    amendAgent(sheet, name, { ...grant, session_cap_seq: isLowered ? seq : session_cap_seq });
  },
  AGENT_REVOKED: (sheet, { name }, { at }) => amendAgent(sheet, name, { revoked_at: at }),
  AGENT_SUSPENDED: (sheet, { name }, { at }) => amendAgent(sheet, name, { suspended_at: at }),
  AGENT_CONFIRMED: (sheet, { name }) => amendAgent(sheet, name, { suspended_at: null }),

  SERVICE_APPROVED(sheet, service) {
    sheet.put('services', serviceKey(service.network, service.service_id), service);
  },
  SERVICE_REMOVED(sheet, { network, service_id }) {
    sheet.put('services', serviceKey(network, service_id), undefined);
  },
  NETWORK_SET: (sheet, setup) => sheet.put('networks', setup.network, setup),

  WALLET_BACKED_UP: (sheet, { wallet }) => sheet.put('marks', marks.backedUp(wallet), { value: '' }),
  WALLET_LOCKED: (sheet, _data, { seq }) => sheet.put('marks', marks.lastLock, { value: String(seq) }),

  PASSPHRASE_SET(sheet, { seal_key }) {
    invariant(!sheet.get('marks', marks.sealKey), 'the seal key was replaced');
    sheet.put('marks', marks.sealKey, { value: seal_key });
  },
  CHECKPOINT() {},
  RESTORED(sheet, { complete }, { at }) {
    if (!complete) sheet.put('marks', marks.restoredAt, { value: String(at) });
  },

  SESSION_CREATED(sheet, terms, { seq, at, session_id, agent_id }) {
    invariant(session_id !== null && !sheet.get('sessions', session_id), 'a session was created twice');
    const owner = existing(sheet, 'agents', agent_id ?? '');
    const session = {
      id: session_id,
      seq,
      agent_id: owner.name,
      ...terms,
      session_cap_seq: seq,
      created_at: at,
    };
    sheet.put('sessions', session_id, { ...session, status: 'OPEN', answer: null, task_list_digest: null });
  },
  SESSION_RESUMED: (sheet, _data, stamp) => amendSession(sheet, stamp, { status: 'OPEN', answer: null }),
  SESSION_FINISHED: (sheet, ending, stamp) => amendSession(sheet, stamp, ending),
  SESSION_CAP_SET(sheet, { session_cap }, stamp) {
    const session = existing(sheet, 'sessions', stamp.session_id ?? '');
    const session_cap_seq = session_cap > session.session_cap ? stamp.seq : session.session_cap_seq;
    amendSession(sheet, stamp, { session_cap, session_cap_seq });
  },
  POLICY_ACCEPTED: (sheet, accepted, stamp) => amendSession(sheet, stamp, accepted),
  MODEL_USED: (sheet, usage, { session_id }) => countUsage(sheet, session_id ?? '', usage),
  TRANSLATION_USED: countTranslation,
};

function amendAgent(sheet: Sheet, name: string, fields: Partial<Agent>): void {
  sheet.put('agents', name, { ...existing(sheet, 'agents', name), ...fields });
}

function amendSession(sheet: Sheet, { session_id }: Stamp, fields: Partial<Session>): void {
  const session = existing(sheet, 'sessions', session_id ?? '');
  sheet.put('sessions', session.id, { ...session, ...fields });
}
