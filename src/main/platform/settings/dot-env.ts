import { readFileSync, statSync } from 'node:fs';
import { parseEnv } from 'node:util';
import { badSetting, messageOf } from '../../../shared/errors.ts';

const OUR_NAME = /^\s*(?:export\s+|set\s+|\$env:)?((?:GOVERNOR|GEMINI)_\w{1,100})(?!\w)/;

/** A file that would be misread is refused, because a setting that is silently ignored could be a cap. */
export function readDotEnv(path = '.env'): Record<string, string | undefined> {
  // Python's virtual environments are often a folder of this name.
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return {};
  const text = textOf(path).replace(/\r\n?/g, '\n');
  if (text.includes('\0')) throw badSetting('.env is not UTF-8 text. Save it as UTF-8.');

  const variables = parseEnv(text);
  for (const [index, line] of text.split('\n').entries()) {
    const name = OUR_NAME.exec(line)?.[1];
    if (name && !(name in variables))
      throw badSetting(`Line ${index + 1} of .env must be written as ${name}=VALUE.`);
  }
  return variables;
}

function textOf(path: string): string {
  try {
    return new TextDecoder().decode(readFileSync(path));
  } catch (error) {
    throw badSetting(`.env cannot be read: ${messageOf(error)}`);
  }
}
