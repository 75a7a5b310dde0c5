// All that can be asked of the ledger. Each query is a pure function of one consistent state.
import {
  type ChainNetwork,
  type Network,
  PUBLIC_NETWORKS,
  type PublicNetwork,
} from '../../../shared/networks.ts';
import type { KeyState, RestoreWait, SessionState } from './inputs.ts';
import type { Purchase } from './records.ts';
import type { Refusal } from './refusal.ts';
import { agentNamed } from './rules/agents.ts';
import { sealKeyOf } from './rules/authority.ts';
import { type BooksView, existing } from './rules/books.ts';
import { freezeBar, freezeReasons, isBackedUp } from './rules/controls.ts';
import { guardsOf, type Ruling, unheardGuard } from './rules/guards.ts';
import { marks, serviceKey } from './rules/keys.ts';
import { isOwnMemo, transferIdIn, transferMemo } from './rules/memos.ts';
import { objectionToHeld } from './rules/objections.ts';
import { outflowCursorOf } from './rules/outflows.ts';
import { policyOf } from './rules/policy.ts';
import { restoreWaitOf } from './rules/restore-wait.ts';
import { sessionNamed, standingOf } from './rules/sessions.ts';
import { openTransferOn, requireMayTransfer, transferUnder } from './rules/transfers.ts';
import { barToToolAt } from './rules/upstreams.ts';
import { withId } from './changes.ts';

export function keyStateOf(books: BooksView): KeyState {
  const wallets: KeyState['wallets'] = {};
  for (const network of PUBLIC_NETWORKS)
    wallets[network] = books.get('networks', network)?.wallet ?? undefined;
  return {
    sealKey: sealKeyOf(books),
    lastLock: Number(books.get('marks', marks.lastLock)?.value ?? 0),
    wallets,
  };
}

const QUERIES = {
  head: (books: BooksView) => books.head(),
  now: (books: BooksView) => books.now,
  sealKey: sealKeyOf,
  keyState: keyStateOf,
  freezeReasons,
  freezeRefusal: freezeBar,
  policy: policyOf,
  networkSetup: (books: BooksView, network: PublicNetwork) => books.get('networks', network),
  isBackedUp,
  agent: agentNamed,
  guards: guardsOf,
  service: (books: BooksView, network: Network, id: string) => books.get('services', serviceKey(network, id)),
  /** What the features have against this agent buying from this URL. */
  refusalByFeatures: barToToolAt,
  session: sessionNamed,
  sessionState(this: void, books: BooksView, id: string, ownerId: string | null = null): SessionState {
    const session = sessionNamed(books, id, ownerId);
    const { budget, runway } = standingOf(books, session);
    return {
      session,
      budget,
      services: agentNamed(books, session.agent_id).services,
      projections: { runway },
    };
  },
  /** For the signer. With `held`, a committed hold must name its payment. Without, only a freeze refuses. */
  signingCheck(
    this: void,
    books: BooksView,
    held?: { purchase: Purchase; builtIn: boolean; ruling: Ruling },
  ) {
    const keys = keyStateOf(books);
    if (!held) return { keys, refusal: freezeBar(books) };
    const [built, stored] = [held.purchase, existing(books, 'purchases', held.purchase.id)];
    const isSame =
      stored.status === 'AUTHORIZING' &&
      stored.payment &&
      built.payment &&
      withId(stored.payment).id === withId(built.payment).id &&
      (['network', 'agent_id', 'amount', 'pay_to'] as const).every((field) => stored[field] === built[field]);
    const refusal: Refusal | null = isSame
      ? (objectionToHeld(books, stored, held.builtIn) ?? unheardGuard(books, stored, held.ruling))
      : { code: 'PAYMENT_UNCERTAIN', reason: 'No committed hold names this transaction.' };
    return { keys, refusal };
  },
  openTransfer: openTransferOn,
  transferUnder,
  transferMemo,
  requireMayTransfer,
  outflowCursor: outflowCursorOf,
  /** Those of the memos that Governor wrote, and that name no transfer and no rebuilt purchase. */
  unplacedMemos: (books: BooksView, network: ChainNetwork, memos: readonly string[]) =>
    memos.filter(
      (memo) =>
        isOwnMemo(books, memo) &&
        !books.get('marks', marks.rebuilt(network, memo)) &&
        !books.get('transfers', transferIdIn(memo)),
    ),
  restoreWait(this: void, books: BooksView, network: Network, wallet: string): RestoreWait | null {
    const wait = restoreWaitOf(books, network, wallet);
    return (
      wait && {
        network: wait.network,
        wallet,
        restoredAt: Number(wait.restoredAt),
        until: wait.untilHeight?.toString() ?? null,
      }
    );
  },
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
