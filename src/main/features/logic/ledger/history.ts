// Turns the journal, entry by entry, into facts.
import { isDeepStrictEqual } from 'node:util';
import { smallest } from '../../../../shared/amount.ts';
import { GovernorError, messageOf } from '../../../../shared/errors.ts';
import { isModelCall } from '../../../../shared/model-calls.ts';
import type { Network } from '../../../../shared/networks.ts';
import { type Change, type Opening, parseChange } from '../../../core/ledger/changes.ts';
import { EMPTY_JOURNAL, type Entry, hashEntry, type Head, toJson } from '../../../core/ledger/journal.ts';
import { type Lists, pagesOf } from '../../../core/ledger/store.ts';
import type { ReportProgress } from '../../../platform/operations/long-jobs.ts';
import type { Fact, Value } from '../types.ts';
import { exactAmount, type LedgerName } from './predicates.ts';
import type { FactIndex } from './fact-index.ts';
import type { FactList } from './fact-table.ts';
import { createSharedBudgets } from './shared-budgets.ts';
import type { Proposal } from '../../../core/ledger/ruling.ts';
import { invariant } from '../../../core/ledger/refusal.ts';
import { chainOfPayment, isAbove } from '../../../core/ledger/predicates.ts';

/** A session's money, as the journal leaves it. */
interface Account {
  id: string;
  agentId: string;
  network: Network;
  isOpen: boolean;
  /** Then `cap` is only what it opened with. */
  followsBudget: boolean;
  cap: bigint;
  settled: bigint;
  held: bigint;
}

type Owner = Pick<Account, 'id' | 'agentId' | 'network'>;

interface Attempt extends Pick<Opening, 'attempt_id' | 'service_id' | 'pay_to' | 'amount'> {
  account: Owner;
  isSigned: boolean;
}

export type History = ReturnType<typeof createHistory>;

export function createHistory(journal: Lists, factIndex: FactIndex) {
  const unresolved = new Map<string, Attempt>();
  const agentCaps = new Map<string, bigint | null>();
  /** Each child's ancestors. */
  const ancestors = new Map<string, string[]>();
  let head = EMPTY_JOURNAL;
  let failure: GovernorError | undefined;

  const lineageOf = (agentId: string) => [agentId, ...(ancestors.get(agentId) ?? [])];
  const budgets = createSharedBudgets(lineageOf);
  const ownList = (predicate: LedgerName, agentId: string, network: Owner['network']) =>
    factIndex.of(predicate, agentId, network, ancestors.has(agentId));

  /** What a child does is also a fact about each of its ancestors, under that agent's name. */
  function listFor(
    predicate: LedgerName,
    { agentId, network }: Owner,
  ): Pick<FactList, 'get' | 'put' | 'remove'> {
    const own = ownList(predicate, agentId, network);
    if (!ancestors.has(agentId)) return own;
    const inEach = (act: (list: FactList, name: string) => void) =>
      lineageOf(agentId).forEach((name) => act(ownList(predicate, name, network), name));
    return {
      get: (key) => own.get(key),
      put: (key, fact, at) =>
        inEach((list, name) => list.put(key, { ...fact, args: fact.args.with(1, name) }, at)),
      remove: (key) => inEach((list) => list.remove(key)),
    };
  }

  function accountOf(id: string): Account | undefined {
    const json = factIndex.sessions().get.get(id);
    if (json === undefined) return undefined;
    // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- written by `updateAccount`, with amounts as text
    const { cap, settled, held, ...rest } = JSON.parse(json) as Account;
    return { ...rest, cap: BigInt(cap), settled: BigInt(settled), held: BigInt(held) };
  }

  function put(predicate: LedgerName, attempt: Attempt, detail: Value, at: number): void {
    const { attempt_id, account, service_id, pay_to } = attempt;
    const args = [attempt_id, account.agentId, account.network, service_id, pay_to ?? 'none', detail, at];
    listFor(predicate, account).put(attempt_id, { name: predicate.slice(0, -2), args }, at);
  }

  function putChain({ attempt_id, account }: Attempt, chain: string | null, at: number): void {
    if (chain === null) return;
    const args = [attempt_id, account.agentId, account.network, chain, at];
    listFor('purchase_chain/5', account).put(attempt_id, { name: 'purchase_chain', args }, at);
  }

  /** One fact for each purchase, so that a count of failures is a count of purchases. It keeps its first time. */
  function fail(attempt: Attempt, kind: string, at: number): void {
    const firstAt = listFor('failure/7', attempt.account).get(attempt.attempt_id)?.args.at(-1);
    put('failure/7', attempt, kind, Number(firstAt ?? at));
  }

  /** `ownHold` is left out, as if it had not been made. */
  function budgetOf(account: Account, ownHold = 0n): Fact {
    const { id, agentId, network, cap, settled, held } = account;
    const left =
      ownHold + (account.followsBudget ? budgets.leftFor(account, settled + held) : cap - settled - held);
    const available = left > 0n ? left : 0n;
    const amounts = [settled + held - ownHold + available, settled, held - ownHold, available];
    return { name: 'budget', args: [id, agentId, network, ...amounts.map(exactAmount)] };
  }

  function updateAccount(account: Account, fields: Partial<Account>, at: number): void {
    const usedBefore = account.settled + account.held;
    factIndex.sessions().put.run(account.id, toJson(Object.assign(account, fields)));
    budgets.use(account, account.settled + account.held - usedBefore);
    if (account.isOpen) listFor('budget/7', account).put(account.id, budgetOf(account), at);
    else listFor('budget/7', account).remove(account.id);
  }

  function hold(account: Account, { attempt_id, service_id, pay_to, amount }: Opening, at: number): Attempt {
    const attempt = { attempt_id, service_id, pay_to, amount, account, isSigned: false };
    unresolved.set(attempt_id, attempt);
    put('hold/7', attempt, exactAmount(amount), at);
    updateAccount(account, { held: account.held + amount }, at);
    return attempt;
  }

  function end({ attempt_id, account: { id }, amount }: Attempt, paid: bigint, at: number): void {
    const account = accountOf(id);
    invariant(account !== undefined, 'a purchase has no session');
    unresolved.delete(attempt_id);
    listFor('hold/7', account).remove(attempt_id);
    updateAccount(account, { held: account.held - amount, settled: account.settled + paid }, at);
  }

  /** `taken` may differ from what the attempt held. */
  function pay(attempt: Attempt, taken: bigint, at: number): void {
    const { attempt_id, account, pay_to } = attempt;
    const signedAt =
      taken === attempt.amount ? undefined : listFor('purchase/7', account).get(attempt_id)?.args.at(-1);
    if (signedAt !== undefined) put('purchase/7', attempt, exactAmount(taken), Number(signedAt));
    end(attempt, taken, at);
    put('payment/7', attempt, exactAmount(taken), at);
    for (const name of lineageOf(account.agentId)) {
      const args = [name, account.network, pay_to ?? 'none'];
      const [firsts, key] = [ownList('first_payment/4', name, account.network), args.join('/')];
      if (!firsts.get(key)) firsts.put(key, { name: 'first_payment', args: [...args, at] }, at);
    }
  }

  function attemptOf({ attempt_id }: { attempt_id: string }): Attempt {
    const attempt = unresolved.get(attempt_id);
    invariant(attempt !== undefined, 'a purchase took a step while it held nothing');
    return attempt;
  }

  /** Lowering an agent's session cap also lowers the caps of its open sessions. */
  function lowerSessionCaps(agentId: string, cap: bigint | null, at: number): void {
    const isLowered = isAbove(agentCaps.get(agentId) ?? null, cap);
    agentCaps.set(agentId, cap);
    const open = isLowered ? factIndex.within('budget/7', { agentId, network: null }) : [];
    for (const { key } of open.flatMap((list) => list.all())) {
      const account = accountOf(key);
      if (account) updateAccount(account, { cap: smallest(account.cap, cap) }, at);
    }
  }

  function applyChange(change: Change, { at, agent_id, session_id }: Entry): void {
    const { kind, data } = change;
    if (kind === 'AGENT_ADDED' && data.parent !== undefined) ancestors.set(data.name, lineageOf(data.parent));
    budgets.follow(change);
    if (kind === 'AGENT_ADDED' || kind === 'AGENT_CHANGED')
      lowerSessionCaps(data.name, data.grant.session_cap, at);
    if (agent_id === null || session_id === null) return;
    if (kind === 'SESSION_CREATED') {
      const terms = { id: session_id, agentId: agent_id, network: data.network, cap: data.session_cap };
      const followsBudget = data.follows_budget === true;
      return updateAccount({ ...terms, followsBudget, isOpen: true, settled: 0n, held: 0n }, {}, at);
    }
    const account = accountOf(session_id);
    if (!account) return;

    if (kind === 'SESSION_RESUMED') updateAccount(account, { isOpen: true }, at);
    else if (kind === 'SESSION_FINISHED') updateAccount(account, { isOpen: false }, at);
    else if (kind === 'SESSION_CAP_SET')
      updateAccount(account, { cap: data.session_cap, followsBudget: false }, at);
    else if (kind === 'DENIED') put('refusal/7', { ...data, account, isSigned: false }, data.code, at);
    else if (kind === 'RESERVED') hold(account, data, at);
    else if (kind === 'AUTHORIZING') {
      const attempt = 'fingerprint' in data ? hold(account, data, at) : attemptOf(data);
      attempt.isSigned = true;
      put('purchase/7', attempt, exactAmount(attempt.amount), at);
      putChain(attempt, chainOfPayment(data.payment, { ...attempt, network: account.network }), at);
    } else if (kind === 'PAYMENT_UNCERTAIN') fail(attemptOf(data), 'uncertain', at);
    else if (kind === 'SETTLED' || kind === 'BOOKED_AS_SPENT') {
      // A model call's reason only says what it used.
      if (kind === 'SETTLED' && data.reason !== null && !isModelCall(data))
        fail(attemptOf(data), 'undelivered', at);
      pay(attemptOf(data), data.amount, at);
    } else if (kind === 'PURCHASE_REBUILT') {
      updateAccount(account, { cap: account.cap + data.amount, held: account.held + data.amount }, at);
      const attempt = { ...data, service_id: 'unknown', account, isSigned: true };
      put('purchase/7', attempt, exactAmount(data.amount), data.paid_at);
      putChain(attempt, data.chain, data.paid_at);
      pay(attempt, data.amount, data.paid_at);
    } else if (kind === 'RELEASED') {
      const attempt = attemptOf(data);
      listFor('purchase/7', attempt.account).remove(attempt.attempt_id);
      listFor('purchase_chain/5', attempt.account).remove(attempt.attempt_id);
      if (attempt.isSigned) fail(attempt, 'released', at);
      else put('refusal/7', attempt, data.code, at);
      end(attempt, 0n, at);
    }
  }

  /** A partly applied entry cannot be applied again, so after one failure every later read fails too. */
  function applyOrFail(change: Change, entry: Entry): void {
    try {
      applyChange(change, entry);
    } catch (error) {
      const code = error instanceof GovernorError ? error.code : 'STORAGE_UNAVAILABLE';
      const stopped = "The ledger's facts cannot be read until Governor is started again.";
      failure = new GovernorError(code, `${stopped} ${messageOf(error)}`, { cause: error });
      throw failure;
    }
  }

  return {
    factIndex,

    /** Applies the journal up to and including `seq`, checking each hash. Returns the last entry applied. */
    async advance(seq: number, reportProgress?: ReportProgress): Promise<Head> {
      if (failure) throw failure;
      const unread = () => seq - head.seq;
      const pages = pagesOf(({ limit }) =>
        journal.hashedEntries({ after: head.seq, limit: Math.min(limit, unread()) }),
      );
      for await (const page of unread() > 0 ? pages : []) {
        for (const entry of page) {
          invariant(entry.hash === hashEntry(head, entry), `journal entry ${entry.seq} was changed`);
          const change = parseChange(entry);
          if (change) applyOrFail(change, entry);
          head = entry;
        }
        if (unread() > 0) await reportProgress?.("Reading the journal's facts", head.seq, seq);
      }
      return head;
    },

    /** Brings up to date the sessions whose budget others have changed. It reads whole trees, so it is not done unasked. */
    refreshBudgets(now: number): void {
      for (const agentId of budgets.takeChanged()) {
        const open = factIndex.within('budget/7', { agentId, network: null }).flatMap((list) => list.all());
        for (const { key, fact } of open) {
          const account = accountOf(key);
          const current = account?.followsBudget && budgetOf(account);
          if (current && !isDeepStrictEqual(current.args.slice(3), fact.args.slice(3)))
            listFor('budget/7', account).put(key, current, now);
        }
      }
    },

    /** A session's budget, as it would be without this attempt's own hold. */
    budgetBefore({ id, session_id, agent_id }: Proposal): Fact[] {
      const account = accountOf(session_id);
      const fact = account && budgetOf(account, unresolved.get(id)?.amount);
      return fact ? [{ ...fact, args: fact.args.with(1, agent_id) }] : [];
    },
  };
}
