// What things have cost, as a count per price, so that its size does not follow the number of purchases.
// Journals replay through this file, so changing how a tally is kept needs a migration.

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

/** A tally as JSON: its count, bits, sum, sum of squares, highest price and steps. */
export type StoredTally = [number, number, string, string, string, [price: string, count: number][]];

export function storedTally({ count, bits, sum, sumOfSquares, highest, steps }: Tally): StoredTally {
  return [
    count,
    bits,
    `${sum}`,
    `${sumOfSquares}`,
    `${highest}`,
    steps.map(([price, times]) => [`${price}`, times]),
  ];
}

export function tallyFrom([count, bits, sum, sumOfSquares, highest, steps]: StoredTally): Tally {
  const amounts = { sum: BigInt(sum), sumOfSquares: BigInt(sumOfSquares), highest: BigInt(highest) };
  return { count, bits, ...amounts, steps: steps.map(([price, times]) => [BigInt(price), times]) };
}
