import { formatUsdc, smallest } from '../../../../shared/amount.ts';
import { GovernorError } from '../../../../shared/errors.ts';
import type { Network } from '../../../../shared/networks.ts';
import type { Standing } from '../../../../shared/reply.ts';
import { agentNamed, barTo } from './agents.ts';
import { type Books, type BooksView, existing } from './books.ts';
import { networkBar } from './controls.ts';
import type { Subject } from '../journal.ts';
import { scopes } from './keys.ts';
import { digestOf } from '../../../platform/digest.ts';
import { policyDigest, policyOf } from './policy.ts';
import type { Session, Task } from '../records.ts';
import { refusalError } from './refusal.ts';
import { taskListDigest } from './runway/progress.ts';
import { runwayFacts, runwayFrom } from './runway/watch.ts';
import { sessionCapOf, usedIn } from './session-budget.ts';
import { totalsOf } from './totals.ts';

/** Limits asked for one session. They can only be at or under the operator's. */
export interface Limits {
  session_cap?: bigint;
  per_call_cap?: bigint;
}

export interface SessionRequest extends Pick<Session, 'id' | 'agent_id' | 'network' | 'task' | 'runner'> {
  limits: Limits;
  /** Limits that nobody asked for this session in particular. They lower it, and never cause a refusal. */
  ambientLimits?: Limits;
  /** As `taskListInput` gives it. An empty list is no list. */
  task_list?: Task[];
}

export function subjectOf(session: Session): Subject {
  return { agent_id: session.agent_id, session_id: session.id };
}

/** With `ownerId`, another agent's session looks exactly like one that does not exist. */
export function sessionNamed(books: BooksView, id: string, ownerId: string | null = null): Session {
  const session = books.get('sessions', id);
  if (session && (ownerId === null || session.agent_id === ownerId)) return session;
  throw new GovernorError('UNKNOWN_SESSION', `There is no session "${id}". Check the name, or start one.`);
}

export function perCallCapOf(books: BooksView, session: Session): bigint {
  const agent = existing(books, 'agents', session.agent_id);
  return smallest(policyOf(books, session.network).per_call_cap, agent.per_call_cap, session.per_call_cap);
}

export function standingOf(books: BooksView, session: Session): Standing {
  return deferredStanding(books, session)();
}

/** Reads the books now and forecasts when called, for a standing that may never be shown. */
export function deferredStanding(books: BooksView, session: Session): () => Standing {
  const { settled, held } = totalsOf(books, scopes.session(session.id));
  const perCallCap = perCallCapOf(books, session);
  const facts = runwayFacts(books, session);
  return () => ({
    budget: {
      session_cap: (settled + held + facts.remaining).toString(),
      per_call_cap: perCallCap.toString(),
      settled: settled.toString(),
      held: held.toString(),
      available: facts.remaining.toString(),
    },
    runway: runwayFrom(facts),
  });
}

export function assertNameIsFree(books: BooksView, id: string): void {
  if (!books.get('sessions', id)) return;
  throw new GovernorError(
    'SESSION_EXISTS',
    `Session "${id}" already exists. Resume it, or choose another name.`,
  );
}

export function startSession(books: Books, request: SessionRequest): Session {
  const { id, agent_id, network, task, runner, limits, ambientLimits, task_list: tasks = [] } = request;
  assertNameIsFree(books, id);
  const agent = agentNamed(books, agent_id);
  const bar = barTo(agent, network, books.now) ?? networkBar(books, network);
  if (bar) throw refusalError(bar);
  assertWithinPolicy(books, request);

  const policy = policyOf(books, network);
  const session_cap = smallest(
    policy.session_cap,
    agent.session_cap,
    limits.session_cap,
    ambientLimits?.session_cap,
  );
  const askedPerCall = limits.per_call_cap ?? ambientLimits?.per_call_cap;
  const per_call_cap =
    askedPerCall === undefined ? null : smallest(askedPerCall, ambientLimits?.per_call_cap);
  const data = { network, task, runner, session_cap, per_call_cap, policy_digest: policyDigest(policy) };
  books.record({ kind: 'SESSION_CREATED', data }, { agent_id, session_id: id });
  if (tasks.length > 0)
    books.record({ kind: 'TASK_LIST_SET', data: { tasks } }, { agent_id, session_id: id });
  return existing(books, 'sessions', id);
}

/** The id that an agent's session gets when another agent has its name. No other agent can guess it. */
export function ownSessionId(books: BooksView, agentId: string, name: string): string {
  const { token_digest } = agentNamed(books, agentId);
  return `${name.slice(0, 55)}-${digestOf(`${token_digest} ${agentId} ${name}`).slice(0, 8)}`;
}

/** A client that repeats its request, as after a restart, gets its session back rather than a new budget. */
export function startOrRejoinSession(books: Books, asked: SessionRequest): Session {
  const holder = books.get('sessions', asked.id)?.agent_id ?? asked.agent_id;
  const isTaken = holder !== asked.agent_id && agentNamed(books, asked.agent_id).kind === 'external';
  const request = isTaken ? { ...asked, id: ownSessionId(books, asked.agent_id, asked.id) } : asked;
  const session = books.get('sessions', request.id);
  const same = (['agent_id', 'network', 'task', 'runner'] as const).every(
    (field) => session?.[field] === request[field],
  );
  const sameList =
    !request.task_list?.length || taskListDigest(request.task_list) === session?.task_list_digest;
  if (!session || !same || !sameList) return startSession(books, request);
  assertOpen(session);
  assertSameTerms(books, session, request.limits);
  return session;
}

export function resumeSession(books: Books, id: string, limits: Limits): Session {
  const session = sessionNamed(books, id);
  assertSameTerms(books, session, limits);
  books.record({ kind: 'SESSION_RESUMED', data: {} }, subjectOf(session));
  return existing(books, 'sessions', id);
}

export function acceptPolicy(books: Books, session: Session): Session {
  const policy_digest = policyDigest(policyOf(books, session.network));
  if (policy_digest !== session.policy_digest) {
    books.record({ kind: 'POLICY_ACCEPTED', data: { policy_digest } }, subjectOf(session));
  }
  return existing(books, 'sessions', session.id);
}

/** The first ending stands. Holds are left for the chain to end. */
export function finishSession(
  books: Books,
  session: Session,
  status: string,
  answer: string | null,
): Session {
  if (session.status !== 'OPEN') return session;
  books.record({ kind: 'SESSION_FINISHED', data: { status, answer } }, subjectOf(session));
  return existing(books, 'sessions', session.id);
}

export function setSessionCap(books: Books, session: Session, session_cap: bigint): Session {
  const used = usedIn(books, session);
  if (session_cap < used) {
    throw new GovernorError(
      'INVALID_ARGUMENTS',
      `session_cap must be at least ${used} (${formatUsdc(used)} USDC), which the session has already settled or holds.`,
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

export function assertOpen(session: Session): void {
  if (session.status === 'OPEN') return;
  throw new GovernorError(
    'SESSION_FINISHED',
    `Session "${session.id}" has ended (${session.status}). Start another.`,
  );
}

function assertWithinPolicy(
  books: BooksView,
  { agent_id, network, limits }: { agent_id: string; network: Network; limits: Limits },
): void {
  for (const field of ['session_cap', 'per_call_cap'] as const) {
    const asked = limits[field];
    const ceilings = [
      ['the policy', policyOf(books, network)[field], `policy set ${network}`],
      ['the agent', existing(books, 'agents', agent_id)[field], `agent set ${agent_id}`],
    ] as const;
    for (const [whose, ceiling, command] of ceilings) {
      if (asked === undefined || ceiling === null || asked <= ceiling) continue;
      throw new GovernorError(
        'LIMIT_ABOVE_POLICY',
        `${field} must be from 1 to ${ceiling}, the limit of ${whose}, and ${asked} was asked. ` +
          `The operator can raise it: governor ${command} --${field.replaceAll('_', '-')} ${asked}`,
      );
    }
  }
}

function assertSameTerms(books: BooksView, session: Session, limits: Limits): void {
  if (session.policy_digest !== policyDigest(policyOf(books, session.network))) {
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
      `Session "${session.id}" has a ${field} of ${current[field]}, and ${asked} is now asked. ` +
        `A session keeps the limits that it began with: drop the new limit, or start another session.`,
    );
  }
}
