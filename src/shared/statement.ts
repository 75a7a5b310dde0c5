// A statement, as both windows, the command line and the files show it.
import { z } from 'zod';
import { amountText, formatUsdc } from './amount.ts';
import { networkName } from './networks.ts';

export const signedAmount = z
  .string()
  .regex(/^-?\d+$/)
  .describe('Atomic USDC, with a minus sign if it left');

export const GROUPINGS = {
  buyer: ['agent', 'tag', 'seller', 'model'],
  vendor: ['product', 'buyer'],
} as const;
export type Side = keyof typeof GROUPINGS;
export type Grouping = (typeof GROUPINGS)[Side][number];

export const STATEMENT_FORMATS = ['pdf', 'csv', 'json'] as const;

const differenceView = z.object({
  cause: z.enum(['timing', 'open_hold', 'not_on_chain', 'unknown_outflow', 'unlisted', 'unexplained']),
  reason: z.string(),
  amount: signedAmount,
  receipts: z.array(z.string()).describe('The first few'),
});
export type Difference = z.output<typeof differenceView>;

const walletView = z.object({
  chain: z.string(),
  title: z.string(),
  address: z.string(),
  opening_balance: amountText.nullable().describe("The chain's figure. Null if the node cannot give it"),
  deposits: amountText,
  sales: amountText,
  purchases: amountText,
  refunds: amountText.describe('Received by a buyer, or sent by a vendor'),
  withdrawals: amountText,
  difference: signedAmount.describe('What the lines above leave unexplained; the sum of `differences`'),
  closing_balance: amountText.nullable().describe("The chain's figure. Null if the node cannot give it"),
  open_holds: amountText.describe('Unresolved when the period ended, and in none of the lines above'),
  coin: z.string().describe('What fees are paid in'),
  fees: z.string().nullable().describe('In whole coins. Null if the node cannot give them all'),
  coin_withdrawals: z.string().describe('In whole coins'),
  status: z.enum(['agrees', 'differs', 'unchecked']),
  differences: z.array(differenceView),
  note: z.string().nullable().describe('What the node could not say'),
});
export type WalletStatement = z.output<typeof walletView>;

const totalView = z.object({
  name: z.string(),
  count: z.int(),
  paid: amountText.describe('Through a wallet'),
  models: amountText.describe('Billed by providers'),
  refunded: amountText,
  total: signedAmount.describe('Paid and models, less refunded'),
  own: signedAmount
    .optional()
    .describe("An agent's total without its children, who are in the other figures"),
  parent: z.string().nullable().optional(),
  depth: z.int().optional(),
});
export type Total = z.output<typeof totalView>;

export const statementView = z.object({
  side: z.enum(['buyer', 'vendor']),
  network: networkName,
  period: z.string().describe('In words'),
  time_zone: z.string(),
  since: z.iso.datetime({ offset: true }),
  until: z.iso
    .datetime({ offset: true })
    .describe('Not included. It is the present, if the period is not over'),
  wallets: z.array(walletView),
  total: totalView,
  open_holds: amountText.describe('Those of all wallets, and of model calls'),
  totals: z.partialRecord(z.enum([...GROUPINGS.buyer, ...GROUPINGS.vendor]), z.array(totalView)),
});
export type Statement = z.output<typeof statementView>;

const text = z.string().nullable();

export const rowView = z.object({
  time: z.iso.datetime({ offset: true }),
  type: z.enum(['purchase', 'model_call', 'sale', 'refund', 'deposit', 'withdrawal', 'fee', 'open_hold']),
  chain: text,
  amount: signedAmount,
  held: amountText.nullable(),
  coin_amount: text.describe("What left in the chain's coin, fee included"),
  agent: text,
  session_id: text,
  task: text,
  seller: text.describe('Its host, or the provider of a model'),
  item: text.describe('The service, model or product'),
  counterparty: text,
  receipt: text,
  id: text,
  note: text,
});
export type Row = z.output<typeof rowView>;

export const formatSigned = (atomic: string) =>
  atomic.startsWith('-') ? `-${formatUsdc(atomic.slice(1))}` : formatUsdc(atomic);

const minus = (atomic: string) => String(-BigInt(atomic));

/** The lines that lead from the opening balance to the closing one, each with its sign. */
export function linesOf(wallet: WalletStatement, side: Side): [label: string, atomic: string | null][] {
  const { deposits, sales, purchases, refunds, withdrawals, difference } = wallet;
  const trade: [string, string][] =
    side === 'buyer'
      ? [
          ['Purchases', minus(purchases)],
          ['Refunds received', refunds],
        ]
      : [
          ['Sales', sales],
          ['Refunds sent', minus(refunds)],
        ];
  const differs: [string, string][] = wallet.differences.length > 0 ? [['Difference', difference]] : [];
  return [
    ['Opening balance', wallet.opening_balance],
    ['Deposits', deposits],
    ...trade,
    ['Withdrawals', minus(withdrawals)],
    ...differs,
    ['Closing balance', wallet.closing_balance],
  ];
}

/** What is beside the sum: holds, and all that was paid in the chain's coin. */
export function asidesOf({ open_holds, fees, coin, coin_withdrawals }: WalletStatement): [string, string][] {
  const withdrawn: [string, string][] = /[1-9]/.test(coin_withdrawals)
    ? [[`${coin} withdrawn`, `${coin_withdrawals} ${coin}`]]
    : [];
  return [
    ['Open holds', `${formatUsdc(open_holds)} USDC`],
    ['Fees', fees === null ? 'Not known' : `${fees} ${coin}`],
    ...withdrawn,
  ];
}

export const VERDICTS: Record<WalletStatement['status'], string> = {
  agrees: 'Agrees with the chain',
  differs: 'Differs from the chain',
  unchecked: 'Not checked against the chain',
};

/** The columns of a table of totals, after the name. */
export function totalColumns(
  side: Side,
  grouping: Grouping,
): [title: string, cell: (total: Total) => string][] {
  const usdc = (field: 'paid' | 'models' | 'refunded' | 'total' | 'own') => (total: Total) =>
    formatSigned(total[field] ?? '0');
  const all: [string, (total: Total) => string, boolean][] = [
    ['Count', ({ count }) => String(count), true],
    [side === 'buyer' ? 'Purchases' : 'Sales', usdc('paid'), grouping !== 'model'],
    ['Models', usdc('models'), grouping === 'agent' || grouping === 'tag'],
    ['Refunds', usdc('refunded'), grouping !== 'model'],
    ['Without sub-agents', usdc('own'), grouping === 'agent'],
    ['Total', usdc('total'), true],
  ];
  return all.filter(([, , isShown]) => isShown).map(([title, cell]) => [title, cell]);
}

/** The groupings that have anything in them. */
export const totalsIn = ({ side, totals }: Statement) =>
  GROUPINGS[side].flatMap((grouping) =>
    totals[grouping]?.length ? [[grouping, totals[grouping]] as const] : [],
  );

export const ROW_TYPES: Record<Row['type'], string> = {
  purchase: 'Purchase',
  model_call: 'Model call',
  sale: 'Sale',
  refund: 'Refund',
  deposit: 'Deposit',
  withdrawal: 'Withdrawal',
  fee: 'Fee',
  open_hold: 'Open hold',
};

/** What was spent or sold in all, with what is beside that total. */
export function overallOf({ side, total, open_holds }: Statement): [label: string, atomic: string][] {
  const paid: [string, string][] =
    side === 'buyer'
      ? [
          ['Purchases', total.paid],
          ['Model calls, which no wallet pays', total.models],
        ]
      : [['Sales', total.paid]];
  return [
    ...paid,
    ['Refunds', minus(total.refunded)],
    ['Total', total.total],
    ['Open holds, not in the total', open_holds],
  ];
}
