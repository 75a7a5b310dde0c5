// A restore never forgets money and never loosens. So all that the replaced ledger knows is recorded in the restored
// one, which is then tightened to the backup's limits. What cannot be known is left to the operator and the chain.
import { formatUsdc, smallest } from '../../../shared/amount.ts';
import { OPERATOR_AGENT } from '../../../shared/built-in-agents.ts';
import { isPublic } from '../../../shared/networks.ts';
import type { Seal } from '../ledger/inputs.ts';
import { aboutAgent } from '../ledger/journal.ts';
import { createCoreLedger } from '../ledger/ledger.ts';
import type { Projection } from '../ledger/projection.ts';
import type { Agent, Purchase } from '../ledger/records.ts';
import { passphraseRequired } from '../ledger/refusal.ts';
import { leftOf, limitsOn } from '../ledger/rules/accounts.ts';
import { changeGrant } from '../ledger/rules/agents.ts';
import { sealKeyOf } from '../ledger/rules/authority.ts';
import type { Books, BooksView } from '../ledger/rules/books.ts';
import { freeze, freezeReasons, setupOf, setupsOn } from '../ledger/rules/controls.ts';
import { release } from '../ledger/rules/outcomes.ts';
import { endSignIns } from '../ledger/rules/sign-ins.ts';
import { openSqliteStore } from '../ledger/sqlite/sqlite-store.ts';
import type { Store } from '../ledger/store.ts';
import { carryEntries } from './carry-entries.ts';
import { hashAt, openReplaced, type ReplacedLedger } from './replaced-ledger.ts';
import { type Permissions, permissionsOf, type Step, tightenings } from './tightenings.ts';

export interface CarryOptions {
  /** A closed copy of the backup's ledger that has passed its audit. */
  restoredPath: string;
  /** The data directory whose ledger is being replaced. It is only read. */
  replacedDir: string;
  /** Of the vault that will be in force. */
  seal: { address: string; sign: Seal } | undefined;
  now: () => number;
  projections: readonly Projection[];
}

export interface Carried {
  /** All that happened after the backup is known. If not, payments are rebuilt from the chain. */
  isComplete: boolean;
  purchases: number;
  transfers: number;
  /** Since the backup. */
  revoked: string[];
  suspended: string[];
  /** Budgets that lost model calls may have spent. */
  usedUp: string[];
  /** Limits that are tighter now than in the backup, and stay so. */
  tightened: string[];
  /** Limits that were loosened since the backup, and go back. */
  lost: string[];
}

export async function carryForward({
  restoredPath,
  replacedDir,
  seal,
  now,
  projections,
}: CarryOptions): Promise<Carried> {
  const store = openSqliteStore(restoredPath, now, { create: false, projections });
  const replaced = await openReplaced(replacedDir, now, projections);
  try {
    return await carry(store, replaced, seal);
  } finally {
    await replaced?.close();
    await store.close();
  }
}

/** Brings `store`, which holds the backup, up to date with the ledger that it replaces. */
export async function carry(
  store: Store,
  replaced: ReplacedLedger | null,
  seal: CarryOptions['seal'],
): Promise<Carried> {
  const ledger = createCoreLedger(store);
  const commit = (rule: (books: Books) => void) => ledger.commit(rule, seal?.sign);
  const tighten = async (to: Permissions) => {
    const steps = tightenings(await permissionsOf(store), to);
    await commit((books) => steps.forEach(({ change, subject }) => books.record(change, subject)));
    return steps;
  };
  const tieToSeal = (books: Books) => {
    if (seal && sealKeyOf(books) === undefined)
      books.record({ kind: 'PASSPHRASE_SET', data: { seal_key: seal.address } });
  };

  const backup = await permissionsOf(store);
  const { seq: backupSeq } = await ledger.head();
  const present = replaced?.replay.books();
  const presentSealKey = present && sealKeyOf(present);
  if (!seal && (presentSealKey ?? (await ledger.sealKey())) !== undefined) throw passphraseRequired();
  // Under another seal key it is another ledger, however it began.
  const isOurs = presentSealKey === undefined || presentSealKey === seal?.address;
  const sharedSeq = replaced && isOurs ? await lastShared(store, backupSeq, replaced) : 0;
  const presentSeq = present?.head().seq ?? 0;

  if (sharedSeq === 0) await commit(tieToSeal);
  const { failed, ...counts } = replaced
    ? await carryEntries(store, replaced, { sharedSeq, seal: seal?.sign })
    : { purchases: 0, transfers: 0, failed: 0 };
  await commit(tieToSeal);

  let [kept, lost]: [Step[], Step[]] = [[], []];
  if (replaced && sharedSeq > 0 && presentSeq > sharedSeq) {
    const settings = await permissionsOf(await replaced.replay.stored());
    kept = tightenings(backup, settings);
    lost = await tighten(backup);
    // The backup has entries of its own if the journals parted, and those may have loosened something.
    if (backupSeq > sharedSeq) await tighten(settings);
  }

  // A ledger that ends before the backup does is an old copy, and says nothing of what came after.
  const isOld = presentSeq === sharedSeq && presentSeq < backupSeq;
  const isComplete = replaced?.isWhole === true && sharedSeq > 0 && !isOld && failed === 0;
  const agents = (await permissionsOf(store)).all('agents').map(([, agent]) => agent);
  const holds = await store.lists.holds();
  let usedUp: string[] = [];
  await commit((books) => {
    if (present && sharedSeq === 0) adoptFromAnother(books, present);
    if (!isComplete) {
      usedUp = agents.flatMap((agent) => useUpBudget(books, agent));
      suspendAfterLoss(books, agents, holds);
    }
    if (sealKeyOf(books) !== undefined) endSignIns(books, {});
    freeze(books, 'restore', isComplete ? RESTORED : RESTORED_IN_PART);
    books.record({ kind: 'RESTORED', data: { complete: isComplete } });
  });

  const others = (steps: Step[]) =>
    steps.filter(({ change }) => change.kind !== 'AGENT_REVOKED').map(({ sentence }) => sentence);
  return {
    isComplete,
    ...counts,
    revoked: agents
      .filter(({ name, revoked_at }) => revoked_at !== null && !backup.get('agents', name)?.revoked_at)
      .map(({ name }) => name),
    suspended: (await store.lists.suspended(Number.MAX_SAFE_INTEGER)).map(({ name }) => name),
    usedUp,
    tightened: others(kept),
    lost: others(lost),
  };
}

const RESTORED =
  'The ledger was restored from a backup. Check the agents and the policy, then lift the freeze.';
const RESTORED_IN_PART =
  'The ledger was restored from a backup, and what happened after that backup could not all be read. ' +
  'Payments are rebuilt from the chain, but model calls cannot be. A budget that paid for models therefore needs a top-up before it can spend again. ' +
  'Each agent is suspended until you confirm it. Check the policy, then lift the freeze.';

/** Each hash covers all before it, so the journals agree up to some entry and on none after it. */
async function lastShared(
  store: Store,
  backupSeq: number,
  { journal, replay }: ReplacedLedger,
): Promise<number> {
  let [low, high] = [0, Math.min(backupSeq, replay.head().seq)];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if ((await hashAt(store.lists, middle)) === (await hashAt(journal, middle))) low = middle;
    else high = middle - 1;
  }
  return low;
}

/** Keeps another ledger's wallets in sight, and its freezes in force. */
function adoptFromAnother(books: Books, present: BooksView): void {
  for (const setup of setupsOn(present))
    if (setup.wallet && !setupOf(books, setup)?.wallet) books.record({ kind: 'NETWORK_SET', data: setup });
  for (const { cause, reason } of freezeReasons(present)) freeze(books, cause, reason);
}

/** No chain records a model call, so those that are lost may have cost all that was left of a budget. */
function useUpBudget(
  books: Books,
  { name, parent, revoked_at, budget, networks, providers }: Agent,
): string[] {
  if (parent !== null || revoked_at !== null || budget === null || providers.length === 0) return [];
  // Each network has a total of its own, and a public one's is the one that counts.
  const left = (networks.some(isPublic) ? networks.filter(isPublic) : networks)
    .flatMap((network) => limitsOn(books, { network, agent_id: name }))
    .filter((limit) => limit.name === 'budget')
    .map(leftOf);
  const lowered = smallest(budget, ...left.map((amount) => budget - amount));
  if (lowered === budget) return [];
  changeGrant(books, { name, budget: lowered });
  return [
    `Agent ${name} had up to ${formatUsdc(budget - lowered)} USDC of its budget left, which later model calls may have spent. It has none until you top it up.`,
  ];
}

/** Any agent may have been revoked, and any waiting purchase paid or denied, in the part that is lost. */
function suspendAfterLoss(books: Books, agents: Agent[], holds: Purchase[]): void {
  for (const { name, kind, parent, revoked_at, suspended_at } of agents) {
    if (kind === 'demo' || name === OPERATOR_AGENT || (revoked_at ?? suspended_at) !== null) continue;
    // Only its parent knew whether a child should live, and that agent can delegate again.
    const [data, subject] = [{ name }, aboutAgent(name)];
    books.record(
      parent === null ? { kind: 'AGENT_SUSPENDED', data } : { kind: 'AGENT_REVOKED', data },
      subject,
    );
  }
  const reason = 'The ledger was restored while it waited. Ask again.';
  for (const hold of holds.filter(({ status }) => status === 'RESERVED'))
    release(books, hold, { code: 'APPROVAL_EXPIRED', reason });
}
