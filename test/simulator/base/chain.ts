// A Base that knows only one wallet. Its blocks are final only after a while, and until then a reorg can replace them.
import { parseTransaction } from 'viem';
import type { Chain } from '../chain.ts';
import { EPOCH_MS } from '../time.ts';
import type { World } from '../world.ts';
import { approve, type Call, deposit, type Effect, identityOfOrder, type Wallet } from './contracts.ts';
import {
  approvalMessage,
  CHAIN_ID,
  hashOf,
  keccakOfHex,
  type Order,
  orderMessage,
  PERMIT2,
  PROXY,
  selectorOf,
  USDC,
  words,
} from './messages.ts';

const EMPTY: Wallet = { balance: 0, allowance: 0, approvals: 0, sent: 0 };
const APPROVE = selectorOf('approve(address,uint256)') + words(PERMIT2);
/** Some sixty purchases at the highest price. */
const MOST_ALLOWANCE = 200_000;

export interface Sent extends Call {
  id: string;
  /** Of the order that it submits. */
  message?: string;
  /** What its sender does when a reorg has dropped it. Without this, it is always included again. */
  onDropped?: () => void;
}

export interface Executed extends Sent {
  block: number;
  /** Null if it reverted. */
  effect: Effect | null;
  after: Wallet;
}

export type BaseChain = ReturnType<typeof createBaseChain>;

export function createBaseChain({ time, ...world }: World, payer: string) {
  const blockSeconds = world.pick([1, 2, 2]);
  /** The real twenty minutes make a run slow, so few have them. */
  const finalityBlocks = (world.random() < 0.04 ? 1_200 : world.pick([10, 20, 60])) / blockSeconds;
  const finalityStep = world.pick([1, 1, 6]);
  const firstHeight = finalityBlocks + 100;
  const orders = new Map<string, Order>();
  const approvals = new Map<string, number>();
  const signatures = new Map<string, string>();
  /** The chain as it is now, oldest first. */
  const history: Executed[] = [];
  /** Each payment that any version of the chain has had, and what has used up each order in this one. */
  const landed: Executed[] = [];
  const users = new Map<string, Executed>();
  /** Payments that came too late, which a reorg can still put in an earlier block. */
  let missed: Sent[] = [];
  const stops = { head: { at: 0, untilMs: 0 }, final: { at: 0, untilMs: 0 } };
  let sent = 0;

  const unlessStopped = ({ at, untilMs }: typeof stops.head, otherwise: number) =>
    time.elapsed() < untilMs ? at : otherwise;
  /** After a halt the missing blocks come at once, each with its own time. */
  const height = () =>
    unlessStopped(stops.head, firstHeight + Math.floor(time.elapsed() / 1000 / blockSeconds));
  const finalAt = (head: number) => Math.floor((head - finalityBlocks) / finalityStep) * finalityStep;
  const final = () => unlessStopped(stops.final, finalAt(height()));
  const timeOf = (block: number) => EPOCH_MS / 1000 + (block - firstHeight) * blockSeconds;
  const lastHeightOf = ({ lastSecond }: Order) => Math.floor((lastSecond - timeOf(0)) / blockSeconds);
  const walletAt = (block: number) => history.findLast((one) => one.block <= block)?.after ?? EMPTY;
  const takenBy = (one: Executed | undefined) => one?.effect?.taken ?? 0;

  function execute(transaction: Sent, block = height() + 1): Executed {
    const before = walletAt(block);
    const effect = transaction.run(before, {
      time: timeOf(block),
      isUsed: (identity) => users.has(identity),
    });
    const executed = { ...transaction, block, effect, after: { ...before, ...effect?.changes } };
    history.push(executed);
    if (effect?.uses) users.set(effect.uses, executed);
    if (effect?.taken) landed.push(executed);
    if (transaction.message) {
      const where = `${effect?.taken ?? ''} as ${executed.id.slice(0, 8)} in block ${block}`;
      world.count(effect ? 'Base: a payment lands' : 'Base: a payment reverts', where);
      const { lastSecond, facilitator } = orders.get(transaction.message)!;
      if (effect && facilitator && timeOf(block) === lastSecond)
        world.count("Base: a permit settles in its deadline's second");
    }
    return executed;
  }

  const send = (call: Call & Partial<Sent>, block?: number) =>
    execute({ id: hashOf(`transaction ${++sent}`), ...call }, block);
  send(deposit(payer, world.pick([12_000, 1_000_000, 1_000_000, 1_000_000])), 1);

  const userOf = (message: string) => users.get(identityOfOrder(orders.get(message)!));
  const isUnnamed = ({ message, to }: Executed) => to !== PROXY && !!orders.get(message ?? '')?.facilitator;
  /** The chain does not show which of the permits that contracts settle in one block took which amount. */
  const alike = (one: Executed) =>
    isUnnamed(one) ? landed.filter((other) => other.block === one.block && isUnnamed(other)) : [one];

  /** The same goes for a permit that was cancelled in such a block. */
  function shownFor(message: string): Executed[] {
    const [user, { facilitator }] = [userOf(message), orders.get(message)!];
    const isCancelled = user !== undefined && !user.message && facilitator !== undefined;
    return landed
      .filter((one) => one.message === message || (isCancelled && one.block === user.block && isUnnamed(one)))
      .flatMap(alike);
  }

  function fateOf(message: string) {
    const user = userOf(message);
    if (user?.message === message) return 'paid';
    const decidedAt = Math.min(user?.block ?? Infinity, lastHeightOf(orders.get(message)!));
    return final() >= decidedAt ? 'void' : 'open';
  }

  function remember(order: Order): string {
    const message = orderMessage(order);
    orders.set(message, order);
    return message;
  }

  /** The allowance that a transaction of the wallet's sets. It may send no other kind. */
  function approvalIn(raw: string) {
    const { to, data = '', value = 0n, chainId, nonce = 0 } = parseTransaction(`0x${raw}`);
    const isApproval =
      to === USDC.toLowerCase() && data.startsWith(APPROVE) && !value && chainId === CHAIN_ID;
    world.require(isApproval, 'only transfers are signed', () => raw);
    return { nonce, amount: Number(`0x${data.slice(APPROVE.length)}`) };
  }

  const chain = {
    name: 'base',

    messageOf({ payTo: payee, amount, nonce, validBefore, facilitator, allowance }: any) {
      const lastSecond = validBefore - 1;
      if (allowance?.by === 'signature') {
        const approval = {
          amount: Number(allowance.amount),
          nonce: Number(allowance.nonce),
          deadline: lastSecond,
        };
        approvals.set(approvalMessage(payer, approval), approval.amount);
      }
      return remember({ payer, payee, amount: Number(amount), nonce, lastSecond, facilitator });
    },

    read(message) {
      const order = orders.get(message)!;
      const { amount, payee, facilitator } = order;
      const identity = identityOfOrder(order);
      return { amount, payee, isMetered: !!facilitator, identity, lastHeight: lastHeightOf(order) };
    },
    fateOf,

    owedFor(message) {
      const [user, fate] = [userOf(message), fateOf(message)];
      if (fate === 'void') return 0;
      const isFinal = fate === 'paid' && user!.block <= final();
      return isFinal ? Math.min(...alike(user!).map(takenBy)) : orders.get(message)!.amount;
    },

    landingsOf: (message) => shownFor(message).map((one) => ({ receipt: one.id, amount: takenBy(one) })),
    showsMemo: (message) => !landed.some((one) => one.message === message && isUnnamed(one)),
    spent: () => history.reduce((sum, one) => sum + takenBy(one), 0),

    overstated(): number {
      const ours = [...orders].filter(([message]) => signatures.has(message));
      const byOrder = Map.groupBy(ours, ([, order]) => identityOfOrder(order));
      const most = [
        ...byOrder
          .values()
          .map((group) => Math.max(0, ...group.flatMap(([message]) => shownFor(message)).map(takenBy))),
        ...history.filter(({ message }) => !message).map(takenBy),
      ];
      return most.reduce((sum, amount) => sum + amount, 0) - chain.spent();
    },
    deposit: (amount) => void send(deposit(payer, amount)),
  } satisfies Chain;

  return {
    ...chain,
    payer,
    blockMs: blockSeconds * 1000,
    finalityBlocks,
    history,
    height,
    final,
    finalAt,
    timeOf,
    walletAt,
    send,
    userOf,
    usedIn: (identity: string) => users.get(identity)?.block ?? Infinity,
    /** The orders that have been signed, and could still land. */
    openOrders: () =>
      [...signatures.keys()].flatMap((one) =>
        orders.has(one) && fateOf(one) === 'open' ? orders.get(one)! : [],
      ),

    /** Recovering a signer is slow, so the chain is shown each use of the key. Gives whether it signs a payment. */
    witness(message: string, signature: string): boolean {
      signatures.set(message, signature);
      const allowance = message.startsWith('02') ? approvalIn(message).amount : approvals.get(message);
      if (allowance === undefined) return true;
      world.count(approvals.has(message) ? 'signed: an allowance' : 'signed: an approval transaction');
      world.require(allowance <= MOST_ALLOWANCE, 'every allowance is bounded', () => `${allowance}`);
      return false;
    },
    isSigned: (message: string, signature: string) => signatures.get(message) === signature,

    /** Null if it has expired. */
    submit(call: Call & Pick<Sent, 'onDropped'>, message: string): Executed | null {
      if (height() < lastHeightOf(orders.get(message)!)) return send({ ...call, message });
      world.count('Base: a payment comes too late');
      missed.push({ ...call, message, id: hashOf(`transaction ${++sent}`) });
      return null;
    },

    /** Gives its hash, or null if it is not the wallet's next. */
    sendRaw(raw: string): string | null {
      const { nonce, amount } = approvalIn(raw);
      if (nonce !== walletAt(Infinity).sent) return null;
      return send({ ...approve(payer, amount), id: keccakOfHex(raw) }).id;
    },

    /** Replaces blocks that are not final with others of the same times. */
    reorg: (): void => {
      // The wallet is watched from the run's first blocks, and nothing was signed before them.
      const fork = Math.max(
        final(),
        Math.min(firstHeight + 2, height()),
        height() - world.pick([2, 5, 15, Infinity]),
      );
      const shift = world.between(0, 3);
      const undone = history.splice(history.findLastIndex(({ block }) => block <= fork) + 1);
      world.log(`Base is replaced after block ${fork}`);
      for (const { effect } of undone) if (effect?.uses) users.delete(effect.uses);

      const revived = missed.filter(({ message }) => fateOf(message!) === 'open');
      missed = [];
      for (const transaction of revived)
        if (execute(transaction, fork + 1).effect) world.count('Base: a reorg lands an expired payment');
      for (const transaction of undone) {
        if (transaction.onDropped && world.random() < 0.6) {
          if (transaction.effect) world.count('Base: a reorg drops a payment', transaction.id.slice(0, 8));
          transaction.onDropped();
        } else execute(transaction, Math.min(transaction.block + shift, height() + 1));
      }
    },

    stop(what: keyof typeof stops, ms: number): void {
      stops[what] = { at: what === 'head' ? height() : final(), untilMs: time.elapsed() + ms };
    },
  };
}
