import { inBothUnits, smallest } from '../../../../shared/amount.ts';
import { GovernorError, invalid } from '../../../../shared/errors.ts';
import type { Network } from '../../../../shared/networks.ts';
import { digestOf } from '../../../platform/digest.ts';
import type { FeatureEntry, Limits, PurchaseState, SessionState } from '../inputs.ts';
import { subjectOf } from '../journal.ts';
import { MODELS_RUNNER } from '../model-inputs.ts';
import { assertOpen, policyDigest } from '../predicates.ts';
import type { Session } from '../records.ts';
import { refusalError } from '../refusal.ts';
import { availableIn, perCallCapOf, sessionCapOf, sessionTotals, spendableIn } from './accounts.ts';
import {
  agentNamed,
  capOf,
  ceilingOf,
  ensureAgent,
  lineageOf,
  overridesPolicy,
  refusalOfAgent,
  servicesOf,
} from './agents.ts';
import { type Books, type BooksView, existing } from './books.ts';
import { networkRefusal } from './controls.ts';
import { requireDiskRoom } from './disk-shares.ts';
import { awaitsCollection, unknownAttempt } from './outcomes.ts';
import { isPolicyTighter, policyOf } from './policy.ts';
import { isRepeat, recordEntries, statesOf } from './projections.ts';

export interface SessionRequest extends Pick<Session, 'id' | 'agent_id' | 'network' | 'task' | 'runner'> {
  limits: Limits;
  /** Limits that nobody asked for this session in particular. They lower it, and never cause a refusal. */
  ambientLimits?: Limits;
  /** For an agent of Governor's own, which is added if it is missing. */
  agentKind?: 'built_in' | 'demo';
  /** Features' entries that follow its creation at once. */
  entries?: readonly FeatureEntry[];
}

/** With `ownerId`, another agent's session looks exactly like one that does not exist. */
export function sessionNamed(books: BooksView, id: string, ownerId: string | null = null): Session {
  const session = books.get('sessions', id);
  if (session && (ownerId === null || session.agent_id === ownerId)) return session;
  throw new GovernorError('UNKNOWN_SESSION', `There is no session "${id}". Check the name, or start one.`);
}

export function sessionState(books: BooksView, id: string, ownerId: string | null = null): SessionState {
  const session = sessionNamed(books, id, ownerId);
  const [totals, available] = [sessionTotals(books, session), availableIn(books, session)];
  const { settled, held } = totals;
  const { spendable, limited_by, remaining } = spendableIn(books, session);
  return {
    session,
    totals,
    budget: {
      session_cap: (settled + held + available).toString(),
      per_call_cap: perCallCapOf(books, session).toString(),
      settled: settled.toString(),
      held: held.toString(),
      available: available.toString(),
      spendable: spendable.toString(),
      limited_by,
    },
    remaining,
    policy: policyOf(books, session.network),
    isPolicyTighter: isPolicyTighter(books, session),
    services: servicesOf(books, existing(books, 'agents', session.agent_id)),
    projections: statesOf(books, 'session', subjectOf(session)),
  };
}

/** A purchase, with the state of the session that asks about it. Any purchase of that session's agent is found. */
export function purchaseState(
  books: BooksView,
  attemptId: string,
  sessionId: string,
  ownerId: string | null = null,
): PurchaseState & { isUncollected: boolean } {
  const state = sessionState(books, sessionId, ownerId);
  const purchase = books.get('purchases', attemptId);
  const { name, root } = existing(books, 'agents', state.session.agent_id);
  // A child's payment that was rebuilt from the chain is booked to its root, and still answers the child's key.
  const isOwn =
    purchase?.agent_id === name || (purchase?.agent_id === root && purchase.fingerprint === purchase.id);
  if (!isOwn) throw unknownAttempt(attemptId);
  return { purchase, state, isUncollected: awaitsCollection(books, purchase) };
}

function assertNameIsFree(books: BooksView, id: string): void {
  if (!books.get('sessions', id)) return;
  throw new GovernorError(
    'SESSION_EXISTS',
    `Session "${id}" already exists. Resume it, or choose another name.`,
  );
}

export function startSession(books: Books, request: SessionRequest): Session {
  const { id, agent_id, network, task, runner, limits, ambientLimits, agentKind, entries } = request;
  assertNameIsFree(books, id);
  if (agentKind) ensureAgent(books, { name: agent_id, network, kind: agentKind });
  const agent = agentNamed(books, agent_id);
  // Model calls need no wallet, and those of Governor's own agents need no grant. Each purchase is checked for both.
  const isOwn = runner === MODELS_RUNNER && agent.kind === 'built_in';
  const refusal =
    refusalOfAgent(books, agent, isOwn ? undefined : network) ??
    (isOwn || agent.providers.length > 0 ? null : networkRefusal(books, network));
  if (refusal) throw refusalError(refusal);
  assertWithinPolicy(books, request);
  requireDiskRoom(books, agent_id);

  const policy = policyOf(books, network);
  const session_cap = smallest(
    capOf(books, network, agent_id, 'session_cap'),
    limits.session_cap,
    ambientLimits?.session_cap,
  );
  const askedPerCall = limits.per_call_cap ?? ambientLimits?.per_call_cap;
  const per_call_cap =
    askedPerCall === undefined ? null : smallest(askedPerCall, ambientLimits?.per_call_cap);
  const lineage = lineageOf(books, existing(books, 'agents', agent_id));
  const ownCaps = [limits, ambientLimits, ...lineage].map((one) => one?.session_cap ?? null);
  const follows_budget =
    (overridesPolicy(lineage.at(-1)) && ownCaps.every((cap) => cap === null)) || undefined;
  const data = {
    network,
    task,
    runner,
    session_cap,
    per_call_cap,
    follows_budget,
    policy_digest: policyDigest(policy),
  };
  books.record({ kind: 'SESSION_CREATED', data }, { agent_id, session_id: id });
  recordEntries(books, entries, { agent_id, session_id: id });
  return existing(books, 'sessions', id);
}

/** The id that an agent's session gets when another agent has its name. No other agent can guess it. */
export function ownSessionId(books: BooksView, agentId: string, name: string): string {
  const { token_digest } = agentNamed(books, agentId);
  return `${name.slice(0, 55)}-${digestOf(`${token_digest} ${agentId} ${name}`).slice(0, 8)}`;
}

/** A client that repeats its request, as after a restart, gets its session back rather than a new budget. */
export function startOrRejoinSession(books: Books, asked: SessionRequest & { keepsName?: boolean }): Session {
  const holder = books.get('sessions', asked.id)?.agent_id ?? asked.agent_id;
  const isTaken =
    holder !== asked.agent_id && !asked.keepsName && books.get('agents', asked.agent_id)?.kind === 'external';
  const request = isTaken ? { ...asked, id: ownSessionId(books, asked.agent_id, asked.id) } : asked;
  const session = books.get('sessions', request.id);
  const same = (['agent_id', 'network', 'task', 'runner'] as const).every(
    (field) => session?.[field] === request[field],
  );
  if (!session || !same || request.entries?.some((entry) => !isRepeat(books, entry, subjectOf(session))))
    return startSession(books, request);
  assertOpen(session);
  assertSameTerms(books, session, request.limits);
  return session;
}

export function resumeSession(books: Books, { id, limits = {} }: { id: string; limits?: Limits }): Session {
  const session = sessionNamed(books, id);
  assertSameTerms(books, session, limits);
  books.record({ kind: 'SESSION_RESUMED', data: {} }, subjectOf(session));
  return existing(books, 'sessions', id);
}

export function acceptPolicy(books: Books, id: string): Session {
  const session = sessionNamed(books, id);
  const policy_digest = policyDigest(policyOf(books, session.network));
  if (policy_digest !== session.policy_digest) {
    books.record({ kind: 'POLICY_ACCEPTED', data: { policy_digest } }, subjectOf(session));
  }
  return existing(books, 'sessions', session.id);
}

export interface Ending {
  id: string;
  ownerId?: string | null;
  status: string;
  answer?: string | null;
  /** Features' entries, which are recorded even if the session has ended already. */
  entries?: readonly FeatureEntry[];
}

/** Only the first ending counts. Holds are left for the chain to end. */
export function finishSession(
  books: Books,
  { id, ownerId, status, answer = null, entries }: Ending,
): Session {
  const session = sessionNamed(books, id, ownerId);
  recordEntries(books, entries, subjectOf(session));
  if (session.status !== 'OPEN') return session;
  books.record({ kind: 'SESSION_FINISHED', data: { status, answer } }, subjectOf(session));
  return existing(books, 'sessions', session.id);
}

export function setSessionCap(
  books: Books,
  { id, session_cap }: Pick<Session, 'id' | 'session_cap'>,
): Session {
  const session = sessionNamed(books, id);
  const { settled, held } = sessionTotals(books, session);
  const used = settled + held;
  if (session_cap < used) {
    throw invalid(
      `session_cap must be at least ${inBothUnits(used)}, which the session has already settled or holds.`,
    );
  }
  const setTo = (cap: bigint) =>
    books.record({ kind: 'SESSION_CAP_SET', data: { session_cap: cap } }, subjectOf(session));
  // Its agent's lower cap is written down first, so that going above it is a raise, which takes the passphrase.
  const inForce = sessionCapOf(books, session);
  if (inForce < session.session_cap && session_cap > inForce) setTo(inForce);
  setTo(session_cap);
  return existing(books, 'sessions', session.id);
}

function assertWithinPolicy(
  books: BooksView,
  { agent_id, network, limits }: { agent_id: string; network: Network; limits: Limits },
): void {
  const lineage = lineageOf(books, existing(books, 'agents', agent_id));
  const root = lineage.at(-1);
  for (const field of ['session_cap', 'per_call_cap'] as const) {
    const [asked, flag] = [limits[field], `--${field.replaceAll('_', '-')}`];
    const [owner, command] = overridesPolicy(root)
      ? ['the agent', `agent set ${root?.name} ${field === 'session_cap' ? '--budget' : flag}`]
      : ['the policy', `policy set ${network} ${flag}`];
    const ceilings = [
      [owner, ceilingOf(books, network, lineage, field), command] as const,
      ...lineage.map((one) => ['the agent', one[field], `agent set ${one.name} ${flag}`] as const),
    ];
    for (const [whose, ceiling, cure] of ceilings) {
      if (asked === undefined || ceiling === null || asked <= ceiling) continue;
      throw new GovernorError(
        'LIMIT_ABOVE_POLICY',
        `${field} must be at most ${inBothUnits(ceiling)}, the limit of ${whose}, and ${inBothUnits(asked)} was asked. ` +
          `The operator can raise it: governor ${cure} ${asked}`,
      );
    }
  }
}

function assertSameTerms(books: BooksView, session: Session, limits: Limits): void {
  if (isPolicyTighter(books, session)) {
    throw new GovernorError(
      'POLICY_CHANGED',
      `The ${session.network} policy has changed since session "${session.id}" began. ` +
        `The operator can accept that: governor session accept-policy ${session.id}`,
    );
  }
  assertWithinPolicy(books, { ...session, limits });
  const current = { session_cap: sessionCapOf(books, session), per_call_cap: perCallCapOf(books, session) };
  for (const field of ['session_cap', 'per_call_cap'] as const) {
    const asked = limits[field];
    // Going on under a lower limit than was asked is safe. Going on under a higher one is not.
    if (asked === undefined || asked >= current[field]) continue;
    throw new GovernorError(
      'POLICY_CHANGED',
      `Session "${session.id}" has a ${field} of ${inBothUnits(current[field])}, and ${inBothUnits(asked)} is now asked. ` +
        `A session keeps the limits that it began with: drop the new limit, or start another session.`,
    );
  }
}
