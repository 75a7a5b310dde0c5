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
}

export const short = (attempt: string) => `#${Number(attempt)}`;
const total = (payments: Payment[]) => payments.reduce((sum, { amount }) => sum + amount, 0);
const listed = (payments: Payment[]) =>
  payments.map(({ attempt, amount }) => `${short(attempt)} (${amount})`).join(', ');

export type Model = ReturnType<typeof createModel>;

export function createModel({ time, require, count }: World, chain: Chain) {
  const requests = new Map<string, Request>();
  const built = new Map<string, Payment>();
  const signed: Payment[] = [];
  /** Requests that were told of a purchase, which from then on answers them as well. */
  const told: { request: Request; attempt: string }[] = [];
  const lastAnswers = new Map<string, any>();
  /** Each setting's possible values: one that the operator asked for may be in force before any answer, or without one. */
  const settings = new Map<string, number[]>();
  let asking: Request;
  let clockGainedMs = 0;

  /** Governor has only the wall clock to age spending by, so setting it forward counts as time. Setting it back does not. */
  const agedMs = () => time.elapsed() + clockGainedMs;
  const loosest = (setting: string) => Math.max(...(settings.get(setting) ?? [Infinity]));
  const fate = ({ message }: Payment) => chain.fateOf(message);
  const live = () => signed.filter((payment) => fate(payment) !== 'void');

  function checkPaidOnce(payment: Payment): void {
    const isSameThing = (other: Request) =>
      other.agent === payment.agent && other.service === payment.service && other.text === payment.text;
    const isSameRequest = (other: Request) =>
      payment.key === null
        ? isSameThing(other) && other.session === payment.session
        : other.agent === payment.agent && other.key === payment.key;
    const twin = live().find(
      (other) =>
        isSameRequest(other) ||
        (isSameThing(other) && fate(other) === 'open') ||
        told.some(
          ({ request, attempt }) =>
            attempt === other.attempt && request.key === payment.key && isSameRequest(request),
        ),
    );
    const earlier = twin ?? signed.find(({ attempt }) => attempt === payment.attempt);
    require(!earlier, 'nothing is paid twice', () =>
      `${short(payment.attempt)} was signed, and ${short(earlier!.attempt)} is ${fate(earlier!)}.`);
  }

  function checkCaps(payment: Payment): void {
    const all = [...live(), payment];
    const within = (spanMs: number) => (one: Payment) => agedMs() - one.builtAtMs < spanMs;
    const today = all.filter((one) => fate(one) === 'open' || within(DAY_MS)(one));
    const counted = {
      per_call_cap: [payment],
      [`cap of ${payment.session}`]: all.filter(({ session }) => session === payment.session),
      minute_cap: all.filter(within(MINUTE_MS)),
      agent_daily_cap: today.filter(({ agent }) => agent === payment.agent),
      payee_daily_cap: today.filter(({ payee }) => payee === payment.payee),
      wallet_daily_cap: today,
    };
    for (const [cap, payments] of Object.entries(counted)) {
      require(total(payments) <= loosest(cap), 'no cap is passed', () =>
        `${cap} is ${loosest(cap)}, against ${listed(payments)}.`);
    }
  }

  function checkAuthority({ agent, session, service, attempt, amount, payee }: Payment): void {
    const seller = sellerNamed(service);
    const allowances = {
      [`${agent} is not revoked`]: loosest(agent) > 0,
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

  function checkBudget(session: string, budget, signedBefore: number): void {
    const [cap, settled, held, available] = ['session_cap', 'settled', 'held', 'available'].map((name) =>
      Number(budget[name]),
    ) as [number, number, number, number];
    const own = signed
      .slice(0, signedBefore)
      .filter((one) => one.session === session && fate(one) !== 'void');
    const paid = signed.filter((one) => one.session === session && fate(one) === 'paid');
    const shown = () =>
      `${session} shows ${JSON.stringify(budget)}, and has signed ${listed(own)} and paid ${total(paid)}.`;
    require(cap === loosest(`cap of ${session}`) &&
      cap === settled + held + available &&
      available >= 0, 'the budget adds up', shown);
    require(settled + held >= total(own), 'only the chain ends a hold', shown);
    require(settled <= total(paid), 'the ledger equals the chain', shown);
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
    if (status === 'RELEASED' || status === 'DENIED')
      require(onChain === 'void', 'only the chain ends a hold', shown);
    const { service, text } = requests.get(attempt)!;
    const hasItsGoods = isDeepStrictEqual(output, { seller: service, text });
    require(ok
      ? status === 'SETTLED' && hasItsGoods
      : output === null || hasItsGoods, 'goods are the ones that were ordered', shown);
  }

  return {
    slotMs: chain.slotMs,
    clockJumped: (ms: number) => void (clockGainedMs += Math.max(0, ms)),

    /** Zero forbids a thing. Gives the function to call once Governor has confirmed the change. */
    setting: (name: string, value: number) => {
      settings.set(name, [...(settings.get(name) ?? []), value]);
      return () => void settings.set(name, [value]);
    },
    forbidding(name: string) {
      return () => void settings.set(name, [0]);
    },

    asking: (request: Request) => void (asking = request),
    nextAttemptId: () => {
      const attempt = String(requests.size + 1).padStart(32, '0');
      requests.set(attempt, asking);
      return attempt;
    },

    built(message: string, attempt: string): void {
      const { amount, destination: payee } = chain.read(message);
      const payment = { ...requests.get(attempt)!, attempt, message, amount, payee, builtAtMs: agedMs() };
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
      const what = `${short(payment.attempt)}: ${payment.amount}, good up to height ${chain.read(message).lastHeight}`;
      if (signed.includes(payment)) {
        count('signed: a landed payment again', what);
        return require(fate(payment) === 'paid', 'nothing stored is signed until it has landed', () => what);
      }
      count(settings.has(payment.attempt) ? 'signed: an approved payment' : 'signed: a payment', what);
      checkPaidOnce(payment);
      checkCaps(payment);
      checkAuthority(payment);
      signed.push(payment);
    },

    /** Call when a question is put, and give the reply to what this returns. */
    awaitingReply(session: string, request?: Request) {
      const signedBefore = signed.length;
      return (reply) => {
        checkBudget(session, reply.budget, signedBefore);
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
    finish(attempts: Map<string, any>, budgets: Map<string, any>, spent: number): void {
      for (const [attempt, { ok, data }] of lastAnswers) {
        const now = attempts.get(attempt);
        const wasOpen = data.status === 'RESERVED' || data.status === 'AUTHORIZING';
        const isKept = now && (wasOpen || now.data.status === data.status) && (now.ok || !ok);
        require(isKept, 'no answered purchase is lost', () =>
          `${short(attempt)} was ${data.status}, and is now ${now?.data.status}.`);
      }
      for (const payment of signed) {
        const now = attempts.get(payment.attempt);
        require(now !== undefined, 'the ledger equals the chain', () =>
          `${short(payment.attempt)} was signed, and is unknown.`);
        if (fate(payment) === 'void') count('ended: signed and released');
        else count(now?.ok ? 'ended: paid and delivered' : 'ended: paid and not delivered');
      }
      let settled = 0;
      for (const [session, budget] of budgets) {
        checkBudget(session, budget, signed.length);
        require(budget.held === '0', 'every hold ends', () => `${session} still holds ${budget.held}.`);
        settled += Number(budget.settled);
      }
      require(settled === spent, 'the ledger equals the chain', () =>
        `${settled} is settled, and the wallet lost ${spent}.`);
    },
  };
}
