// What must be true, said again from the outside. It sees what was asked, each use of the key, the chain and the
// replies. It never reads the ledger, and shares no logic with the product.
import { isDeepStrictEqual } from 'node:util';
import type { Chain } from './chain.ts';
import { sellerNamed } from './sellers.ts';
import type { World } from './world.ts';

const MINUTE_MS = 60_000;
const DAY_MS = 24 * 60 * MINUTE_MS;

export interface Request {
  agent: string;
  session: string;
  service: string;
  text: string;
  key: string | null;
}

interface Payment extends Request {
  attempt: string;
  message: string;
  amount: number;
  payee: string;
  builtAtMs: number;
  /** By true time, which is how the chain dates it. */
  trulyBuiltAtMs: number;
  /** What the guard allowed when it was built. */
  mostHolds: number;
  /** It was signed after a backup, and the ledger was then lost. */
  isForgotten?: boolean;
}

/** A rule of another file. `remembered` has the new payment too, and `rebuilt` the forgotten ones that the chain can place. */
type SignatureCheck = (
  payment: Payment,
  known: { remembered: Payment[]; rebuilt: Payment[]; loosest: (setting: string) => number },
) => void;

export const short = (attempt: string) => `#${attempt.replace(/^0+/, '').slice(0, 8)}`;
const total = (payments: Payment[]) => payments.reduce((sum, { amount }) => sum + amount, 0);
const listed = (payments: Payment[]) =>
  payments.map(({ attempt, amount }) => `${short(attempt)} (${amount})`).join(', ');

export type Model = ReturnType<typeof createModel>;

export function createModel({ time, require, count, hasMet }: World, chain: Chain) {
  const requests = new Map<string, Request>();
  const built = new Map<string, Payment>();
  const signed: Payment[] = [];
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
  const wallet = { wasRobbed: false, isTheftUnreported: false, hadDeposit: false };
  const clockErrors: number[] = [];
  let onSignature: (payment: Payment) => unknown = () => {};
  const signatureChecks: SignatureCheck[] = [];
  let asking: Request;
  let clockGainedMs = 0;

  /** Governor has only the wall clock to age spending by, so setting it forward counts as time. Setting it back does not. */
  const agedMs = () => time.elapsed() + clockGainedMs;
  const loosest = (setting: string) => Math.max(...(settings.get(setting) ?? [Infinity]));
  const fate = ({ message }: Payment) => chain.fateOf(message);
  const live = () => signed.filter((payment) => fate(payment) !== 'void');
  const remembered = () => live().filter(({ isForgotten }) => !isForgotten);
  const hasOwnMemo = ({ service }: Payment) => sellerNamed(service).memo === undefined;
  const sessionCap = (session: string) =>
    Math.min(loosest(`cap of ${session}`), loosest(`sessions of ${owners.get(session)}`));
  const wasPruned = () => hasMet('node: has pruned its history');

  function checkPaidOnce(payment: Payment): void {
    const isSameThing = (other: Request) =>
      other.agent === payment.agent && other.service === payment.service && other.text === payment.text;
    const isSameRequest = (other: Request) =>
      payment.key === null
        ? isSameThing(other) && other.session === payment.session
        : other.agent === payment.agent && other.key === payment.key;
    const isKeyless = payment.key === null;
    const lastPaid = live().findLast((other) => isSameThing(other) && fate(other) === 'paid');
    const twin =
      remembered()
        .filter(({ attempt }) => !(isKeyless && dismissed.has(attempt)))
        .find(
          (other) =>
            isSameRequest(other) ||
            (isSameThing(other) && fate(other) === 'open') ||
            (isKeyless && other === lastPaid && !delivered.has(other.message)) ||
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
    const today = [...rebuilt, ...all].filter((one) => fate(one) === 'open' || within(DAY_MS)(one));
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
    const open = all.filter((one) => fate(one) === 'open');
    require(fate(payment) !== 'open' || open.length <= payment.mostHolds, 'no guard is passed', () =>
      `It allows ${payment.mostHolds} holds, against ${listed(open)}.`);
    for (const [cap, payments] of Object.entries(counted)) {
      require(total(payments) <= loosest(cap), 'no cap is passed', () =>
        `${cap} is ${loosest(cap)}, against ${listed(payments)}.`);
    }
  }

  function checkAuthority({ agent, session, service, attempt, amount, payee }: Payment): void {
    const seller = sellerNamed(service);
    const allowances = {
      [`${agent} is not revoked`]: loosest(agent) > 0,
      [`${agent} is confirmed`]: loosest(`confirmation of ${agent}`) > 0,
      [`${session} is not stopped`]: loosest(session) > 0,
      'the payee is the approved one': payee === seller.payee.tokenAccount,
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
    const own = signed
      .slice(0, signedBefore)
      .filter((one) => one.session === session && fate(one) !== 'void' && !one.isForgotten);
    const paid = signed.filter((one) => one.session === session && fate(one) === 'paid');
    const shown = () =>
      `${session} shows ${JSON.stringify(budget)}, and has signed ${listed(own)} and paid ${total(paid)}.`;
    const isCapRight = limitedAgents.has(owners.get(session)!)
      ? cap <= Math.max(mostCap, settled + held)
      : cap === mostCap;
    require(isCapRight && cap === settled + held + available && available >= 0, 'the budget adds up', shown);
    require(settled + held >= total(own), 'only the chain ends a hold', shown);
    require(settled <= total(paid), 'the ledger equals the chain', shown);
  }

  /** A purchase that nobody asked for under that id must be a forgotten one, read back from the chain. */
  function checkRebuilt({ receipt, amount }, request?: Request): void {
    const payment = signed.find(({ message }) => chain.receiptOf(message) === receipt);
    const isTrue =
      payment?.isForgotten === true &&
      fate(payment) === 'paid' &&
      payment.amount === Number(amount) &&
      (!request || (request.agent === payment.agent && request.key === payment.key));
    require(isTrue, 'the ledger equals the chain', () => `${receipt} was rebuilt wrongly.`);
    if (request) count('restore: a key is answered from the chain');
  }

  function checkAttempt({ ok, data }): void {
    const { attempt_id: attempt, status, receipt, output } = data;
    const payment = signed.find((one) => one.attempt === attempt);
    const onChain = payment ? fate(payment) : 'void';
    const shown = () =>
      `${short(attempt)} is shown as ${status} (${data.code}), and is ${onChain} on the chain.`;
    if (status === 'SETTLED') {
      const isTrue =
        onChain === 'paid' &&
        receipt === chain.receiptOf(payment!.message) &&
        Number(data.amount) === payment!.amount;
      require(isTrue, 'the ledger equals the chain', shown);
    }
    if ((status === 'RELEASED' || status === 'DENIED') && !payment?.isForgotten)
      require(onChain === 'void', 'only the chain ends a hold', shown);
    const { service, text } = requests.get(attempt)!;
    const hasItsGoods = isDeepStrictEqual(output, { seller: service, text });
    require(ok
      ? status === 'SETTLED' && hasItsGoods
      : output === null || hasItsGoods, 'goods are the ones that were ordered', shown);
  }

  const limiting = (name: string, value: number) => () => void settings.set(name, [value]);

  return {
    slotMs: chain.slotMs,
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
    dismissed: (attempt: string) => void dismissed.add(attempt),

    deposited: () => void (wallet.hadDeposit = true),
    stolen: () => void (wallet.wasRobbed = wallet.isTheftUnreported = true),
    /** Governor has frozen spending. Nothing that a stranger does is a reason to. */
    frozen({ cause, reason }): void {
      const isMoneyMissing = wallet.wasRobbed || live().some(({ isForgotten }) => isForgotten);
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
      (!wasPruned() && (wallet.isTheftUnreported || booked < chain.spent())),

    /** Gives the function to call when this backup is restored. */
    backUp() {
      const then = {
        settings: new Map(settings),
        answers: new Map(lastAnswers),
        told: [...told],
        signed: signed.length,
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
        for (const payment of signed.slice(then.signed)) {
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

    built(message: string, attempt: string): void {
      const { amount, destination: payee } = chain.read(message);
      const payment = {
        ...requests.get(attempt)!,
        attempt,
        message,
        amount,
        payee,
        builtAtMs: agedMs(),
        trulyBuiltAtMs: time.elapsed(),
        mostHolds: loosest('holds'),
      };
      built.set(`${attempt} ${message}`, payment);
      if (!built.has(message)) built.set(message, payment);
    },

    /** Requests with one key build one message, so the model is told whose hold it became. */
    held(message: string, attempt: string): void {
      if (!signed.some((one) => one.message === message))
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
      const what = `${short(payment.attempt)}: ${payment.amount}, good up to height ${chain.read(message).lastHeight}`;
      if (signed.includes(payment)) {
        count('signed: a landed payment again', what);
        return require(fate(payment) === 'paid', 'nothing stored is signed until it has landed', () => what);
      }
      count(settings.has(payment.attempt) ? 'signed: an approved payment' : 'signed: a payment', what);
      checkPaidOnce(payment);
      checkCaps(payment);
      checkAuthority(payment);
      const rebuilt = live().filter((one) => one.isForgotten && hasOwnMemo(one));
      for (const check of signatureChecks)
        check(payment, { remembered: [...remembered(), payment], rebuilt, loosest });
      signed.push(payment);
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
        const isKept = now && (wasOpen || now.data.status === data.status) && (now.ok || !ok);
        require(isKept, 'no answered purchase is lost', () =>
          `${short(attempt)} was ${data.status}, and is now ${now?.data.status}.`);
      }
      for (const payment of signed.filter(({ isForgotten }) => !isForgotten)) {
        const now = attempts.get(payment.attempt);
        require(now !== undefined, 'the ledger equals the chain', () =>
          `${short(payment.attempt)} was signed, and is unknown.`);
        if (fate(payment) === 'void') count('ended: signed and released');
        else count(now?.ok ? 'ended: paid and delivered' : 'ended: paid and not delivered');
      }
      let settled = 0;
      for (const [session, budget] of budgets) {
        if (owners.has(session)) checkBudget(session, budget, signed.length);
        require(budget.held === '0', 'every hold ends', () => `${session} still holds ${budget.held}.`);
        settled += Number(budget.settled);
      }
      const unseen = chain.spent() - settled - unknownOutflows;
      const mayBeUnseen = wasPruned() && (wallet.wasRobbed || signed.some(({ isForgotten }) => isForgotten));
      require(mayBeUnseen ? unseen >= 0 : unseen === 0, 'the ledger equals the chain', () =>
        `${settled} is settled, ${unknownOutflows} is unknown, and the wallet lost ${chain.spent()}.`);
    },
  };
}
