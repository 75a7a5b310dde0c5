import { z } from 'zod';
import { parseExact } from '../../../shared/json.ts';

export const takesText = z.object({ properties: z.object({ text: z.object({}) }) });

/** Undefined for text that is not JSON of that shape. */
export function readJson<Value>(typed: string, shape: z.ZodType<Value>): Value | undefined {
  try {
    return shape.parse(parseExact(typed));
  } catch {
    return undefined;
  }
}
