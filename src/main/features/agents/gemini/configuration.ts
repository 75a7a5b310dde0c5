// Which model is asked, where, and with what credentials. The caller's environment wins over this process's,
// and both over what was saved.
import { existsSync } from 'node:fs';
import { z } from 'zod';
import { badSetting, GovernorError } from '../../../../shared/errors.ts';
import { DEFAULT_BASE_URLS } from '../../../../shared/model-calls.ts';
import { defaultRunLimits, type RunLimits, runLimitsSchema } from '../../../../shared/run-limits.ts';
import { createSecretStore, type SecretParts } from '../../../core/custody/secret-store.ts';
import { defined } from '../../../platform/operations/defined.ts';
import {
  type AgentEnvironment,
  apiKey,
  preferencesSchema,
  serverUrl,
} from '../../../platform/settings/agent-environment.ts';
import { readJsonFile } from '../../../platform/storage/json-file.ts';
import type { Metering, OwnCalls, Payer } from '../../models/own-calls.ts';

export const SETTINGS_NAME = 'agent-settings.json';

const DEFAULTS = { backend: 'developer', model: 'gemini-3.8-flash', location: 'global' } as const;
/** The SDK insists on a key. A provider's own is added by the meter. */
const KEPT_BY_THE_METER = 'kept-by-the-meter';

/** The URL is encrypted with the key, so nothing outside can send a stored key elsewhere. */
const storedKey = z.object({ api_key: apiKey, base_url: serverUrl.optional() });

export const savedSchema = preferencesSchema.extend(runLimitsSchema.partial().shape);
type Saved = z.output<typeof savedSchema>;
const limitsAmong = z.object(runLimitsSchema.shape).partial();

export type Access = { model: string; metering: Metering } & (
  | { backend: 'developer'; apiKey: string; baseUrl: string }
  | { backend: 'vertex'; project: string; location: string; credentialsFile?: string; baseUrl?: string }
);

export type Configuration = ReturnType<typeof createConfiguration>;

export function createConfiguration(
  own: AgentEnvironment,
  ownLimits: Partial<RunLimits>,
  parts: SecretParts & { onChange: () => void; meteringFor: OwnCalls },
) {
  const file = parts.featureStorage.file(SETTINGS_NAME);
  const key = createSecretStore('Gemini', storedKey, parts);
  const layers = (caller?: AgentEnvironment) => (caller ? [caller, own] : [own]);

  async function saved(): Promise<Saved> {
    const content = await file.read();
    try {
      return content ? savedSchema.parse(JSON.parse(content.toString())) : {};
    } catch {
      throw badSetting(`${file.place} is damaged. Delete it, and set the model again.`);
    }
  }

  const fromEnvironment = (caller?: AgentEnvironment) => ({ ...own, ...defined(caller ?? {}) });
  const inForce = async (caller?: AgentEnvironment) => ({
    ...DEFAULTS,
    ...(await saved()),
    ...fromEnvironment(caller),
  });

  function assertUsable(caller: AgentEnvironment | undefined, needed: RegExp): void {
    const problems = layers(caller).flatMap(({ unusable }) => Object.entries(unusable));
    const problem = problems.find(([name]) => needed.test(name));
    if (problem) throw badSetting(problem.join(' '));
  }

  async function developerAccess(caller: AgentEnvironment | undefined) {
    assertUsable(caller, /GEMINI/);
    const source = layers(caller).find(({ api_key }) => api_key !== undefined) ?? (await key.read());
    if (source?.api_key === undefined) {
      throw new GovernorError(
        'MODEL_CREDENTIALS_MISSING',
        'There is no Gemini API key. Add a Gemini provider, set GEMINI_API_KEY, or store a key in the control room or with `governor gemini set-key`.',
      );
    }
    const asked = layers(caller).find((layer) => layer === source || layer.base_url !== undefined)?.base_url;
    if (asked !== undefined && asked !== source.base_url) {
      throw badSetting(
        'GOOGLE_GEMINI_BASE_URL is set without GEMINI_API_KEY, and a key goes only to the URL that was given with it. Set both, or neither.',
      );
    }
    return { apiKey: source.api_key, baseUrl: source.base_url ?? DEFAULT_BASE_URLS.gemini };
  }

  async function cloudAccess(caller: AgentEnvironment | undefined) {
    assertUsable(caller, /^GOOGLE_(CLOUD|VERTEX|APPLICATION)_/);
    const { project, location, cloud_base_url, credentials_file, gcloud_credentials_file } =
      await inForce(caller);
    if (project === undefined) {
      throw new GovernorError(
        'MODEL_CREDENTIALS_MISSING',
        'Google Cloud needs a project. Set GOOGLE_CLOUD_PROJECT, or run `governor gemini set --project ID`.',
      );
    }
    const hasFile = credentials_file !== undefined || existsSync(gcloud_credentials_file ?? '');
    if (!hasFile && isHosted()) return { project, location, baseUrl: cloud_base_url };
    // Anywhere else, Google's library would go looking for a metadata server if it were given no file.
    const credentialsFile = credentials_file ?? gcloud_credentials_file;
    if (credentialsFile === undefined || !holdsCredentials(credentialsFile)) {
      throw new GovernorError(
        'MODEL_CREDENTIALS_MISSING',
        `There are no Google Cloud credentials${credentialsFile ? ` in ${credentialsFile}` : ''}. ` +
          'Run `gcloud auth application-default login`, or name a credentials file in GOOGLE_APPLICATION_CREDENTIALS. ' +
          'On Compute Engine or GKE, set GCE_METADATA_HOST=metadata.google.internal to use the attached service account.',
      );
    }
    return { project, location, credentialsFile, baseUrl: cloud_base_url };
  }

  return {
    saved,
    fromEnvironment,
    inForce,
    ownLimits,
    runLimits: async (listedTasks = 0): Promise<RunLimits> => ({
      ...defaultRunLimits(listedTasks),
      ...defined(limitsAmong.parse({ ...(await saved()), ...ownLimits })),
    }),
    keyPlace: key.place,
    nextKeyPlace: key.nextPlace,

    /** A provider comes before a bare key. Throws if there is neither, or the key cannot be used now. Sends nothing. */
    async access(payer: Payer, caller?: AgentEnvironment): Promise<Access> {
      const { backend, model } = await inForce(caller);
      // Google Cloud is never a provider, and choosing it says where prompts may go.
      const metering = await parts.meteringFor(payer, { mayUseProvider: backend === 'developer' });
      if (backend === 'vertex') return { backend, model, metering, ...(await cloudAccess(caller)) };
      const { provider } = metering;
      const credentials = provider
        ? { apiKey: KEPT_BY_THE_METER, baseUrl: provider.baseUrl }
        : await developerAccess(caller);
      return { backend, model, metering, ...credentials };
    },

    async save(preferences: Saved): Promise<void> {
      await file.write(JSON.stringify(preferences, null, 2));
      parts.onChange();
    },
    async setKey(secret: z.output<typeof storedKey> | null): Promise<void> {
      await (secret ? key.write(secret) : key.clear());
      parts.onChange();
    },
  };
}

/** Cloud Run sets the first two. They are this process's own, which is where Google's library reads them too. */
const isHosted = () => ['K_SERVICE', 'CLOUD_RUN_JOB', 'GCE_METADATA_HOST'].some((name) => process.env[name]);

/** Checked here, because a parser's complaint would quote the file. */
const holdsCredentials = (path: string) => readJsonFile(path, z.object({ type: z.string() })) !== null;
