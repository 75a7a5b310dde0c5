// Gemini CLI takes its kind of sign-in only from its settings file. So it gets a home for one run, which is the user's
// own in all but that setting.
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { z } from 'zod';
import { badSetting } from '../../shared/errors.ts';
import { GEMINI_CLI_SETTINGS } from '../../shared/model-clients.ts';

const SETTINGS = 'settings.json';
const STRINGS_AND_COMMENTS = /("(?:[^"\\]|\\.)*")|\/\/.*|\/\*[^]*?\*\//g;

const settingsSchema = z.looseObject({
  security: z.looseObject({ auth: z.looseObject({}).optional() }).optional(),
});

function readSettings(path: string): z.output<typeof settingsSchema> {
  try {
    return existsSync(path)
      ? settingsSchema.parse(JSON.parse(readFileSync(path, 'utf8').replace(STRINGS_AND_COMMENTS, '$1')))
      : {};
  } catch {
    throw badSetting(`${path} cannot be read as Gemini CLI's settings.`);
  }
}

/** `home` is an empty folder. Gives the variable that sends Gemini CLI there. */
export function makeGeminiHome(home: string): { GEMINI_CLI_HOME: string } {
  const own = join(process.env.GEMINI_CLI_HOME || homedir(), '.gemini');
  const made = join(home, '.gemini');
  mkdirSync(made);
  for (const name of existsSync(own) ? readdirSync(own) : []) {
    if (name === SETTINGS) continue;
    const [from, to] = [join(own, name), join(made, name)];
    // Windows lets any user link to a folder, but not to a file.
    if (process.platform === 'win32' && statSync(from).isFile()) copyFileSync(from, to);
    else symlinkSync(from, to, 'junction');
  }
  const settings = readSettings(join(own, SETTINGS));
  const security = {
    ...settings.security,
    auth: { ...settings.security?.auth, ...GEMINI_CLI_SETTINGS.security.auth },
  };
  writeFileSync(join(made, SETTINGS), JSON.stringify({ ...settings, security }));
  return { GEMINI_CLI_HOME: home };
}
