// Which changes need the passphrase. Commits enforce this and the audit checks it, so no operation can forget to.
import { GovernorError } from '../../../../shared/errors.ts';
import { isPublic } from '../../../../shared/networks.ts';
import { type BooksView, existing } from './books.ts';
import type { Change } from '../changes.ts';
import { guardsOf } from './guards.ts';
import type { Subject } from '../journal.ts';
import { marks } from './keys.ts';
import { POLICY_FIELDS, policyOf } from './policy.ts';
import type { Grant } from '../records.ts';
import { progressOf } from './runway/progress.ts';
import { toolsGranted } from './upstreams.ts';

export function sealKeyOf(books: BooksView): string | undefined {
  return books.get('marks', marks.sealKey)?.value;
}

export function passphraseRequired(): GovernorError {
  return new GovernorError(
    'PASSPHRASE_REQUIRED',
    'This needs the passphrase. Unlock the control room, or give it to the command at its prompt or with --passphrase-stdin.',
  );
}

export function passphraseNotSet(): GovernorError {
  return new GovernorError(
    'PASSPHRASE_NOT_SET',
    'Nothing about a public network can be set before a passphrase exists. Set one on the Wallet page, or with `governor passphrase set`.',
  );
}

/** Whether this change counts only if sealed. Throws if it is not allowed at all. */
export function needsSeal(books: BooksView, change: Change, subject: Subject): boolean {
  if (change.kind === 'PASSPHRASE_SET') return true;
  if (touchesPublicNetwork(change) && sealKeyOf(books) === undefined) throw passphraseNotSet();
  return loosens(books, change, subject) && sealKeyOf(books) !== undefined;
}

function touchesPublicNetwork({ data }: Change): boolean {
  if ('grant' in data) return data.grant.networks.some(isPublic);
  return 'network' in data && isPublic(data.network);
}

function loosens(books: BooksView, { kind, data }: Change, subject: Subject): boolean {
  switch (kind) {
    case 'POLICY_SET': {
      const current = policyOf(books, data.network);
      return POLICY_FIELDS.some((field) => isAbove(data.policy[field], current[field]));
    }
    case 'AGENT_ADDED':
      return data.token_digest !== null || data.grant.governance || data.grant.networks.some(isPublic);
    case 'AGENT_CHANGED':
      return grantsMore(data.grant, existing(books, 'agents', data.name));
    case 'NETWORK_SET': {
      const current = books.get('networks', data.network);
      const same =
        current?.rpc_url === data.rpc_url &&
        current.facilitator_url === data.facilitator_url &&
        current.wallet === data.wallet;
      return data.enabled || !same;
    }
    case 'GUARD_SET':
    case 'GUARD_REMOVED':
      return subject.agent_id === null && guardsOf(books, null).guards.some(({ name }) => name === data.name);
    case 'TOOLS_GRANTED':
      return listsMore(data.tools, toolsGranted(books, data.server, data.agent));
    case 'SESSION_CREATED':
      return data.session_cap > policyOf(books, data.network).session_cap;
    case 'SESSION_CAP_SET':
      return data.session_cap > existing(books, 'sessions', subject.session_id ?? '').session_cap;
    case 'TASKS_ROUTED_LOCAL': {
      const tasks = progressOf(books, existing(books, 'sessions', subject.session_id ?? ''));
      return tasks.some(({ id, local }) => !local && data.task_ids.includes(id));
    }

    case 'AGENT_CONFIRMED':
    case 'APPROVED':
    case 'BOOKED_AS_SPENT':
    case 'CHECKPOINT':
    // A guard may allow on a fact as well as deny on one.
    case 'GUARD_FACTS_CHANGED':
    case 'OPERATOR_SIGNED_IN':
    case 'PASSPHRASE_SET':
    case 'POLICY_ACCEPTED':
    // It excuses the payments that are found on the chain from before it.
    case 'RESTORED':
    case 'SERVICE_APPROVED':
    case 'TRANSFER_STARTED':
    case 'UNFROZEN':
    case 'UPSTREAM_SET':
      return true;

    case 'AGENT_REVOKED':
    case 'AGENT_SUSPENDED':
    case 'AUTHORIZING':
    case 'DELIVERED':
    case 'DENIED':
    case 'FROZEN':
    case 'GOODS_COLLECTED':
    case 'MODEL_USED':
    case 'JOINED':
    case 'OPERATOR_SIGNED_OUT':
    case 'OUTFLOWS_CHECKED':
    case 'PAYMENT_UNCERTAIN':
    case 'PURCHASE_REBUILT':
    case 'RELEASED':
    case 'RESERVED':
    case 'RUNWAY_STATE_CHANGED':
    case 'SERVICE_REMOVED':
    case 'SESSION_FINISHED':
    case 'SESSION_RESUMED':
    case 'SETTLED':
    case 'TASK_DONE_LOCALLY':
    case 'TASK_PAID_ELSEWHERE':
    case 'TASK_LIST_SET':
    case 'TASKS_DROPPED':
    case 'TRANSFER_ENDED':
    case 'TRANSFER_REBUILT':
    case 'TRANSLATION_USED':
    case 'UNDELIVERED_DISMISSED':
    case 'UNKNOWN_OUTFLOW':
    case 'UPSTREAM_REMOVED':
    case 'WALLET_BACKED_UP':
    case 'WALLET_LOCKED':
      return false;
  }
}

function grantsMore(next: Grant, current: Grant): boolean {
  const limits = ['per_call_cap', 'session_cap', 'daily_cap', 'expires_at'] as const;
  return (
    limits.some((limit) => isAbove(next[limit], current[limit])) ||
    (next.governance && !current.governance) ||
    listsMore(next.networks, current.networks) ||
    listsMore(next.services, current.services)
  );
}

/** Null is no limit at all. */
export function isAbove(next: bigint | number | null, current: bigint | number | null): boolean {
  return current !== null && (next === null || next > current);
}

function listsMore(next: readonly string[] | null, current: readonly string[] | null): boolean {
  return current !== null && (next === null || next.some((item) => !current.includes(item)));
}
