// What may be bought. Nothing is permitted unless it is part of Governor, an approved service, or matches a permit.
import { GovernorError, invalid } from '../../../../shared/errors.ts';
import { identifier } from '../../../../shared/fields.ts';
import type { FeatureEntry } from '../inputs.ts';
import { keyOn } from '../keys.ts';
import type { ApprovedService, Permit, Purchase } from '../records.ts';
import { priceRise, type Refusal, unknownService } from '../refusal.ts';
import { isPattern, matches } from '../url-pattern.ts';
import { lineageOf } from './agents.ts';
import { type Appliers, type Books, type BooksView, existing, type RowReader } from './books.ts';
import { recordEntries } from './projections.ts';

/** No stored permit has a colon in its id. */
export const permitIdOfService = (serviceId: string) => `service:${serviceId}`;

type Request = Pick<
  Purchase,
  'network' | 'agent_id' | 'service_id' | 'permit_id' | 'url' | 'pay_to' | 'amount'
>;

/** The permit as it stands now, which may not be as it stood at the quote. */
function permitOf(rows: RowReader, { network, service_id, permit_id, url }: Request): Permit | undefined {
  if (url !== null) return rows.get('permits', keyOn(network, permit_id ?? ''));
  const service = rows.get('services', keyOn(network, service_id));
  if (!service) return undefined;
  const terms = { match: service.url, max_amount: service.max_amount, pay_to: service.pay_to };
  return {
    permit_id: permitIdOfService(service_id),
    network,
    ...terms,
    daily_cap: null,
    agents: null,
    expires_at: null,
  };
}

/** Decides whether a request is permitted. A service has no URL to match, because the operator wrote its request. */
export function refusalByPermit(books: BooksView, request: Request): Refusal | null {
  const { url, pay_to, amount } = request;
  const permit = permitOf(books, request);
  const lineage = lineageOf(books, existing(books, 'agents', request.agent_id));
  const isCovered =
    permit !== undefined &&
    (url === null || matches(permit.match, url)) &&
    (permit.pay_to === null || permit.pay_to === pay_to) &&
    (permit.expires_at === null || permit.expires_at > books.now) &&
    lineage.some(({ name }) => permit.agents?.includes(name) ?? true);
  return isCovered ? priceRise(amount, permit.max_amount) : unknownService(request.service_id);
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
    throw invalid('match must be "*", an origin, or a URL with no query whose path may end in "*".');
  if (max_amount <= 0n) throw invalid('max_amount must be above 0.');
  const { pay_to = null, daily_cap = null, agents = null, expires_at = null } = optional;
  const data = { permit_id, network, match, max_amount, pay_to, daily_cap, agents, expires_at };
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

export const permitAppliers = {
  PERMIT_SET: (rows, permit) => rows.put('permits', keyOn(permit.network, permit.permit_id), permit),
  PERMIT_REMOVED: (rows, { network, permit_id }) => rows.put('permits', keyOn(network, permit_id), undefined),
  SERVICE_APPROVED: (rows, service) =>
    rows.put('services', keyOn(service.network, service.service_id), service),
  SERVICE_REMOVED: (rows, { network, service_id }) =>
    rows.put('services', keyOn(network, service_id), undefined),
} satisfies Partial<Appliers>;
