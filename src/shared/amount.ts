import { z } from 'zod';
import { invalid } from './errors.ts';
import { type Chain, COINS } from './networks.ts';

const USDC_DECIMALS = 6;

/** The largest integer that SQLite and PostgreSQL store exactly. */
export const MAX_AMOUNT = 2n ** 63n - 1n;

export const AMOUNT_PATTERN = /^(0|[1-9][0-9]{0,18})$/;

function atomicText(least: bigint) {
  const error = `must be a string of digits from "${least}" to "${MAX_AMOUNT}", in atomic USDC (1 USDC is "1000000")`;
  return z
    .string({ error })
    .regex(AMOUNT_PATTERN, { error, abort: true })
    .refine((text) => BigInt(text) >= least && BigInt(text) <= MAX_AMOUNT, { error });
}

/** Atomic USDC as it crosses an interface. Zero is allowed. */
export const amountText = atomicText(0n);
export const positiveAmountText = atomicText(1n);

const asBigint = { decode: (text: string) => BigInt(text), encode: (atomic: bigint) => atomic.toString() };

/** Text outside, bigint inside. */
export const amount = z.codec(amountText, z.bigint(), asBigint);
export const positiveAmount = z.codec(positiveAmountText, z.bigint(), asBigint);

export function formatUnits(atomic: bigint | string, decimals: number, leastDecimals: number): string {
  const digits = atomic.toString().padStart(decimals + 1, '0');
  const fraction = digits.slice(-decimals).replace(/0+$/, '').padEnd(leastDecimals, '0');
  return `${digits.slice(0, -decimals)}.${fraction}`;
}

/** 2000 becomes "0.002". Never rounds. */
export function formatUsdc(atomic: bigint | string): string {
  return formatUnits(atomic, USDC_DECIMALS, 3);
}

export function formatCoin(atomic: bigint | string, { decimals }: Chain['coin']): string {
  return formatUnits(atomic, decimals, 1);
}

export const formatSol = (lamports: bigint | string) => formatCoin(lamports, COINS.sol);

export const parseUsdc = (typed: string) => parseUnits(typed, 'USDC', USDC_DECIMALS);
export const parseCoin = (typed: string, { symbol, decimals }: Chain['coin']) =>
  parseUnits(typed, symbol, decimals);

/** Reads an amount as a person types it. Returns the exact integer or says what is wrong; never rounds or guesses. */
function parseUnits(typed: string, unit: string, decimals: number): bigint {
  const text = typed
    .trim()
    .replace(new RegExp(`${unit}$`, 'i'), '')
    .trimEnd();
  const refuse = (cause: string) => invalid(`"${typed.slice(0, 40)}" ${cause}.`);

  if (/^[-−]/.test(text)) throw refuse('is negative; an amount is zero or more');
  if (text.includes(',')) {
    throw refuse('has a comma, which could mark decimals or thousands; use a point, as in 0.5 or 1000');
  }
  if (/^[\d.]+e[+-]?\d+$/i.test(text)) throw refuse('has an exponent; write the digits out, as in 1000');

  const [, whole = '', typedFraction = ''] = /^(\d{0,40})(?:\.(\d{0,40}))?$/.exec(text) ?? [];
  if (whole + typedFraction === '') throw refuse(`is not a ${unit} amount; write it like 0.002`);

  const fraction = typedFraction.replace(/0+$/, '');
  if (fraction.length > decimals)
    throw refuse(`is finer than ${formatUnits(1n, decimals, 0)}, the smallest ${unit} amount`);

  const atomic = BigInt(whole + fraction.padEnd(decimals, '0'));
  if (atomic > MAX_AMOUNT)
    throw refuse(`is above the largest amount, ${formatUnits(MAX_AMOUNT, decimals, 0)} ${unit}`);
  return atomic;
}

/** An absent limit is no limit. */
export function smallest(first: bigint, ...others: (bigint | null | undefined)[]): bigint {
  return others.reduce<bigint>(
    (least, other) => (typeof other === 'bigint' && other < least ? other : least),
    first,
  );
}

/** A program sends atomic units, and a person reads USDC. A window shows only the second. */
export const inBothUnits = (atomic: bigint) => `${atomic} (${formatUsdc(atomic)} USDC)`;
