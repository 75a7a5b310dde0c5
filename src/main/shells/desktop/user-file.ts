import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { app } from 'electron';
import type { z } from 'zod';
import { codeOf, messageOf } from '../../../shared/errors.ts';
import type { Log } from '../../platform/log/log.ts';
import { writePrivateFile } from '../../platform/storage/private-file.ts';

export interface UserFile<Value> {
  read: () => Value;
  /** The value is used for this run even if it cannot be saved. */
  write: (value: Value) => void;
}

/** A small settings file of this desktop. A damaged one reads as `blank`, because none is worth refusing to start for. */
export function userFile<Value>(
  name: string,
  schema: z.ZodType<Value>,
  blank: Value,
  log: Log,
): UserFile<Value> {
  const path = join(app.getPath('userData'), `${name}.json`);
  let current = blank;
  try {
    current = schema.parse(JSON.parse(new TextDecoder().decode(readFileSync(path))));
  } catch (error) {
    const isAbsent = codeOf(error) === 'ENOENT';
    if (!isAbsent) log(`${path} cannot be read, so its defaults are used: ${messageOf(error)}`);
  }
  return {
    read: () => current,
    write(value) {
      current = value;
      try {
        writePrivateFile(path, JSON.stringify(value));
      } catch (error) {
        log(`${path} could not be saved: ${messageOf(error)}`);
      }
    },
  };
}
