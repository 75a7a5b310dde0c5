// What things have cost, as a count per price, so that its size does not follow the number of purchases.
// Journals replay through this file, so changing how a tally is kept needs a migration.
import { packed } from './packed.ts';

/** There are no more powers of two than this among amounts, so rounding always gets under it. */
const MOST_PRICES = 64;
const AMOUNT_BITS = 64;

type Step = readonly [price: bigint, count: number];

export interface Tally {
  count: number;
  sum: bigint;
  sumOfSquares: bigint;
  highest: bigint;
  /** Each price is rounded up to this many leading bits. It falls only when there are too many prices. */
  bits: number;
  /** Cheapest first. */
  steps: readonly Step[];
}

const EMPTY: Tally = { count: 0, sum: 0n, sumOfSquares: 0n, highest: 0n, bits: AMOUNT_BITS, steps: [] };

export function withCost(tally: Tally | undefined, cost: bigint): Tally {
  const { count, sum, sumOfSquares, highest } = tally ?? EMPTY;
  let { bits, steps } = tally ?? EMPTY;
  steps = withStep(steps, roundUp(cost, bits), 1);
  while (steps.length > MOST_PRICES) {
    const fewer = (bits -= 1);
    steps = steps.reduce<Step[]>((all, [price, times]) => withStep(all, roundUp(price, fewer), times), []);
  }
  return {
    count: count + 1,
    sum: sum + cost,
    sumOfSquares: sumOfSquares + cost * cost,
    highest: cost > highest ? cost : highest,
    bits,
    steps,
  };
}

export function isExact(tally: Tally): boolean {
  return tally.bits === AMOUNT_BITS;
}

/** The cost at rank ⌈count × percent / 100⌉, with no interpolation. */
export function percentile({ count, steps, highest }: Tally, percent: number): bigint {
  let rank = Math.ceil((count * percent) / 100);
  for (const [price, times] of steps) {
    rank -= times;
    if (rank <= 0) return price < highest ? price : highest;
  }
  return highest;
}

function withStep(steps: readonly Step[], price: bigint, times: number): Step[] {
  const index = steps.findLastIndex(([other]) => other <= price);
  const found = steps[index];
  return found?.[0] === price
    ? steps.with(index, [price, found[1] + times])
    : steps.toSpliced(index + 1, 0, [price, times]);
}

function roundUp(price: bigint, bits: number): bigint {
  if (bits === AMOUNT_BITS || price === 0n) return price;
  const shift = BigInt(Math.max(0, price.toString(2).length - bits));
  return (((price - 1n) >> shift) + 1n) << shift;
}

export type Tallies = ReadonlyMap<string, Tally>;

/** A line for each service: "id,count,sum,sumOfSquares,highest,bits", then ",price,count" for each step. */
export const pricesPaid = packed<Tallies>(
  (text) => new Map(text.split('\n').slice(0, -1).map(parseLine)),
  (tallies) => {
    let text = '';
    for (const [id, { count, sum, sumOfSquares, highest, bits, steps }] of tallies) {
      text += `${id},${count},${sum},${sumOfSquares},${highest},${bits}`;
      for (const [price, times] of steps) text += `,${price},${times}`;
      text += '\n';
    }
    return text;
  },
);

export function withPricePaid(prices: string, serviceId: string, price: bigint): string {
  return pricesPaid.amend(prices, (tallies) =>
    new Map(tallies).set(serviceId, withCost(tallies.get(serviceId), price)),
  );
}

function parseLine(line: string): [string, Tally] {
  const fields = line.split(',');
  const big = (index: number) => BigInt(fields[index] ?? 'missing');
  const small = (index: number) => Number(big(index));
  const steps: Step[] = [];
  for (let index = 6; index < fields.length; index += 2) steps.push([big(index), small(index + 1)]);
  const tally = {
    count: small(1),
    sum: big(2),
    sumOfSquares: big(3),
    highest: big(4),
    bits: small(5),
    steps,
  };
  return [fields[0] ?? '', tally];
}
