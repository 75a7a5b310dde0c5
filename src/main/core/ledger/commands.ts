// Every way to change the ledger. Each command is a pure rule, and all that it records is committed together.
import type { Verdict } from '../../../shared/commerce.ts';
import { GovernorError } from '../../../shared/errors.ts';
import type { PublicNetwork } from '../../../shared/networks.ts';
import type { FeatureEntry, RestoreWait, Seal } from './inputs.ts';
import type { Subject } from './journal.ts';
import { keyStateOf } from './queries.ts';
import type { ApprovedService, FreezeReason, NetworkSetup } from './records.ts';
import { sealKeyOf } from './rules/authority.ts';
import type { Books } from './rules/books.ts';
import { freeze, markBackedUp } from './rules/controls.ts';
import { serviceKey } from './rules/keys.ts';
import { recordScan } from './rules/outflows.ts';
import { advanceRestoreWait } from './rules/restore-wait.ts';
import { endSignIns } from './rules/sign-ins.ts';
import { recordTransferVerdict, startTransfer } from './rules/transfers.ts';

function record(
  books: Books,
  { entries = [], subject }: { entries?: readonly FeatureEntry[]; subject?: Subject },
): void {
  for (const { kind, data, content } of entries) books.note(kind, data, subject, content);
}

const advance = (books: Books, { until, ...wait }: RestoreWait, progress: number | 'over') =>
  advanceRestoreWait(
    books,
    { ...wait, restoredAt: String(wait.restoredAt), untilHeight: until === null ? null : Number(until) },
    progress,
  );

const COMMANDS = {
  /** Journals a feature's own entries, and answers once they are durable. */
  record,
  freeze: (books: Books, { cause, reason }: Omit<FreezeReason, 'since'>) => freeze(books, cause, reason),
  /** Ties the ledger to this seal key if it has none. If it has another, it freezes with this reason. */
  bindSealKey(this: void, books: Books, { seal_key, reason }: { seal_key: string; reason: string }) {
    if (sealKeyOf(books) === undefined) books.record({ kind: 'PASSPHRASE_SET', data: { seal_key } });
    if (sealKeyOf(books) !== seal_key) freeze(books, 'tampering', reason);
    return keyStateOf(books);
  },
  lockWallet(this: void, books: Books, _input: void) {
    if (sealKeyOf(books) !== undefined) books.record({ kind: 'WALLET_LOCKED', data: {} });
  },
  endSignIns(this: void, books: Books, input: { entries?: readonly FeatureEntry[] }) {
    record(books, input);
    endSignIns(books);
  },
  setNetwork(this: void, books: Books, { isBackedUp, ...setup }: NetworkSetup & { isBackedUp?: boolean }) {
    books.record({ kind: 'NETWORK_SET', data: setup });
    if (isBackedUp && setup.wallet !== null) markBackedUp(books, setup.wallet);
  },
  disableNetwork(this: void, books: Books, network: PublicNetwork) {
    const setup = books.get('networks', network);
    if (setup?.enabled) books.record({ kind: 'NETWORK_SET', data: { ...setup, enabled: false } });
  },
  markBackedUp,
  approveService: (books: Books, data: ApprovedService) => books.record({ kind: 'SERVICE_APPROVED', data }),
  removeServices(
    this: void,
    books: Books,
    input: {
      services: readonly Pick<ApprovedService, 'network' | 'service_id'>[];
      entries?: readonly FeatureEntry[];
    },
  ) {
    for (const { network, service_id } of input.services) {
      if (!books.get('services', serviceKey(network, service_id)))
        throw new GovernorError(
          'UNKNOWN_SERVICE',
          `"${service_id}" is not an approved service on ${network}.`,
        );
      books.record({ kind: 'SERVICE_REMOVED', data: { network, service_id } });
    }
    record(books, input);
  },
  startTransfer,
  endTransfer: (books: Books, { transfer_id, verdict }: { transfer_id: string; verdict: Verdict }) =>
    recordTransferVerdict(books, transfer_id, verdict),
  recordOutflows: recordScan,
  /** `wait` is as the query gave it. Both do nothing if another process has got there first. */
  setRestoreWait: (books: Books, { wait, until }: { wait: RestoreWait; until: string }) =>
    advance(books, wait, Number(until)),
  endRestoreWait: (books: Books, wait: RestoreWait) => advance(books, wait, 'over'),
};

export type Commands = {
  [Name in keyof typeof COMMANDS]: (typeof COMMANDS)[Name] extends (
    books: Books,
    input: infer Input,
  ) => infer Result
    ? (input: Input, seal?: Seal) => Promise<Result>
    : never;
};

/** Runs a rule, and answers once what it recorded is durable. Rules that arrive together share one commit. */
export type Commit = <Result>(rule: (books: Books) => Result, seal?: Seal) => Promise<Result>;

export function bindCommands(commit: Commit): Commands {
  const bound = Object.entries<(books: Books, input: never) => unknown>(COMMANDS).map(([name, command]) => [
    name,
    (input: never, seal?: Seal) => commit((books) => command(books, input), seal),
  ]);
  // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- each command keeps its name and its input
  return Object.fromEntries(bound) as Commands;
}
