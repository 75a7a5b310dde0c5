// What may be bought. Nothing is permitted unless it is part of Governor, an approved service, or matches a permit.
import { formatUsdc } from '../../../../shared/amount.ts';
import { GovernorError, invalid } from '../../../../shared/errors.ts';
import { identifier } from '../../../../shared/fields.ts';
import type { FeatureEntry } from '../inputs.ts';
import { keyOn } from '../keys.ts';
import type { ApprovedService, Permit, Purchase } from '../records.ts';
import { priceRise, type Refusal, unknownService } from '../refusal.ts';
import { ANY_SELLER, isPattern, matches, originOf, withoutQuery } from '../url-pattern.ts';
import { accountState } from './accounts.ts';
import { rootNameOf, servicesOf } from './agents.ts';
import {
  type Appliers,
  type Books,
  type BooksView,
  existing,
  type RowReader,
  type RowWriter,
} from './books.ts';
import { recordEntries } from './projections.ts';

/** No stored permit has a colon in its id. */
export const permitIdOfService = (serviceId: string) => `service:${serviceId}`;

type Request = Pick<
  Purchase,
  'network' | 'agent_id' | 'service_id' | 'permit_id' | 'url' | 'pay_to' | 'amount'
>;

type Contact = Pick<Purchase, 'network' | 'agent_id'> & { url: string };
type Quoted = Pick<Purchase, 'pay_to' | 'amount'>;

const MOST_PERMITS_FOR_AN_ORIGIN = 100;

const indexKey = ({ network, match }: Pick<Permit, 'network' | 'match'>) => keyOn(network, originOf(match));
const idsAt = (rows: RowReader, key: string) => rows.get('permit_index', key)?.permit_ids ?? [];

/** The permit as it stands now, which may not be as it stood at the quote. */
function permitOf(
  rows: RowReader,
  { network, service_id, permit_id, url, pay_to }: Request,
): Permit | undefined {
  if (url !== null) return rows.get('permits', keyOn(network, permit_id ?? ''));
  const service = rows.get('services', keyOn(network, service_id));
  if (!service) return undefined;
  const payee = service.other_payees.find((one) => one === pay_to) ?? service.pay_to;
  const terms = { match: service.url, max_amount: service.max_amount, pay_to: payee };
  return {
    permit_id: permitIdOfService(service_id),
    network,
    ...terms,
    daily_cap: null,
    agents: null,
    expires_at: null,
  };
}

/** A child has the permits of the agent that the operator added. Its own name is its parent's choice, so it counts for nothing. */
function isOpenTo(books: BooksView, { agents, expires_at }: Permit, agentId: string): boolean {
  if (expires_at !== null && expires_at <= books.now) return false;
  return agents === null || agents.includes(rootNameOf(books, agentId));
}

/** Those of these permits that an agent may use now. One that is limited to some services may use none. */
export function permitsOpenTo(books: BooksView, agentId: string, permits: readonly Permit[]): Permit[] {
  if (servicesOf(books, existing(books, 'agents', agentId))) return [];
  return permits.filter((permit) => isOpenTo(books, permit, agentId));
}

/** The permits under which this agent may contact a URL, the narrowest pattern first. */
export function permitsFor(books: BooksView, { network, agent_id, url }: Contact): Permit[] {
  const covering = [...new Set([originOf(url), ANY_SELLER])]
    .flatMap((origin) => idsAt(books, keyOn(network, origin)))
    .map((id) => existing(books, 'permits', keyOn(network, id)))
    .filter(({ match }) => matches(match, url));
  return permitsOpenTo(books, agent_id, covering).sort((one, other) => other.match.length - one.match.length);
}

/**
 * The permit that a quote is booked under. Permits add up, so that removing one can never allow more. If none allows
 * the quote, this is the one that comes nearest, and its refusal is reported.
 */
export function permitToPay(books: BooksView, quote: Contact & Quoted): Permit | undefined {
  const { network, amount } = quote;
  const covering = permitsFor(books, quote);
  const forPayee = covering.filter((permit) => allowsPayee(permit, quote));
  const forPrice = forPayee.filter(({ max_amount }) => amount <= max_amount);
  const hasRoom = ({ permit_id: name }: Permit) =>
    accountState(books, { kind: 'permit', network, name }).limits.every(
      ({ cap, used }) => amount <= cap - used,
    );
  const dearest = forPayee.toSorted((one, other) => (one.max_amount < other.max_amount ? 1 : -1))[0];
  return forPrice.find(hasRoom) ?? forPrice[0] ?? dearest ?? covering[0];
}

const allowsPayee = (permit: Permit, { pay_to }: Quoted) =>
  permit.pay_to === null || permit.pay_to === pay_to;

export function notPermitted(url: string): Refusal {
  const seller = withoutQuery(url).slice(0, 200) || 'that URL';
  return {
    code: 'UNKNOWN_SERVICE',
    reason: `No permit lets this agent buy from ${seller}, so it was not contacted. The operator can permit it under Needs you, or with: governor permit add`,
  };
}

/** Decides whether a request is permitted. A service has no URL to match, because the operator wrote its request. */
export function refusalByPermit(books: BooksView, request: Request): Refusal | null {
  const { url, amount } = request;
  const permit = permitOf(books, request);
  if (url === null) {
    return permit && allowsPayee(permit, request)
      ? priceRise(amount, permit.max_amount)
      : unknownService(request.service_id);
  }
  if (!permit || !matches(permit.match, url) || !isOpenTo(books, permit, request.agent_id)) {
    const reason = 'No permit covers this request any longer. Nothing was signed.';
    return { code: 'UNKNOWN_SERVICE', reason };
  }
  if (!allowsPayee(permit, request)) {
    const reason = `The seller asks to be paid at ${request.pay_to}, and its permit allows only ${permit.pay_to}. Nothing was signed.`;
    return { code: 'UNKNOWN_SERVICE', reason };
  }
  if (amount <= permit.max_amount) return null;
  const reason = `The seller asks ${formatUsdc(amount)} USDC, above the ${formatUsdc(permit.max_amount)} that its permit allows. Nothing was signed.`;
  return { code: 'PRICE_CHANGED', reason };
}

export function setPermit(
  books: Books,
  {
    permit_id,
    network,
    match,
    max_amount,
    ...optional
  }: Pick<Permit, 'permit_id' | 'network' | 'match' | 'max_amount'> & Partial<Permit>,
): Permit {
  if (!identifier.safeParse(permit_id).success)
    throw invalid('permit_id must be letters, digits, "_" or "-".');
  if (!isPattern(match))
    throw invalid(
      'match must be "*", an origin such as https://api.example.com, or a URL with no query whose path may end in "*".',
    );
  if (max_amount <= 0n) throw invalid('max_amount must be above 0.');
  const { pay_to = null, daily_cap = null, agents = null, expires_at = null } = optional;
  const data = { permit_id, network, match, max_amount, pay_to, daily_cap, agents, expires_at };
  if (idsAt(books, indexKey(data)).filter((id) => id !== permit_id).length >= MOST_PERMITS_FOR_AN_ORIGIN)
    throw invalid(`One origin may have at most ${MOST_PERMITS_FOR_AN_ORIGIN} permits. Remove one first.`);
  books.record({ kind: 'PERMIT_SET', data });
  return data;
}

export function removePermit(
  books: Books,
  { network, permit_id }: Pick<Permit, 'network' | 'permit_id'>,
): void {
  if (!books.get('permits', keyOn(network, permit_id)))
    throw new GovernorError('UNKNOWN_PERMIT', `There is no permit "${permit_id}" on ${network}.`);
  books.record({ kind: 'PERMIT_REMOVED', data: { network, permit_id } });
}

export function removeServices(
  books: Books,
  {
    services,
    entries,
  }: {
    services: readonly Pick<ApprovedService, 'network' | 'service_id'>[];
    entries?: readonly FeatureEntry[];
  },
): void {
  for (const { network, service_id } of services) {
    if (!books.get('services', keyOn(network, service_id)))
      throw new GovernorError('UNKNOWN_SERVICE', `"${service_id}" is not an approved service on ${network}.`);
    books.record({ kind: 'SERVICE_REMOVED', data: { network, service_id } });
  }
  recordEntries(books, entries);
}

function dropPermit(rows: RowWriter, { network, permit_id }: Pick<Permit, 'network' | 'permit_id'>): void {
  const permit = rows.get('permits', keyOn(network, permit_id));
  if (!permit) return;
  const permit_ids = idsAt(rows, indexKey(permit)).filter((id) => id !== permit_id);
  rows.put('permit_index', indexKey(permit), permit_ids.length > 0 ? { permit_ids } : undefined);
  rows.put('permits', keyOn(network, permit_id), undefined);
}

export const permitAppliers = {
  PERMIT_SET(rows, permit) {
    dropPermit(rows, permit);
    rows.put('permits', keyOn(permit.network, permit.permit_id), permit);
    const key = indexKey(permit);
    rows.put('permit_index', key, { permit_ids: [...idsAt(rows, key), permit.permit_id] });
  },
  PERMIT_REMOVED: dropPermit,
  SERVICE_APPROVED: (rows, service) =>
    rows.put('services', keyOn(service.network, service.service_id), service),
  SERVICE_REMOVED: (rows, { network, service_id }) =>
    rows.put('services', keyOn(network, service_id), undefined),
} satisfies Partial<Appliers>;
