// All that can be asked of the ledger. Each query is a pure function of one consistent state.
import { type Network, NETWORKS } from '../../../shared/networks.ts';
import { accountsOf, accountState, leftOf, limitsOn } from './rules/accounts.ts';
import {
  agentNamed,
  agentWithToken,
  capOf,
  grantInForce,
  isRevoked,
  lineageOf,
  mayGovern,
  refusalOfAgent,
  requireMayAct,
  rootNameOf,
  servicesOf,
} from './rules/agents.ts';
import { agentState, spendableBy } from './rules/agent-terms.ts';
import { awaitingDecision, causeOfExpiry } from './rules/approvals.ts';
import { sealKeyOf } from './rules/authority.ts';
import type { BooksView } from './rules/books.ts';
import { isClockSetBack, timeOf } from './rules/clock.ts';
import {
  freezeReasons,
  freezeRefusal,
  isBackedUp,
  keyStateOf,
  networkRefusal,
  setupOf,
  setupsOn,
} from './rules/controls.ts';
import { liveTreeOf } from './rules/delegation.ts';
import { diskSharesOf, requireDiskRoom, storageSettingsOf } from './rules/disk-shares.ts';
import { countSeenBy, guardsOf } from './rules/guards.ts';
import { checkPurchase } from './rules/holds.ts';
import { transferMemo } from './rules/memos.ts';
import { checkModelCall, refusalOfProvider } from './rules/model-calls.ts';
import { isDemoHold, purchaseNamed } from './rules/outcomes.ts';
import { outflowCursorOf, unplacedMemos } from './rules/outflows.ts';
import { permitsFor, permitsOpenTo } from './rules/permits.ts';
import { policyOf } from './rules/policy.ts';
import { refusalByFeatures, statesOf } from './rules/projections.ts';
import { signingCheck } from './rules/refusals.ts';
import { retentionOf } from './rules/retention.ts';
import { signInCheck } from './rules/seller-sign-ins.ts';
import { ownSessionId, purchaseState, sessionNamed, sessionState } from './rules/sessions.ts';
import { signInState } from './rules/sign-ins.ts';
import { refusalByStuckHolds } from './rules/stuck-holds.ts';
import { openTransferOn, transferUnder } from './rules/transfers.ts';
import { restoreWaitOf, restoreWaitsOn } from './rules/wallet-checks.ts';
import type { Subject } from './journal.ts';
import { keyOn } from './keys.ts';
import type { Projection } from './projection.ts';
import { DAY, sumWithin } from './rolling-window.ts';
import type { Account, Purchase, Table } from './records.ts';

/** What binds an agent on a network. A built-in agent may not exist yet. */
function agentLimits(books: BooksView, network: Network, name: string) {
  const agent = books.get('agents', name);
  return {
    agent,
    policy: policyOf(books, network),
    per_call_cap: capOf(books, network, name, 'per_call_cap'),
    session_cap: capOf(books, network, name, 'session_cap'),
    services: agent ? servicesOf(books, agent) : null,
    refusal: agent ? refusalOfAgent(books, agent, network) : null,
    accounts: accountsOf(books, { network, agent_id: name }).map((account) => accountState(books, account)),
  };
}

/** For the auditor. Null if the journal no longer ends at `seq`, as the rows could then not be compared. */
function rowsAt(books: BooksView, seq: number, keys: readonly { table: Table; key: string }[]) {
  return books.head().seq === seq ? keys.map(({ table, key }) => books.get(table, key)) : null;
}

const QUERIES = {
  head: (books: BooksView) => books.head(),
  now: (books: BooksView) => books.now,
  position: (books: BooksView) => ({ head: books.head(), now: books.now }),
  isClockSetBack,
  rowsAt,
  /** The state of each projection that has this scope, by name, with the time that a reducer would be given. */
  projectionStates: (books: BooksView, scope: Projection['scope'], subject?: Subject) => ({
    states: statesOf(books, scope, subject),
    time: timeOf(books),
  }),

  sealKey: sealKeyOf,
  keyState: keyStateOf,
  signInState,
  freezeReasons,
  freezeRefusal,
  policy: policyOf,
  networkSetup: setupOf,
  networkSetups: setupsOn,
  /** Those that are on, and have a wallet if they need one. */
  readyNetworks: (books: BooksView) => NETWORKS.filter((network) => !networkRefusal(books, network)),
  isBackedUp,

  agent: agentNamed,
  findAgent: (books: BooksView, name: string) => books.get('agents', name),
  /** What the agent and all its ancestors allow. */
  grantInForce: (books: BooksView, name: string) => grantInForce(books, agentNamed(books, name)),
  /** The agent's name, and those of its ancestors. */
  lineage: (books: BooksView, name: string) =>
    lineageOf(books, agentNamed(books, name)).map((one) => one.name),
  agentState,
  childrenOf: (books: BooksView, name: string) =>
    liveTreeOf(books, agentNamed(books, name), books.now)
      .filter(({ parent }) => parent === name)
      .map((child) => agentState(books, child.name)),
  agentStates: (books: BooksView, names: readonly string[]) => names.map((name) => agentState(books, name)),
  agentWithToken,
  revokedAmong: (books: BooksView, names: readonly string[]) =>
    names.filter((name) => isRevoked(books, name)),
  requireMayAct,
  mayGovern,
  /** The global projections, for an agent that may act, and the agent whose grants it has. */
  projectionStatesFor(this: void, books: BooksView, agentId: string) {
    requireMayAct(books, agentId);
    return { states: statesOf(books, 'global'), root: rootNameOf(books, agentId) };
  },
  agentLimits,
  accountState,
  /** Those of these accounts' agents that have no parent, with the last day's spending of each one's tree. */
  rootsAmong: (books: BooksView, accounts: readonly Account[]) =>
    accounts
      .filter(({ name }) => !books.get('agents', name)?.parent)
      .map((account) => {
        const state = accountState(books, account);
        const { spendable } = spendableBy(books, account.name, account.network);
        return { ...state, spendable, settled_today: sumWithin(DAY, state.totals.day, timeOf(books)) };
      }),
  minuteRoom(this: void, books: BooksView, network: Network) {
    const minute = limitsOn(books, { network }).find(({ period }) => period === 'minute');
    return { left: minute ? leftOf(minute) : 0n, now: books.now };
  },
  accountStates: (books: BooksView, accounts: readonly Account[]) =>
    accounts.map((account) => accountState(books, account)),

  storageSettings: storageSettingsOf,
  retention: retentionOf,
  requireDiskRoom,
  diskShares: (books: BooksView, names: readonly string[]) => names.map((name) => diskSharesOf(books, name)),
  refusalByStuckHolds,

  guards: guardsOf,
  guardsFor: (books: BooksView, agentId: string) => ({
    seq: books.head().seq,
    /** The agent's own first, and its root's last. */
    lineage: lineageOf(books, agentNamed(books, agentId)).map(
      ({ name }) => [name, guardsOf(books, name)] as const,
    ),
    operators: guardsOf(books, null),
  }),
  rootIdOf: (books: BooksView, agentId: string) => agentNamed(books, agentId).root ?? agentId,
  /** Whether every purchase of this agent's is refused, whatever the guards would say. */
  isStopped: (books: BooksView, agentId: string) =>
    (freezeRefusal(books) ?? refusalOfAgent(books, agentNamed(books, agentId))) !== null,
  countSeenBy,

  session: sessionNamed,
  findSession: (books: BooksView, id: string) => books.get('sessions', id),
  ownSessionId,
  sessionState,
  sessionStates: (books: BooksView, ids: readonly string[]) => ids.map((id) => sessionState(books, id)),

  /** The keys come with it, so that a purchase which follows a lock is refused before it holds anything. */
  serviceToBuy: (books: BooksView, network: Network, id: string) => ({
    service: books.get('services', keyOn(network, id)),
    keys: keyStateOf(books),
  }),
  permitsFor,
  permitsOpenTo,
  refusalByFeatures,
  checkPurchase,
  signingCheck,
  signInCheck,
  refusalOfProvider,
  checkModelCall,
  awaitingDecision,
  purchase: purchaseNamed,
  findPurchase: (books: BooksView, id: string) => books.get('purchases', id),
  purchaseState,
  withoutDemoHolds: (books: BooksView, holds: readonly Purchase[]) =>
    holds.filter((hold) => !isDemoHold(books, hold)),
  expiredAmong: (books: BooksView, holds: readonly Purchase[]) =>
    holds.filter((hold) => causeOfExpiry(books, hold)),

  openTransfer: openTransferOn,
  transferUnder,
  transferMemo,
  outflowCursor: outflowCursorOf,
  unplacedMemos,
  restoreWait: restoreWaitOf,
  restoreWaits: restoreWaitsOn,
};

export type Queries = {
  [Name in keyof typeof QUERIES]: (typeof QUERIES)[Name] extends (
    books: BooksView,
    ...rest: infer Arguments
  ) => infer Result
    ? (...rest: Arguments) => Promise<Result>
    : never;
};

/** Runs a question on one consistent state: the stored rows, the verified replica or a snapshot. */
export type Read = <Result>(question: (books: BooksView) => Result) => Promise<Result>;

export function bindQueries(read: Read): Queries {
  const bound = Object.entries<(books: BooksView, ...rest: never[]) => unknown>(QUERIES).map(
    ([name, query]) => [name, (...rest: never[]) => read((books) => query(books, ...rest))],
  );
  // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- each query keeps its name and its arguments
  return Object.fromEntries(bound) as Queries;
}
