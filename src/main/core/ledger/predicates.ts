// Plain questions about rows, which features may ask too.
import type { Payment } from '../../../shared/commerce.ts';
import { DEFAULT_CHAIN } from '../../../shared/networks.ts';
import { GovernorError } from '../../../shared/errors.ts';
import { isModelCall } from '../../../shared/model-calls.ts';
import { digestOf } from '../../platform/digest.ts';
import { type Policy, POLICY_FIELDS, type Purchase, type Session } from './records.ts';

/** Whether money has gone, or may yet go. Any other purchase signed nothing that can land. */
export function isLive(purchase: Purchase): boolean {
  return purchase.status !== 'DENIED' && purchase.status !== 'RELEASED';
}

/** Whether a purchase in this state holds funds, and has not ended. */
export const isHeld = (status: string | undefined) => status === 'RESERVED' || status === 'AUTHORIZING';

/** Starts the fingerprint of a caller's own HTTP request. */
export const REQUEST_PREFIX = 'http-';

export const isRequest = ({ fingerprint }: Pick<Purchase, 'fingerprint'>) =>
  fingerprint.startsWith(REQUEST_PREFIX);

/** An approved HTTP request is paid only when it is made again. */
export const awaitsCaller = (purchase: Purchase | undefined) =>
  purchase?.status === 'RESERVED' && purchase.approved && isRequest(purchase);

/** The seller delivered without asking for payment. */
export const isFree = ({ code }: Pick<Purchase, 'code'>) => code === 'FREE';

/** A metered purchase that is delivered, and whose hold only waits for the chain to make its amount final. */
export const awaitsFinality = ({ status, metered, goods_seq }: Purchase) =>
  status === 'AUTHORIZING' && metered && goods_seq !== null;

/** Well beyond the longest time window and the slowest chain's finality. */
const FINALITY_MS = 60 * 60_000;

/** Such a hold needs nobody, unless it has lasted too long. */
export const endsByItself = (hold: Purchase, now: number) =>
  isModelCall(hold) || (awaitsFinality(hold) && Math.abs(now - (hold.authorized_at ?? now)) < FINALITY_MS);

export const isPaidFor = (purchase: Purchase) => purchase.status === 'SETTLED' || awaitsFinality(purchase);

/** Whether a retry may sign its payment again, with a new time window. */
export const isRenewable = ({ status, payment, goods_seq }: Purchase) =>
  status === 'AUTHORIZING' && goods_seq === null && payment?.renewals !== undefined;

export function isUndelivered(purchase: Purchase): boolean {
  return purchase.status === 'SETTLED' && purchase.goods_seq === null;
}

export function assertOpen(session: Session): void {
  if (session.status === 'OPEN') return;
  throw new GovernorError(
    'SESSION_FINISHED',
    `Session "${session.id}" has ended (${session.status}). Start another.`,
  );
}

/** Whether the next limit allows more than the current one. Null is no limit at all. */
export function isAbove(next: bigint | number | null, current: bigint | number | null): boolean {
  return current !== null && (next === null || next > current);
}

/** Whether the next list has something that the current one lacks. Null is everything. */
export function listsMore(next: readonly string[] | null, current: readonly string[] | null): boolean {
  return current !== null && (next === null || next.some((item) => !current.includes(item)));
}

/** What both lists have. Null is everything. */
export function common<Item>(one: Item[] | null, other: Item[] | null): Item[] | null {
  return one === null ? other : one.filter((item) => other?.includes(item) ?? true);
}

/** A policy with no monthly cap has the digest that format 1 gave it. */
export function policyDigest(policy: Policy): string {
  const fields = POLICY_FIELDS.filter((field) => field !== 'wallet_monthly_cap' || policy[field] !== null);
  return digestOf(fields.map((field) => policy[field]).join());
}

/** Whether the next policy allows anything that the current one does not. */
export const allowsMore = (next: Policy, current: Policy) =>
  POLICY_FIELDS.some((field) => isAbove(next[field], current[field]));

/** A payment of format 1 names no chain. Nor does a model call, which has no payee. */
export const chainOfPayment = (
  { chain }: Payment,
  { network, pay_to }: Pick<Purchase, 'network' | 'pay_to'>,
) => chain ?? (network === 'sandbox' || pay_to === null ? null : DEFAULT_CHAIN);
