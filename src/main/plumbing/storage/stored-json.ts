import { z } from 'zod';

/** A column that holds JSON of this shape. */
export const storedJson = <Schema extends z.ZodType>(schema: Schema) =>
  // Not `preprocess`, which leaves a closure for each value where only a full garbage collection finds it.
  z
    .unknown()
    .overwrite((text): unknown => (typeof text === 'string' ? JSON.parse(text) : text))
    .pipe(schema);
