// Which purchase a seller's transfer to our wallet refunds.
import type { Movement } from '../../core/chain/history.ts';
import { parseChange } from '../../core/ledger/changes.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import type { Purchase } from '../../core/ledger/records.ts';
import type { Connection } from './chains.ts';

const MOST_CANDIDATES = 10_000;
const PAGE_ROWS = 200;

/** A purchase's row drops its payment once it is delivered. The journal keeps it. */
async function paymentsOf({ lists }: Ledger, purchases: Purchase[]) {
  const where = { seq: purchases.flatMap(({ order_seq }) => order_seq ?? []) };
  const whole = { after: 0, before: Number.MAX_SAFE_INTEGER };
  const entries = where.seq.length === 0 ? [] : await lists.matching('journal', { where }, whole, PAGE_ROWS);
  const changes = entries.map(parseChange).filter((change) => change?.kind === 'AUTHORIZING');
  return changes.map(({ data }) => data);
}

/** The settled purchases from a payee that have no refund and cost at least this much, newest first. */
async function* candidatesFor(
  { lists }: Ledger,
  { network, chain }: Connection,
  pay_to: string,
  least: bigint,
) {
  let before: number | undefined;
  for (let read = 0; read < MOST_CANDIDATES; read += PAGE_ROWS) {
    const page = await lists.purchases(
      { network, chain, pay_to, status: 'SETTLED' },
      { before, limit: PAGE_ROWS },
    );
    yield page.filter(({ refund, amount }) => refund === null && amount >= least);
    if (page.length < PAGE_ROWS) return;
    before = page.at(-1)?.seq;
  }
}

/**
 * A Governor vendor's refund names its payment. Any other is taken to be for an earlier purchase: of the same price
 * if there is one, and among those the newest that was not delivered. Gives the purchase's id.
 */
export async function purchaseRefundedBy(
  ledger: Ledger,
  on: Connection,
  credit: Movement,
): Promise<string | undefined> {
  const { counterparty, amount, at } = credit;
  if (counterparty === null) return undefined;
  const [payee] = await ledger.accountStates([{ kind: 'payee', network: on.network, name: counterparty }]);
  if (!payee?.totals.purchases) return undefined;

  const isRefundOf = await on.node.readRefundMark(credit);
  const likelihood = (one: Purchase) => 2 * Number(one.amount === amount) + Number(one.goods_seq === null);
  let likeliest: Purchase | undefined;
  for await (const page of candidatesFor(ledger, on, counterparty, amount)) {
    if (isRefundOf) {
      const named = (await paymentsOf(ledger, page)).find(({ payment }) => isRefundOf(payment));
      if (named) return named.attempt_id;
      continue;
    }
    // A block's time is in whole seconds, and may be a little behind.
    for (const one of page.filter(({ created_at }) => created_at < at + 5000))
      if (!likeliest || likelihood(one) > likelihood(likeliest)) likeliest = one;
  }
  return likeliest?.id;
}
