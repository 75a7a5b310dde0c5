import type { z } from 'zod';
import { AMOUNT_PATTERN, parseUsdc } from '../../../shared/amount.ts';
import { isObject } from '../../../shared/json.ts';

/** Parses an operation's input. Where it takes atomic USDC, an amount with its unit, such as "0.05 USDC", will do too. */
export function parseInput<Input extends z.ZodObject>(schema: Input, given: unknown) {
  const parsed = schema.safeParse(given);
  const paths = (parsed.error?.issues ?? []).flatMap((issue) =>
    issue.code === 'invalid_format' && issue.pattern === String(AMOUNT_PATTERN) ? [issue.path] : [],
  );
  return paths.length === 0 ? parsed : schema.safeParse(paths.reduce(withAtomicAt, given));
}

/** Converts an amount that is given with its unit. Any other text is left as it is. */
export const toAtomic = (text: string) => (/usdc\s*$/i.test(text) ? parseUsdc(text).toString() : text);

function withAtomicAt(value: unknown, [key, ...rest]: PropertyKey[]): unknown {
  if (key === undefined) return typeof value === 'string' ? toAtomic(value) : value;
  return isObject(value) ? { ...value, [key]: withAtomicAt(value[String(key)], rest) } : value;
}
