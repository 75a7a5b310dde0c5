import { readFileSync } from 'node:fs';
import type { z } from 'zod';

/** Null when the file is missing, cannot be read or does not fit the schema. */
export function readJsonFile<Value>(path: string, schema: z.ZodType<Value>): Value | null {
  try {
    return schema.parse(JSON.parse(readFileSync(path, 'utf8')));
  } catch {
    return null;
  }
}
