import { z } from 'zod';
import { parseExact } from '../../../shared/json.ts';

const storedWith =
  (parse: (text: string) => unknown) =>
  <Schema extends z.ZodType>(schema: Schema) =>
    // `preprocess` is avoided because it leaves a closure for each value that only a full garbage collection frees.
    z
      .unknown()
      .overwrite((text): unknown => (typeof text === 'string' ? parse(text) : text))
      .pipe(schema);

/** A column that holds JSON of this shape. */
export const storedJson = storedWith(JSON.parse);

/** The same, for one that holds a tool's input or result, in which no number may be rounded. */
export const storedExactJson = storedWith(parseExact);
