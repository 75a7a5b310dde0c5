import { claimMessage, purchaseAppliers } from './apply-purchase.ts';
import { type Appliers, existing, invariant, type Sheet, type Stamp } from './books.ts';
import type { ChangeData, ChangeKind } from './changes.ts';
import { guardAppliers } from './guards.ts';
import { EVERYTHING, marks, scopes, serviceKey } from './keys.ts';
import { countTranslation, countUsage } from './model-usage.ts';
import type { Session } from './records.ts';
import { DAY, withSpend } from './rolling-window.ts';
import { runwayAppliers } from './runway/progress.ts';
import { signInAppliers } from './sign-ins.ts';
import { totalsOf } from './totals.ts';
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
  ...runwayAppliers,
  ...guardAppliers,
  ...signInAppliers,
  ...upstreamAppliers,

  POLICY_SET: (sheet, { network, policy }) => sheet.put('policies', network, policy),

  AGENT_ADDED(sheet, { name, kind, token_digest, grant }, { seq, at }) {
    invariant(!sheet.get('agents', name), 'an agent was added twice');
    sheet.put('agents', name, { name, seq, kind, token_digest, ...grant, created_at: at, revoked_at: null });
    if (token_digest !== null) sheet.put('marks', marks.token(token_digest), { value: name });
  },
  AGENT_CHANGED(sheet, { name, grant }) {
    sheet.put('agents', name, { ...existing(sheet, 'agents', name), ...grant });
  },
  AGENT_REVOKED(sheet, { name }, { at }) {
    sheet.put('agents', name, { ...existing(sheet, 'agents', name), revoked_at: at });
  },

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
  FROZEN: (sheet, freeze, { at }) => sheet.put('freezes', EVERYTHING, { ...freeze, since: at }),
  UNFROZEN: (sheet) => sheet.put('freezes', EVERYTHING, undefined),

  SESSION_CREATED(sheet, terms, { seq, at, session_id, agent_id }) {
    invariant(session_id !== null && !sheet.get('sessions', session_id), 'a session was created twice');
    const owner = existing(sheet, 'agents', agent_id ?? '');
    const session = { id: session_id, seq, agent_id: owner.name, ...terms, created_at: at };
    sheet.put('sessions', session_id, { ...session, status: 'OPEN', answer: null, task_list_digest: null });
  },
  SESSION_RESUMED: (sheet, _data, stamp) => amendSession(sheet, stamp, { status: 'OPEN', answer: null }),
  SESSION_FINISHED: (sheet, ending, stamp) => amendSession(sheet, stamp, ending),
  SESSION_CAP_SET: (sheet, cap, stamp) => amendSession(sheet, stamp, cap),
  POLICY_ACCEPTED: (sheet, accepted, stamp) => amendSession(sheet, stamp, accepted),
  MODEL_USED: (sheet, usage, { session_id }) => countUsage(sheet, session_id ?? '', usage),
  TRANSLATION_USED: countTranslation,

  TRANSFER_STARTED(sheet, { transfer_id: id, ...transfer }, { seq, at }) {
    claimMessage(sheet, transfer.payment.message, id);
    sheet.put('marks', marks.openTransfer(transfer.network), { value: id });
    const state = { status: 'AUTHORIZING', receipt: null, reason: null } as const;
    sheet.put('transfers', id, { id, seq, ...transfer, ...state, created_at: at });
  },
  TRANSFER_ENDED(sheet, { transfer_id, receipt, reason }) {
    const transfer = existing(sheet, 'transfers', transfer_id);
    invariant(transfer.status === 'AUTHORIZING', 'a transfer ended twice');
    sheet.put('marks', marks.openTransfer(transfer.network), undefined);
    const status = receipt === null ? 'RELEASED' : 'SETTLED';
    sheet.put('transfers', transfer_id, { ...transfer, status, receipt, reason });
  },

  // It may be a purchase that a restored copy has forgotten, so it uses up the wallet's day like one.
  UNKNOWN_OUTFLOW(sheet, { network, amount }, { at }) {
    const totals = totalsOf(sheet, scopes.wallet(network));
    sheet.put('totals', scopes.wallet(network), { ...totals, day: withSpend(DAY, totals.day, at, amount) });
  },
  OUTFLOWS_CHECKED(sheet, { network, wallet, cursor }) {
    sheet.put('marks', marks.outflowCursor(network, wallet), { value: cursor });
  },
};

function amendSession(sheet: Sheet, { session_id }: Stamp, fields: Partial<Session>): void {
  const session = existing(sheet, 'sessions', session_id ?? '');
  sheet.put('sessions', session.id, { ...session, ...fields });
}
