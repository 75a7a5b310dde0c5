// Arithmetic as SWI does it, or an error. Tau's wraps bit operations at 32 bits, makes a float of every
// quotient and power, and rounds -2.5 to -2.
import { expected, fault, integer, integerOf, Num, Struct, type Node } from './nodes.ts';

const MAX_SHIFT = 64;

function exact(value: number): Num {
  if (Number.isSafeInteger(value)) return integer(value);
  throw fault(
    `An integer went beyond ±${Number.MAX_SAFE_INTEGER}, where it would not be exact. Use smaller units.`,
  );
}

function float(value: number): Num {
  if (Number.isFinite(value)) return new Num(value, true);
  throw fault('A calculation has no finite result. Check its operands first.');
}

function divisor(value: number): number {
  if (value === 0) throw fault('Division by zero. Check the divisor first.');
  return value;
}

type Operation = (left: Num, right: Num) => Num;

const mixed =
  (operate: (left: number, right: number) => number): Operation =>
  (left, right) =>
    (left.is_float || right.is_float ? float : exact)(operate(left.value, right.value));
const whole =
  (operate: (left: number, right: number) => number | bigint): Operation =>
  (left, right) =>
    exact(Number(operate(integerOf(left), integerOf(right))));
const rounding = (round: (value: number) => number) => (number: Num) => exact(round(number.value));
const real = (operate: (value: number) => number) => (number: Num) => float(operate(number.value));
const keepingType = (operate: (value: number) => number) => (number: Num) =>
  (number.is_float ? float : exact)(operate(number.value));

const quotient = (left: number, right: number) => (left - (left % divisor(right))) / right;
const signsDiffer = (left: number, right: number) => left % divisor(right) !== 0 && left < 0 !== right < 0;
const shift = (value: number, by: number) =>
  BigInt(value) << BigInt(Math.max(-MAX_SHIFT, Math.min(MAX_SHIFT, by)));
const winsTie = (left: Num, right: Num) => right.is_float && right.value === left.value;
const nearest = rounding((value) => Math.sign(value) * Math.round(Math.abs(value)));

function power(base: Num, exponent: Num): Num {
  if (exponent.value === 0) return integer(1);
  const rough = base.value ** exponent.value;
  if (base.is_float || exponent.is_float || (exponent.value < 0 && Math.abs(base.value) !== 1))
    return float(rough);
  const isLarge = Math.abs(base.value) > 1 && Math.abs(rough) < 2 ** MAX_SHIFT;
  return exact(isLarge ? Number(BigInt(base.value) ** BigInt(exponent.value)) : rough);
}

export const add = mixed((left, right) => left + right);

const OPERATIONS = new Map<string, Operation>(
  Object.entries<Operation>({
    '+/2': add,
    '-/2': mixed((left, right) => left - right),
    '*/2': mixed((left, right) => left * right),
    '//2': (left, right) =>
      (left.value % divisor(right.value) !== 0 || left.is_float || right.is_float ? float : exact)(
        left.value / right.value,
      ),
    '///2': whole(quotient),
    'div/2': whole((left, right) => quotient(left, right) - Number(signsDiffer(left, right))),
    'rem/2': whole((left, right) => left % divisor(right)),
    'mod/2': whole((left, right) => (left % right) + (signsDiffer(left, right) ? right : 0)),
    'min/2': (left, right) => (right.value < left.value || winsTie(left, right) ? right : left),
    'max/2': (left, right) => (right.value > left.value || winsTie(left, right) ? right : left),
    '**/2': power,
    '^/2': power,
    '<</2': whole(shift),
    '>>/2': whole((value, by) => shift(value, -by)),
    '/\\/2': whole((left, right) => BigInt(left) & BigInt(right)),
    '\\//2': whole((left, right) => BigInt(left) | BigInt(right)),
    'xor/2': whole((left, right) => BigInt(left) ^ BigInt(right)),
    '\\/1': (number) => exact(-integerOf(number) - 1),
    '+/1': (number) => number,
    '-/1': keepingType((value) => -value),
    'abs/1': keepingType(Math.abs),
    'sign/1': keepingType(Math.sign),
    'round/1': nearest,
    'integer/1': nearest,
    'floor/1': rounding(Math.floor),
    'ceiling/1': rounding(Math.ceil),
    'truncate/1': rounding(Math.trunc),
    'float/1': real(Number),
    'sqrt/1': real(Math.sqrt),
    'exp/1': real(Math.exp),
    'log/1': real(Math.log),
  }),
);

export const COMPARISONS = new Map<string, (left: number, right: number) => boolean>([
  ['=:=/2', (left, right) => left === right],
  ['=\\=/2', (left, right) => left !== right],
  ['</2', (left, right) => left < right],
  ['=</2', (left, right) => left <= right],
  ['>/2', (left, right) => left > right],
  ['>=/2', (left, right) => left >= right],
]);

export function evaluate(node: Node): Num {
  if (node instanceof Num) return node;
  const operation = node instanceof Struct && OPERATIONS.get(node.indicator);
  const [left, right] = operation ? node.args.map(evaluate) : [];
  if (!operation || !left) throw expected('a number', node);
  return operation(left, right ?? left);
}
