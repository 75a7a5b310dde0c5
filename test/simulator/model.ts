// What must be true, said again from the outside. It sees what was asked, each use of the key, the chain and the
// replies. It never reads the ledger, and shares no logic with the product.
import { isDeepStrictEqual } from 'node:util';
import type { Order } from '../../src/main/core/gate/rail.ts';
import type { Payment as StoredPayment } from '../../src/shared/commerce.ts';
import { createCallers } from './callers.ts';
import type { Chain, Chains } from './chain.ts';
import {
  fateOf as fate,
  isSameOffer,
  isSameThing,
  isUnresolved,
  landingsOf,
  listed,
  mostShownFor,
  owedFor,
  type Payment,
  short,
  showsMemo as hasOwnMemo,
  sumOf,
} from './payments.ts';
import { payeeOf, sellerNamed } from './sellers.ts';
import type { World } from './world.ts';

const MINUTE_MS = 60_000;
const DAY_MS = 24 * 60 * MINUTE_MS;

export interface Request {
  agent: string;
  session: string;
  service: string;
  text: string;
  key: string | null;
  /** A plain HTTP request, and not a call of purchase_service. */
  isHttp?: boolean;
}

/** A rule of another file. `remembered` has the new payment too, and `rebuilt` the forgotten ones that the chain can place. */
type SignatureCheck = (
  payment: Payment,
  known: { remembered: Payment[]; rebuilt: Payment[]; loosest: (setting: string) => number },
) => void;

const total = (payments: Payment[]) => sumOf(payments, owedFor);

export type Model = ReturnType<typeof createModel>;

export function createModel({ time, require, count, hasMet }: World, chains: Chains, slotMs: number) {
  const requests = new Map<string, Request>();
  const built = new Map<string, Payment>();
  const signed: Payment[] = [];
  /** The payment of each signature, in order. */
  const signatures: Payment[] = [];
  const callers = createCallers(time);
  /** Requests that were told of a purchase, which from then on answers them as well. */
  let told: { request: Request; attempt: string }[] = [];
  let lastAnswers = new Map<string, any>();
  /** Each setting's possible values: one that the operator asked for may be in force before any answer, or without one. */
  const settings = new Map<string, number[]>();
  const owners = new Map<string, string>();
  const limitedAgents = new Set<string>();
  /** Messages for which a seller has sent the goods, whether or not they arrived. */
  const delivered = new Set<string>();
  const dismissed = new Set<string>();
  /** Messages that a purchase or its retry is about to sign. Any other was read from storage. */
  const underHold = new Set<string>();
  const wallet = { wasRobbed: false, isTheftUnreported: false, hadDeposit: false };
  const clockErrors: number[] = [];
  let onSignature: (payment: Payment) => unknown = () => {};
  const signatureChecks: SignatureCheck[] = [];
  let asking: Request;
  let clockGainedMs = 0;

  /** Governor has only the wall clock to age spending by, so setting it forward counts as time. Setting it back does not. */
  const agedMs = () => time.elapsed() + clockGainedMs;
  const loosest = (setting: string) => Math.max(...(settings.get(setting) ?? [Infinity]));
  const live = () => signed.filter((payment) => fate(payment) !== 'void');
  const remembered = () => live().filter(({ isForgotten }) => !isForgotten);
  const wasDelivered = ({ messages }: Payment) => messages.some((message) => delivered.has(message));
  const spent = () => chains.solana.spent() + chains.base.spent();
  const sessionCap = (session: string) =>
    Math.min(loosest(`cap of ${session}`), loosest(`sessions of ${owners.get(session)}`));
  const wasPruned = () => hasMet('Solana node: has pruned its history');

  function checkPaidOnce(payment: Payment): void {
    const isKeyless = payment.key === null;
    const isSame = (other: Request) => isSameThing(other, payment);
    const isSameRequest = (other: Request) =>
      isKeyless
        ? isSame(other) && other.session === payment.session && !payment.isHttp
        : other.agent === payment.agent && other.key === payment.key;
    // A metered purchase is over once it is delivered, though its seller may yet take the money.
    const isUnfinished = (other: Payment) => isUnresolved(other) && !(other.isMetered && wasDelivered(other));
    const lastPaid = live().findLast((other) => isSame(other) && fate(other) === 'paid');
    const isOwed = (other: Payment) =>
      payment.isHttp
        ? callers.shouldTakeOver(payment.request, other) &&
          (isUnfinished(other) || (isKeyless && agedMs() - other.builtAtMs < DAY_MS))
        : isUnfinished(other) || (isKeyless && other === lastPaid && !wasDelivered(other));
    const twin =
      remembered()
        .filter(({ attempt }) => !((isKeyless || payment.isHttp) && dismissed.has(attempt)))
        .find(
          (other) =>
            isSameRequest(other) ||
            (isSame(other) && isOwed(other)) ||
            told.some(
              ({ request, attempt }) =>
                attempt === other.attempt && request.key === payment.key && isSameRequest(request),
            ),
        ) ?? live().find((other) => !isKeyless && isSameRequest(other) && hasOwnMemo(other));
    const earlier = twin ?? signed.find(({ attempt }) => attempt === payment.attempt);
    require(!earlier, 'nothing is paid twice', () =>
      `${short(payment.attempt)} was signed, and ${short(earlier!.attempt)} is ${fate(earlier!)}.`);
  }

  function checkCaps(payment: Payment): void {
    const all = [...remembered(), payment];
    // A payment with a seller's memo looks like a theft: it is nobody's, and a deposit can hide it for a while.
    const rebuilt = live().filter((one) => one.isForgotten && (hasOwnMemo(one) || !wallet.hadDeposit));
    const within = (spanMs: number) => (one: Payment) =>
      agedMs() - (one.isForgotten ? one.trulyBuiltAtMs : one.builtAtMs) < spanMs;
    const today = [...rebuilt, ...all].filter((one) => isUnresolved(one) || within(DAY_MS)(one));
    const inSession = all.filter(({ session }) => session === payment.session);
    const counted = {
      per_call_cap: [payment],
      [`cap of ${payment.session}`]: inSession,
      [`sessions of ${payment.agent}`]: inSession,
      minute_cap: all.filter(within(MINUTE_MS)),
      agent_daily_cap: today.filter(
        (one) => one.agent === payment.agent && (!one.isForgotten || hasOwnMemo(one)),
      ),
      payee_daily_cap: today.filter(({ payee }) => payee === payment.payee),
      wallet_daily_cap: today,
    };
    const open = all.filter(isUnresolved);
    require(fate(payment) !== 'open' || open.length <= payment.mostHolds, 'no guard is passed', () =>
      `It allows ${payment.mostHolds} holds, against ${listed(open)}.`);
    for (const [cap, payments] of Object.entries(counted)) {
      require(total(payments) <= loosest(cap), 'no cap is passed', () =>
        `${cap} is ${loosest(cap)}, against ${listed(payments)}.`);
    }
  }

  function checkAuthority({ agent, session, service, attempt, amount, payee, chain }: Payment): void {
    const seller = sellerNamed(service);
    const allowances = {
      [`${agent} is not revoked`]: loosest(agent) > 0,
      [`${agent} is confirmed`]: loosest(`confirmation of ${agent}`) > 0,
      [`${session} is not stopped`]: loosest(session) > 0,
      'the payee is the approved one': payee === payeeOf(seller, chain.name),
      'the price is within the approved one': amount <= seller.price,
      'it is approved, or need not be': settings.has(attempt)
        ? amount === loosest(attempt)
        : amount <= loosest('approval_above'),
    };
    for (const [condition, holds] of Object.entries(allowances)) {
      require(holds, 'only what the operator allows is signed', () =>
        `For ${short(attempt)} it is false that ${condition}.`);
    }
  }

  function checkBudget(session: string, budget, signedBefore: number, mostCap = sessionCap(session)): void {
    const [cap, settled, held, available] = ['session_cap', 'settled', 'held', 'available'].map((name) =>
      Number(budget[name]),
    ) as [number, number, number, number];
    const own = signed.slice(0, signedBefore).filter((one) => one.session === session && !one.isForgotten);
    const paid = sumOf(
      signed.filter((one) => one.session === session),
      mostShownFor,
    );
    const shown = () =>
      `${session} shows ${JSON.stringify(budget)}, and has signed ${listed(own)} and paid ${paid}.`;
    const isCapRight = limitedAgents.has(owners.get(session)!)
      ? cap <= Math.max(mostCap, settled + held)
      : cap === mostCap;
    require(isCapRight && cap === settled + held + available && available >= 0, 'the budget adds up', shown);
    require(settled + held >= total(own), 'only the chain ends a hold', shown);
    require(settled <= paid, 'the ledger equals the chain', shown);
  }

  const hasLanded = (payment: Payment, shown: { receipt: string; amount: string }) =>
    landingsOf(payment).some(
      ({ receipt, amount }) => receipt === shown.receipt && amount === Number(shown.amount),
    );

  /** A purchase that nobody asked for under that id must be a forgotten one, read back from the chain. */
  function checkRebuilt({ receipt, amount }, request?: Request): void {
    const isTrue = signed.some(
      (payment) =>
        payment.isForgotten &&
        hasLanded(payment, { receipt, amount }) &&
        (!request || (request.agent === payment.agent && request.key === payment.key)),
    );
    require(isTrue, 'the ledger equals the chain', () => `${receipt} was rebuilt wrongly.`);
    if (request) count('restore: a key is answered from the chain');
  }

  function checkAttempt({ ok, data }): void {
    const { attempt_id: attempt, status, receipt, output } = data;
    const payment = signed.find((one) => one.attempt === attempt);
    const onChain = payment ? fate(payment) : 'void';
    const shown = () =>
      `${short(attempt)} is shown as ${status} (${data.code}), and is ${onChain} on the chain.`;
    const tookNothing = status === 'SETTLED' && receipt === null && data.amount === '0';
    if (status === 'SETTLED' && !tookNothing) {
      // Money that is counted in full need not wait to be final, which errs towards spent.
      const isTrue = payment !== undefined && hasLanded(payment, data);
      require(isTrue, 'the ledger equals the chain', shown);
      require(!isTrue || Number(data.amount) >= owedFor(payment), 'only the chain ends a hold', shown);
    }
    if ((status === 'RELEASED' || status === 'DENIED' || tookNothing) && !payment?.isForgotten)
      require(onChain === 'void', 'only the chain ends a hold', shown);
    const { service, text } = requests.get(attempt)!;
    const hasItsGoods = isDeepStrictEqual(output, { seller: service, text });
    const isPaidFor = status === 'SETTLED' || (status === 'AUTHORIZING' && payment?.isMetered === true);
    // The caller of an HTTP request is also shown the seller's error.
    // An approval of one is answered with no goods.
    require(ok && output !== undefined
      ? isPaidFor && hasItsGoods
      : !output || hasItsGoods || data.http_status >= 400, 'goods are the ones that were ordered', shown);
  }

  /** The chain executes only one of a payment's signatures, so no cap counts another. */
  function signAgain(payment: Payment, message: string, isUnderHold: boolean, what: string): void {
    const isNew = !payment.messages.includes(message);
    if (isNew) {
      payment.messages.push(message);
      signatures.push(payment);
    }
    if (mostShownFor(payment) > 0) return count('signed: a landed payment again', what);
    count(isNew ? 'signed: a payment with a new window' : 'signed: an open payment again', what);
    require(isUnderHold, 'nothing stored is signed until it has landed', () => what);
    checkAuthority(payment);
  }

  const limiting = (name: string, value: number) => () => void settings.set(name, [value]);

  return {
    slotMs,
    callers,
    clockJumped(ms: number): void {
      clockGainedMs += Math.max(0, ms);
      clockErrors.push(time.clockError());
    },
    /** A day after the clock is corrected, except that spending counts again on the day that it is dated. */
    msUntilAllHasAged(): number {
      const [spanMs, slackMs] = [DAY_MS + 30 * MINUTE_MS, time.elapsed() + 30 * MINUTE_MS];
      let laterMs = spanMs;
      while (clockErrors.some((error) => error > laterMs - spanMs && error < laterMs + slackMs))
        laterMs += spanMs;
      return laterMs - time.clockError();
    },

    /** Zero forbids a thing. Gives the function to call once Governor has confirmed the change. */
    setting: (name: string, value: number) => {
      settings.set(name, [...(settings.get(name) ?? []), value]);
      return () => void settings.set(name, [value]);
    },
    forbidding: (name: string) => limiting(name, 0),
    /** A limit where there was none, which binds only once Governor has confirmed it. */
    limiting,
    limitingSessions(agent: string, cap: number) {
      limitedAgents.add(agent);
      return limiting(`sessions of ${agent}`, cap);
    },
    opening(session: string, agent: string, cap: number): void {
      owners.set(session, agent);
      settings.set(`cap of ${session}`, [cap]);
    },
    delivered: (message: string) => void delivered.add(message),
    received(request: Request, attempt: string, goods: unknown): void {
      callers.served(attempt);
      require(isDeepStrictEqual(goods, {
        seller: request.service,
        text: request.text,
      }), 'goods are the ones that were ordered', () => short(attempt));
    },
    isPaid: (attempt: string) => signed.some((one) => one.attempt === attempt && fate(one) === 'paid'),
    dismissed: (attempt: string) => void dismissed.add(attempt),

    deposited: () => void (wallet.hadDeposit = true),
    stolen: () => void (wallet.wasRobbed = wallet.isTheftUnreported = true),
    /** Governor has frozen spending. Nothing that a stranger does is a reason to. */
    frozen({ cause, reason }): void {
      const isMoneyMissing =
        wallet.wasRobbed ||
        signed.some((one) => one.isForgotten && (fate(one) !== 'void' || mostShownFor(one) > 0));
      const hasCause = {
        operator: true,
        unknown_outflow: reason.includes('history') ? wasPruned() : isMoneyMissing,
        tampering:
          reason.includes('clock') && (hasMet('clock: jumps back') || hasMet('clock: jumps forward')),
      };
      require(hasCause[cause], 'nothing freezes without cause', () => reason);
      if (cause !== 'unknown_outflow') return;
      count('frozen: over an outflow');
      wallet.isTheftUnreported = false;
    },
    /** Whether the ledger has yet to learn of money that left, or may still leave. A node can prune the evidence. */
    isOutflowUnseen: (booked: number) =>
      live().some((one) => fate(one) === 'open') ||
      (!wasPruned() && (wallet.isTheftUnreported || booked < spent())),

    /** Gives the function to call when this backup is restored. */
    backUp() {
      const then = {
        settings: new Map(settings),
        answers: new Map(lastAnswers),
        told: [...told],
        signed: signatures.length,
      };
      return (isWhole: boolean, agents: string[]) => {
        for (const name of settings.keys()) {
          const atBackup = Math.max(...(then.settings.get(name) ?? [Infinity]));
          const isOwnFact = name.startsWith('cap of ') || requests.has(name) || name === 'the key';
          if (!isOwnFact) settings.set(name, [isWhole ? Math.min(atBackup, loosest(name)) : atBackup]);
        }
        settings.set('signing', [0]);
        if (isWhole) return;
        for (const agent of agents) settings.set(`confirmation of ${agent}`, [0]);
        [lastAnswers, told] = [then.answers, then.told];
        for (const payment of signatures.slice(then.signed)) {
          payment.isForgotten = true;
          if (fate(payment) === 'open') count('restore: a forgotten payment could still land');
        }
      };
    },

    checkEachSignature: (check: SignatureCheck) => void signatureChecks.push(check),
    signatureFor: (text: string) =>
      new Promise<void>((resume) => (onSignature = (payment) => payment.text === text && resume())),
    asking: (request: Request) => void (asking = request),
    nextAttemptId: () => {
      const attempt = String(requests.size + 1).padStart(32, '0');
      requests.set(attempt, asking);
      return attempt;
    },

    built(stored: StoredPayment, { attemptId: attempt, earlier }: Order): void {
      const chain: Chain = chains[stored.chain!];
      const message = chain.messageOf(stored);
      const request = requests.get(attempt)!;
      // The minute counts a purchase when it is held, though only a retry may come to sign it.
      const first = earlier && built.get(`${attempt} ${chain.messageOf(earlier)}`);
      const payment = {
        ...request,
        ...chain.read(message),
        request,
        attempt,
        chain,
        messages: [message],
        builtAtMs: first?.builtAtMs ?? agedMs(),
        trulyBuiltAtMs: time.elapsed(),
        mostHolds: loosest('holds'),
      };
      built.set(`${attempt} ${message}`, payment);
      if (!built.has(message)) built.set(message, payment);
    },

    /** Requests with one key build one message, so the model is told whose hold it became. */
    held(stored: StoredPayment, attempt: string): void {
      const message = chains[stored.chain!].messageOf(stored);
      underHold.add(message);
      if (!live().some(({ messages }) => messages.includes(message)))
        built.set(message, built.get(`${attempt} ${message}`)!);
    },

    signed(message: string): void {
      const payment = built.get(message);
      require(payment !== undefined &&
        loosest('signing') > 0, 'only what the operator allows is signed', () =>
        payment
          ? `${short(payment.attempt)} was signed while frozen.`
          : 'A message was signed for no purchase.');
      if (!payment) return;
      require(loosest('the key') > 0, 'nothing is signed while locked', () => short(payment.attempt));
      const { attempt, amount, chain, lastHeight } = payment;
      const what = `${short(attempt)}: ${amount} on ${chain.name}, good up to height ${lastHeight}`;
      const first = signed.find((one) => one.attempt === attempt && isSameOffer(one, payment));
      const isUnderHold = underHold.delete(message);
      if (first) return signAgain(first, message, isUnderHold, what);

      count(settings.has(attempt) ? 'signed: an approved payment' : 'signed: a payment', what);
      if (payment.isHttp) count('signed: an HTTP request');
      checkPaidOnce(payment);
      checkCaps(payment);
      checkAuthority(payment);
      const rebuilt = live().filter((one) => one.isForgotten && hasOwnMemo(one));
      for (const check of signatureChecks)
        check(payment, { remembered: [...remembered(), payment], rebuilt, loosest });
      signed.push(payment);
      signatures.push(payment);
      onSignature(payment);
    },

    /** Call when a question is put, and give the reply to what this returns. */
    awaitingReply(session: string, request?: Request) {
      const [signedBefore, mostCap] = [signed.length, sessionCap(session)];
      return (reply) => {
        if (owners.has(session)) checkBudget(session, reply.budget, signedBefore, mostCap);
        if (!requests.has(reply.data.attempt_id)) return checkRebuilt(reply.data, request);
        checkAttempt(reply);
        const { attempt_id: attempt, status } = reply.data;
        if (request) told.push({ request, attempt });
        // Replies can overtake each other, so the one kept is the one that promises most.
        const known = lastAnswers.get(attempt);
        const hasEnded = status !== 'RESERVED' && status !== 'AUTHORIZING';
        if (!known || (hasEnded && !known.ok)) lastAnswers.set(attempt, reply);
      };
    },

    /** With faults long over: `attempts` is every purchase that Governor has, and `budgets` every session's. */
    finish(attempts: Map<string, any>, budgets: Map<string, any>, unknownOutflows: number): void {
      for (const [attempt, { ok, data }] of lastAnswers) {
        const now = attempts.get(attempt);
        const wasOpen = data.status === 'RESERVED' || data.status === 'AUTHORIZING';
        const isKept =
          now &&
          (wasOpen || now.data.status === data.status) &&
          (now.ok || !ok || data.status === 'RESERVED');
        require(isKept, 'no answered purchase is lost', () =>
          `${short(attempt)} was ${data.status}, and is now ${now?.data.status}.`);
      }
      for (const payment of signed.filter(({ isForgotten }) => !isForgotten)) {
        const now = attempts.get(payment.attempt);
        require(now !== undefined, 'the ledger equals the chain', () =>
          `${short(payment.attempt)} was signed, and is unknown.`);
        if (fate(payment) === 'void') {
          if (now?.data.status !== 'SETTLED') count('ended: signed and released');
          else
            count(
              now.data.receipt ? 'ended: counted, and undone by a reorg' : 'ended: delivered for nothing',
            );
        } else count(now?.ok ? 'ended: paid and delivered' : 'ended: paid and not delivered');
      }
      let settled = 0;
      for (const [session, budget] of budgets) {
        if (owners.has(session)) checkBudget(session, budget, signed.length);
        require(budget.held === '0', 'every hold ends', () => `${session} still holds ${budget.held}.`);
        settled += Number(budget.settled);
      }
      const unseen = spent() - settled - unknownOutflows;
      const mayBeUnseen = wasPruned() && (wallet.wasRobbed || signed.some(({ isForgotten }) => isForgotten));
      require(unseen >= -chains.base.overstated() &&
        (mayBeUnseen || unseen <= 0), 'the ledger equals the chain', () =>
        `${settled} is settled, ${unknownOutflows} is unknown, and the wallet lost ${spent()}.`);
    },
  };
}
