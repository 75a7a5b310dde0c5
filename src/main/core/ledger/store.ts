import type { Network } from '../../../shared/networks.ts';
import type { RowSource, Writes } from './rules/draft.ts';
import type { Entry, HashedEntry } from './journal.ts';
import type { Projection } from './projection.ts';
import type {
  Account,
  Agent,
  ApprovedService,
  Permit,
  Purchase,
  Rows,
  Session,
  Table,
  Transfer,
} from './records.ts';

/** Where a ledger is kept. A store locks, loads, writes and commits; it knows nothing of money. */
export interface Store {
  /** Runs `work` alone among all processes, and resolves once what it gives is durable. It may be run again, and only its last run counts. */
  transact(work: (source: RowSource) => Writes, options?: { mayUseReserve: boolean }): Promise<void>;
  /** Runs `work` on one consistent state, without blocking writers. It too may be run again. */
  view<Result>(work: (source: RowSource) => Result): Promise<Result>;
  readonly lists: Lists;
  /** The features that follow its journal. */
  readonly projections: readonly Projection[];
  /** A state that stays as it is for a long read, such as an export or an audit. Close it when done. */
  snapshot(): Promise<Snapshot>;
  /** Throws if the storage itself is damaged. */
  checkIntegrity(): Promise<void>;
  close(): Promise<void>;
}

export interface StoreOptions {
  /** False refuses a place that has no ledger, rather than make one. */
  create: boolean;
  projections: readonly Projection[];
}

export type Snapshot = Pick<Store, 'view' | 'lists' | 'projections' | 'close'>;

/** A stretch of a list, by `seq`: oldest first from `after`, or newest first from `before`. */
export type Range = { limit: number } & ({ after: number } | { before: number | undefined });

/** The rows whose `seq` is above `after` and below `before`. Its width bounds what a scan costs. */
export interface Span {
  after: number;
  before: number;
}

export interface Searchable {
  journal: Entry;
  purchases: Purchase;
  sessions: Session;
}

export interface Match<Row> {
  /** Each column holds this value, or one of these. */
  where: { [Column in keyof Row]?: string | null | readonly (string | number)[] };
  /** Each word is somewhere in one of the columns, in either letter case. No character is a wildcard. */
  text?: { words: readonly string[]; columns: readonly (keyof Row & string)[] };
}

/** What one agent paid one payee for one service, by purchases opened in the hour that starts `at`. */
export interface HourlySpend extends Pick<Purchase, 'agent_id' | 'service_id' | 'amount'> {
  at: number;
  pay_to: string;
}

/** What a statement needs of a purchase. */
export type BookedPurchase = Pick<
  Purchase,
  | 'seq'
  | 'id'
  | 'session_id'
  | 'agent_id'
  | 'chain'
  | 'service_id'
  | 'task_id'
  | 'url'
  | 'pay_to'
  | 'status'
  | 'code'
  | 'created_at'
  | 'ended_at'
  | 'receipt'
  | 'amount'
  | 'max_amount'
>;

export const HOUR_MS = 3_600_000;

/** Reads for people and reports. No rule depends on one. */
export interface Lists {
  entries(
    filter: { session_id?: string | null; agent_id?: string; kind?: string },
    range: Range,
  ): Promise<Entry[]>;
  sessions(
    filter: { agent_id?: string; network?: Network; runner?: string },
    range: Range,
  ): Promise<Session[]>;
  purchases(
    filter: { session_id?: string; network?: Network; chain?: string; pay_to?: string; status?: 'SETTLED' },
    range: Range,
  ): Promise<Purchase[]>;
  agents(filter: Partial<Pick<Agent, 'kind' | 'root'>>, range: Range): Promise<Agent[]>;
  transfers(
    filter: Partial<Pick<Transfer, 'network' | 'chain' | 'kind' | 'destination' | 'amount' | 'status'>>,
    range: Range,
  ): Promise<Transfer[]>;
  /** Newest first. */
  matching<Name extends keyof Searchable>(
    list: Name,
    match: Match<Searchable[Name]>,
    span: Span,
    limit: number,
  ): Promise<Searchable[Name][]>;
  /** SETTLED purchases, summed. Hours start `offsetMs` after those of UTC. */
  spending(network: Network, offsetMs: number, span: Span): Promise<HourlySpend[]>;
  /** The purchases that held or spent money at some time in a period, oldest first. */
  booked(network: Network, period: { since: number; until: number }, span: Span): Promise<BookedPurchase[]>;
  /** The start of each session's task. */
  tasks(sessionIds: readonly string[], longest: number): Promise<[id: string, task: string][]>;
  /** Every unresolved purchase, oldest first. */
  holds(): Promise<Purchase[]>;
  /** Paid, not delivered and not dismissed, newest first. */
  undelivered(limit: number): Promise<Purchase[]>;
  /** The purchases that have a refund. */
  refunded(network: Network, range: Range): Promise<Purchase[]>;
  /** Agents that wait for the operator's confirmation, oldest first. */
  suspended(limit: number): Promise<Agent[]>;
  /** All of them, or those whose URL starts with this text. */
  services(urlStart?: string): Promise<ApprovedService[]>;
  permits(network: Network): Promise<Permit[]>;
  /** The accounts of one kind that have been used on a network, the biggest spenders first. */
  accounts(kind: 'agent' | 'permit' | 'payee', network: Network, limit: number): Promise<Account[]>;
  /** The whole journal, oldest first, with what it takes to check each hash. */
  hashedEntries(range: Range): Promise<HashedEntry[]>;
  content(seq: number): Promise<Uint8Array | null | undefined>;
  /** A table in the order of its keys. */
  rows<Name extends Table>(
    table: Name,
    afterKey: string | null,
    limit: number,
  ): Promise<[key: string, row: Rows[Name]][]>;
}

/** Whatever else is waiting gets its turn between pages, so one page is a few milliseconds of work. */
const PAGE = 200;

/** Walks a whole list, oldest first, holding one page at a time. */
export async function* pagesOf<Row extends { seq: number }>(
  list: (range: { after: number; limit: number }) => Promise<Row[]>,
  after = 0,
): AsyncGenerator<Row[]> {
  for (let page = await list({ after, limit: PAGE }); page.length > 0;) {
    yield page;
    if (page.length < PAGE) return;
    // A store may answer without ever waiting, which would starve everything else for the whole walk.
    await new Promise((resume) => setImmediate(resume));
    page = await list({ after: page.at(-1)?.seq ?? after, limit: PAGE });
  }
}
