// Numbers as their decimal text, so that they are written and compared with no rounding.

/** A 256-bit integer is still written out in full. */
const MOST_PADDING_ZEROS = 80;

/** The value is `sign` times `digits` times ten to the `exponent`. `digits` has no zero at either end. */
function partsOf(text: string) {
  const [mantissa = '', power = '0'] = text.split(/e/i);
  const [whole = '', fraction = ''] = mantissa.replace(/^[-+]/, '').split('.');
  const padded = (whole + fraction).replace(/^0+/, '');
  let end = padded.length;
  while (padded[end - 1] === '0') end--;
  const digits = padded.slice(0, end);
  if (digits === '') return { sign: 0, digits, exponent: 0n };
  const exponent = BigInt(power) + BigInt(padded.length - end - fraction.length);
  return { sign: text.startsWith('-') ? -1 : 1, digits, exponent };
}

/** One JSON spelling for each value: 1.50, +1.5 and 15e-1 all give 1.5. */
export function normalDecimal(text: string): string {
  const { sign, digits, exponent } = partsOf(text);
  if (sign === 0) return '0';
  const minus = sign < 0 ? '-' : '';
  const point = digits.length + Number(exponent);
  if (exponent > MOST_PADDING_ZEROS || point < -MOST_PADDING_ZEROS) return `${minus}${digits}e${exponent}`;
  if (exponent >= 0) return minus + digits.padEnd(point, '0');
  if (point <= 0) return `${minus}0.${'0'.repeat(-point)}${digits}`;
  return `${minus}${digits.slice(0, point)}.${digits.slice(point)}`;
}

/** Negative if `left` is the smaller, and zero if the two are equal. */
export function compareDecimals(left: string, right: string): number {
  const [one, other] = [partsOf(left), partsOf(right)];
  if (one.sign !== other.sign) return one.sign - other.sign;
  const magnitude = one.exponent - other.exponent + BigInt(one.digits.length - other.digits.length);
  if (magnitude !== 0n) return magnitude > 0 ? one.sign : -one.sign;
  if (one.digits === other.digits) return 0;
  return one.digits > other.digits ? one.sign : -one.sign;
}

export const isWholeDecimal = (text: string) => partsOf(text).exponent >= 0;

export function isMultipleOf(text: string, divisor: string): boolean {
  const [value, unit] = [partsOf(text), partsOf(divisor)];
  if (value.sign === 0) return true;
  const shift = value.exponent - unit.exponent;
  if (unit.sign === 0 || shift < 0) return false;
  // Further zeros change nothing once they cover every factor of 2 and 5 in the divisor.
  const zeros = Math.min(Number(shift), 4 * unit.digits.length);
  return BigInt(value.digits + '0'.repeat(zeros)) % BigInt(unit.digits) === 0n;
}
