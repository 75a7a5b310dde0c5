// Every way to change the ledger. Each command is a pure rule, and all that it records is committed together.
import type { Goods } from '../../../shared/commerce.ts';
import type { Network } from '../../../shared/networks.ts';
import { changeAgent, openAgent } from './rules/agent-terms.ts';
import {
  addAgent,
  changeGrant,
  confirmAgent,
  ensureAgent,
  replaceToken,
  revokeAgent,
} from './rules/agents.ts';
import { approve, authorize, deny, expire } from './rules/approvals.ts';
import type { Books } from './rules/books.ts';
import { noteClockSetBack } from './rules/clock.ts';
import {
  bindSealKey,
  disableNetwork,
  freeze,
  lockWallet,
  markBackedUp,
  setNetwork,
  unfreeze,
} from './rules/controls.ts';
import { delegate, revokeDelegation } from './rules/delegation.ts';
import { storageSettingsOf } from './rules/disk-shares.ts';
import { changeGuardFacts, removeGuard, setGuard } from './rules/guards.ts';
import { join, recordFreeAnswer, reserve } from './rules/holds.ts';
import { endModelCall, holdModelCall } from './rules/model-calls.ts';
import {
  bookAsSpent,
  collectGoods,
  dismissUndelivered,
  keepHold,
  recordGoods,
  releaseSigned,
  settle,
} from './rules/outcomes.ts';
import { recordOutflows } from './rules/outflows.ts';
import { removePermit, removeServices, setPermit } from './rules/permits.ts';
import { setFirstPolicy, setPolicy } from './rules/policy.ts';
import { recordEntries } from './rules/projections.ts';
import {
  acceptPolicy,
  finishSession,
  resumeSession,
  sessionState,
  setSessionCap,
  startOrRejoinSession,
  startSession,
} from './rules/sessions.ts';
import { recordRefund } from './rules/refunds.ts';
import { endSignIns, signIn, signOut } from './rules/sign-ins.ts';
import { endTransfer, startTransfer } from './rules/transfers.ts';
import { renew } from './rules/renewals.ts';
import { setRestoreWait } from './rules/wallet-checks.ts';
import type { ChangeData } from './changes.ts';
import type { Delivery, FeatureEntry, Intent, Offer, PurchaseState, RestoreWait, Seal } from './inputs.ts';
import type { Subject } from './journal.ts';
import type { ApprovedService, FreezeReason, Policy, Purchase, Session, StorageSettings } from './records.ts';
import type { Refusal } from './refusal.ts';
import { NO_RULING, type Ruling } from './ruling.ts';

type Rule<Input, Result> = (books: Books, input: Input) => Result;

/** Makes a rule about a session answer with the session's state. */
const withSession =
  <Input>(rule: Rule<Input, Session>) =>
  (books: Books, input: Input) =>
    sessionState(books, rule(books, input).id);

/** Makes a rule about a purchase answer with the state of the purchase's session too. */
const withPurchase =
  <Input>(rule: Rule<Input, Purchase>) =>
  (books: Books, input: Input): PurchaseState => {
    const purchase = rule(books, input);
    return { purchase, state: sessionState(books, purchase.session_id) };
  };

interface Quoted {
  offer: Offer | Refusal;
  ruling?: Ruling;
}

const COMMANDS = {
  /** Journals features' own entries. */
  record: (books: Books, { entries, subject }: { entries: readonly FeatureEntry[]; subject?: Subject }) =>
    recordEntries(books, entries, subject),
  checkpoint: (books: Books, occasion: string) => books.record({ kind: 'CHECKPOINT', data: { occasion } }),
  noteClockSetBack,

  freeze: (books: Books, { cause, reason }: Omit<FreezeReason, 'since'>) => freeze(books, cause, reason),
  unfreeze,
  bindSealKey,
  lockWallet,
  signIn,
  signOut,
  endSignIns,
  setFirstPolicy,
  setPolicy: (books: Books, { network, ...fields }: { network: Network } & Partial<Policy>) =>
    setPolicy(books, network, fields),
  setNetwork,
  disableNetwork,
  markBackedUp,
  setStorage: (books: Books, fields: Partial<StorageSettings>) =>
    books.record({ kind: 'STORAGE_SET', data: { ...storageSettingsOf(books), ...fields } }),

  addAgent,
  ensureAgent,
  changeGrant,
  openAgent,
  changeAgent,
  replaceToken,
  delegate,
  revokeDelegation,
  revokeAgent,
  confirmAgent,

  /** An `ownerId` of null is the operator. */
  setGuard: (books: Books, { ownerId, guard }: { ownerId: string | null; guard: ChangeData['GUARD_SET'] }) =>
    setGuard(books, ownerId, guard),
  removeGuard: (books: Books, { ownerId, name }: { ownerId: string | null; name: string }) =>
    removeGuard(books, ownerId, name),
  changeGuardFacts,

  setPermit,
  removePermit,
  approveService: (books: Books, data: ApprovedService) => books.record({ kind: 'SERVICE_APPROVED', data }),
  removeServices,

  startSession: withSession(startSession),
  startOrRejoinSession: withSession(startOrRejoinSession),
  resumeSession: withSession(resumeSession),
  finishSession: withSession(finishSession),
  setSessionCap: withSession(setSessionCap),
  acceptPolicy: withSession(acceptPolicy),

  reserve: withPurchase((books, { intent, offer, ruling }: Quoted & { intent: Intent }) =>
    reserve(books, intent, offer, ruling),
  ),
  join: (books: Books, { intent, attemptId }: { intent: Intent; attemptId: string }) =>
    join(books, intent, attemptId),
  recordFreeAnswer: withPurchase((books, { intent, goods }: { intent: Intent; goods: Goods }) =>
    recordFreeAnswer(books, intent, goods),
  ),
  approve,
  deny: withPurchase((books, { attemptId, note }: { attemptId: string; note?: string }) =>
    deny(books, attemptId, note),
  ),
  expire,
  authorize: withPurchase((books, { attemptId, offer, ruling = NO_RULING }: Quoted & { attemptId: string }) =>
    authorize(books, attemptId, offer, ruling),
  ),
  renew: withPurchase((books, { attemptId, offer, ruling = NO_RULING }: Quoted & { attemptId: string }) =>
    renew(books, attemptId, offer, ruling),
  ),
  settle: withPurchase(settle),
  release: withPurchase(releaseSigned),
  keepHold: withPurchase(keepHold),
  bookAsSpent: withPurchase(bookAsSpent),
  recordGoods: (
    books: Books,
    { attemptId, ...delivery }: { attemptId: string } & Omit<Delivery, 'problem'>,
  ) => recordGoods(books, attemptId, delivery),
  collectGoods,
  dismissUndelivered: withPurchase(dismissUndelivered),
  recordRefund,

  holdModelCall,
  endModelCall,

  startTransfer,
  endTransfer,
  recordOutflows,
  setRestoreWait,
  endRestoreWait: (books: Books, wait: RestoreWait) => setRestoreWait(books, { wait, until: null }),
};

/** The operator's ways to stop spending. No agent can call one, so none can use up the room that is kept for them. */
const STOPS: readonly string[] = [
  'freeze',
  'revokeAgent',
  'lockWallet',
  'disableNetwork',
  'endSignIns',
] satisfies (keyof Commands)[];

export type Commands = {
  [Name in keyof typeof COMMANDS]: (typeof COMMANDS)[Name] extends (
    books: Books,
    input: infer Input,
  ) => infer Result
    ? (input: unknown extends Input ? void : Input, seal?: Seal) => Promise<Result>
    : never;
};

/** Runs a rule, and answers once what it recorded is durable. Rules that arrive together share one commit. */
export type Commit = <Result>(
  rule: (books: Books) => Result,
  seal?: Seal,
  isStop?: boolean,
) => Promise<Result>;

export function bindCommands(commit: Commit): Commands {
  const bound = Object.entries<(books: Books, input: never) => unknown>(COMMANDS).map(([name, command]) => [
    name,
    (input: never, seal?: Seal) => commit((books) => command(books, input), seal, STOPS.includes(name)),
  ]);
  // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- each command keeps its name and its input
  return Object.fromEntries(bound) as Commands;
}
