// The model and registry settings from the shell and `.env`. A command sends them with each call,
// because the app that answers has a different environment.
import { join, resolve } from 'node:path';
import { z } from 'zod';
import { defined } from '../operations/defined.ts';
import { filePath } from '../operations/paths.ts';

const shaped = (pattern: RegExp, rule: string) =>
  z
    .string()
    .trim()
    .regex(pattern, { error: `must be ${rule}` });

function isServerUrl(text: string): boolean {
  const url = URL.parse(text);
  if (!url || url.username || url.password || /[?#\s]/.test(text)) return false;
  const isLoopback = ['127.0.0.1', 'localhost', '[::1]'].includes(url.hostname);
  return url.protocol === 'https:' || (url.protocol === 'http:' && isLoopback);
}

export const serverUrl = z.string().trim().max(2000).refine(isServerUrl, {
  error: 'must be an https URL (or http on loopback) with no password, query or fragment',
});

export const apiKey = shaped(/^[!#-&(-~]{1,512}$/, 'an API key alone, with no spaces or quotes in it');

/** The SDK puts each of the three names into a URL, the location into its host, so they are kept plain. */
export const preferencesSchema = z
  .object({
    backend: z
      .enum(['developer', 'vertex'], { error: 'must be developer or vertex' })
      .describe('developer for the Gemini Developer API, or vertex for Google Cloud'),
    model: shaped(/^(?!.*\.\.)\w[\w./@-]{0,199}$/, "a model's name, such as gemini-3.8-flash").describe(
      'The model',
    ),
    project: shaped(/^[a-z0-9][a-z0-9.:-]{0,99}$/, "a Google Cloud project's id").describe(
      'For Google Cloud',
    ),
    location: shaped(/^[a-z][a-z0-9-]{0,39}$/, 'a location, such as global or us-central1').describe(
      'For Google Cloud',
    ),
    bazaar_url: serverUrl.describe(
      'The registry that the scout asks: the URL that /discovery/search is under',
    ),
  })
  .partial();

export const agentEnvironmentSchema = z.strictObject({
  ...preferencesSchema.shape,
  api_key: apiKey.optional(),
  base_url: serverUrl.optional(),
  cloud_base_url: serverUrl.optional(),
  credentials_file: filePath.optional(),
  gcloud_credentials_file: filePath.optional(),
  /** Variables that are set and cannot be used, with the reason for each. */
  unusable: z.record(z.string().max(64), z.string().max(500)).default({}),
});
export type AgentEnvironment = z.output<typeof agentEnvironmentSchema>;

export const AGENT_VARIABLES = {
  GEMINI_BACKEND: z
    .string()
    .transform((text) => text.toLowerCase().replace(/^enterprise$/, 'vertex'))
    .pipe(preferencesSchema.shape.backend.unwrap())
    .optional(),
  GEMINI_MODEL: preferencesSchema.shape.model,
  GOVERNOR_BAZAAR_URL: preferencesSchema.shape.bazaar_url,
};

export type Variables = Record<string, string | undefined>;

export function agentEnvironmentOf(
  own: z.output<z.ZodObject<typeof AGENT_VARIABLES>>,
  given: Variables,
  shell: Variables,
): AgentEnvironment {
  const unusable: Record<string, string> = {};

  /** Other programs use these variables too, so a bad one stops only what needs it, and never `freeze`. */
  function read(name: string, schema: z.ZodType<string | undefined>): string | undefined {
    if (given[name] === undefined) return undefined;
    const { data, error } = schema.safeParse(given[name]);
    if (error) unusable[name] = `${error.issues[0]?.message}. Correct it in the shell or in .env.`;
    return data;
  }

  /**
   * A `.env` could be someone else's. It may choose the server for a key that it holds, but not for any other
   * credential.
   */
  function readFromShell(name: string, schema: z.ZodType<string>): string | undefined {
    if (given[name] === undefined || shell[name] !== undefined) return read(name, schema);
    unusable[name] =
      'is set in .env, which may not direct credentials that come from elsewhere. Remove it there, and set it in the shell if you mean it.';
    return undefined;
  }

  const configFolder =
    process.platform === 'win32' ? shell.APPDATA : shell.HOME && join(shell.HOME, '.config');
  const gcloud = shell.CLOUDSDK_CONFIG || (configFolder && join(configFolder, 'gcloud'));
  const fields = defined({
    backend: own.GEMINI_BACKEND,
    model: own.GEMINI_MODEL,
    bazaar_url: own.GOVERNOR_BAZAAR_URL,
    api_key: read('GEMINI_API_KEY', apiKey),
    base_url: (shell.GEMINI_API_KEY ? readFromShell : read)('GOOGLE_GEMINI_BASE_URL', serverUrl),
    project: read('GOOGLE_CLOUD_PROJECT', preferencesSchema.shape.project),
    location: read('GOOGLE_CLOUD_LOCATION', preferencesSchema.shape.location),
    cloud_base_url: readFromShell('GOOGLE_VERTEX_BASE_URL', serverUrl),
    credentials_file: readFromShell(
      'GOOGLE_APPLICATION_CREDENTIALS',
      z.string().transform((path) => resolve(path)),
    ),
    gcloud_credentials_file: gcloud ? resolve(gcloud, 'application_default_credentials.json') : undefined,
  });
  return { ...fields, unusable };
}
