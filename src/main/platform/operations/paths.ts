import { isAbsolute } from 'node:path';
import { z } from 'zod';

let pathsChecked = 0;

function isPath(text: string): boolean {
  pathsChecked++;
  return isAbsolute(text);
}

/** The CLI makes a typed path absolute, because the app that answers may have another working directory. */
export const filePath = z.string().max(4096).refine(isPath, { error: 'must be an absolute path' });

/**
 * Whether `input` has a `filePath` at any depth. Parsing is synchronous, so no other call can change the counter
 * meanwhile.
 */
export function namesPath(schema: z.ZodType, input: unknown): boolean {
  const before = pathsChecked;
  schema.safeParse(input);
  return pathsChecked > before;
}
