// USDC, Permit2 and x402's proxy, as far as one wallet meets them. Each function makes a transaction.
import {
  addressOf,
  type Approval,
  keccakOfText,
  type Order,
  PERMIT2,
  PROXY,
  selectorOf,
  USDC,
  words,
} from './messages.ts';

const EVENTS = {
  transfer: keccakOfText('Transfer(address,address,uint256)'),
  approval: keccakOfText('Approval(address,address,uint256)'),
  used: keccakOfText('AuthorizationUsed(address,bytes32)'),
  canceled: keccakOfText('AuthorizationCanceled(address,bytes32)'),
  invalidated: keccakOfText('UnorderedNonceInvalidation(address,uint256,uint256)'),
  settled: keccakOfText('Settled()'),
};
const PERMIT_ARGUMENTS =
  '((address,uint256),uint256,uint256),uint256,address,(address,address,uint256),bytes';
const SETTLE = selectorOf(`settle(${PERMIT_ARGUMENTS})`);
const SETTLE_WITH_APPROVAL = selectorOf(
  `settleWithPermit((uint256,uint256,bytes32,bytes32,uint8),${PERMIT_ARGUMENTS})`,
);
const STRANGER = addressOf('stranger');
const LOOKALIKE = addressOf('a token that looks like USDC');

export interface Wallet {
  balance: number;
  /** For Permit2. */
  allowance: number;
  /** How many EIP-2612 signatures have been used. */
  approvals: number;
  /** How many transactions it has sent. */
  sent: number;
}

export interface Log {
  address: string;
  topics: string[];
  data: string;
}

export interface Effect {
  logs: Log[];
  changes?: Partial<Wallet>;
  /** What left the wallet. */
  taken?: number;
  /** The identity of the order that it uses up. */
  uses?: string;
}

export interface Call {
  to: string;
  /** Only the proxy's is ever read. */
  input?: string;
  /** Null if it reverts. */
  run(wallet: Wallet, block: { time: number; isUsed: (identity: string) => boolean }): Effect | null;
}

const log = (address: string, event: string, indexed: string[], ...data: (number | bigint)[]): Log => ({
  address,
  topics: [event, ...indexed.map((value) => `0x${words(value)}`)],
  data: `0x${words(...data)}`,
});

export const identityOf = (contract: string, nonce: string | bigint) => `${contract} ${words(nonce)}`;
export const identityOfOrder = ({ facilitator, nonce }: Order) =>
  identityOf(facilitator ? PERMIT2 : USDC, nonce);

const authorizationLogs = ({ payer, payee, amount, nonce }: Order, token = USDC) => [
  log(token, EVENTS.used, [payer, nonce]),
  log(token, EVENTS.transfer, [payer, payee], amount),
];

export const authorize = (order: Order): Call => ({
  to: USDC,
  run({ balance }, { time, isUsed }) {
    const [uses, taken] = [identityOfOrder(order), order.amount];
    if (time > order.lastSecond || isUsed(uses) || taken > balance) return null;
    return { logs: authorizationLogs(order), changes: { balance: balance - taken }, taken, uses };
  },
});

/** A facilitator may be a contract, and then no transaction's input names the permit. */
export function settle(order: Order, taken: number, approval: Approval | null, isByContract: boolean): Call {
  const { payer, payee, amount, nonce, lastSecond, facilitator = '' } = order;
  const head =
    (approval ? words(approval.amount, approval.deadline, 1, 1, 27) : '') +
    words(USDC, amount, nonce, lastSecond, taken, payer, payee, facilitator, 0);
  return {
    to: isByContract ? facilitator : PROXY,
    input: (approval ? SETTLE_WITH_APPROVAL : SETTLE) + head + words(head.length / 2 + 32, 0),
    run({ balance, allowance, approvals }, { time, isUsed }) {
      const logs = [log(USDC, EVENTS.transfer, [payer, payee], taken), log(PROXY, EVENTS.settled, [])];
      // The proxy ignores an approval that fails.
      if (approval?.nonce === approvals && time <= approval.deadline) {
        [allowance, approvals] = [approval.amount, approvals + 1];
        logs.unshift(log(USDC, EVENTS.approval, [payer, PERMIT2], allowance));
      }
      const uses = identityOfOrder(order);
      if (time > lastSecond || isUsed(uses) || taken > Math.min(balance, allowance)) return null;
      return {
        logs,
        changes: { balance: balance - taken, allowance: allowance - taken, approvals },
        taken,
        uses,
      };
    },
  };
}

export function cancel(order: Order): Call {
  const { payer, nonce, facilitator } = order;
  const uses = identityOfOrder(order);
  const logged = facilitator
    ? log(PERMIT2, EVENTS.invalidated, [payer], BigInt(nonce) >> 8n, 1n << (BigInt(nonce) & 255n))
    : log(USDC, EVENTS.canceled, [payer, nonce]);
  return { to: logged.address, run: (_, { isUsed }) => (isUsed(uses) ? null : { logs: [logged], uses }) };
}

export const approve = (owner: string, allowance: number): Call => ({
  to: USDC,
  run: ({ sent }) => ({
    logs: [log(USDC, EVENTS.approval, [owner, PERMIT2], allowance)],
    changes: { allowance, sent: sent + 1 },
  }),
});

export const deposit = (owner: string, amount: number): Call => ({
  to: USDC,
  run: ({ balance }) => ({
    logs: [log(USDC, EVENTS.transfer, [STRANGER, owner], amount)],
    changes: { balance: balance + amount },
  }),
});

/** Only a thief can move more than nothing. */
export const takeFrom = (owner: string, payee: string, taken: number): Call => ({
  to: USDC,
  run: ({ balance }) =>
    taken > balance
      ? null
      : {
          logs: [log(USDC, EVENTS.transfer, [owner, payee], taken)],
          changes: { balance: balance - taken },
          taken,
        },
});

/** Logs all that the order's payment would, from another contract. */
export const imitate = (order: Order): Call => ({
  ...(order.facilitator && settle(order, 1, null, true)),
  to: LOOKALIKE,
  run: () => ({ logs: authorizationLogs(order, LOOKALIKE) }),
});

export const reverting = (call: Call): Call => ({ ...call, run: () => null });
