import { resolve } from 'node:path';
import envPaths from 'env-paths';
import { z } from 'zod';
import { positiveAmount } from '../../../shared/amount.ts';
import { badSetting } from '../../../shared/errors.ts';
import { runLimitsSchema } from '../../../shared/run-limits.ts';
import { LOG_FORMATS } from '../log/log.ts';
import { defined } from '../operations/defined.ts';
import { describeIssues } from '../operations/issues.ts';
import { AGENT_VARIABLES, agentEnvironmentOf, type Variables } from './agent-environment.ts';
import { readDotEnv } from './dot-env.ts';
import { isolatedDataDir } from '../storage/isolation.ts';
import { withSecretFiles } from './secret-files.ts';

export const DEFAULT_PORT = 8787;

const limits = runLimitsSchema.shape;
const wholeNumber = (schema: z.ZodInt) =>
  z.preprocess((text) => (/^\d+$/.test(String(text)) ? Number(text) : text), schema).optional();

/** Mainnet cannot be a default. Real money must be named in each command. */
const PAYMENT_MODES = {
  mock: 'sandbox',
  sandbox: 'sandbox',
  local: 'local',
  'solana-devnet': 'devnet',
  devnet: 'devnet',
} as const;

const environmentSchema = z.object({
  GOVERNOR_DATA_DIR: z.string().optional(),
  GOVERNOR_DATABASE_URL: z.string().optional(),
  GOVERNOR_UNLOCK_FILE: z.string().optional(),
  GOVERNOR_LOG_FORMAT: z
    .string()
    .toLowerCase()
    .pipe(z.enum(LOG_FORMATS, { error: 'must be text or json' }))
    .default('text'),
  GOVERNOR_METRICS_TOKEN: z
    .string()
    .regex(/^[!-~]{20,}$/, { error: 'must be 20 or more characters, with no space' })
    .optional(),
  GOVERNOR_SESSION_CAP: positiveAmount.optional(),
  GOVERNOR_PER_CALL_CAP: positiveAmount.optional(),
  GOVERNOR_MAX_TURNS: wholeNumber(limits.max_turns),
  GOVERNOR_MAX_TOOL_CALLS: wholeNumber(limits.max_tool_calls),
  GOVERNOR_RUN_TIMEOUT_SECONDS: wholeNumber(limits.run_timeout_seconds),
  GOVERNOR_MODEL_TIMEOUT_SECONDS: wholeNumber(limits.model_timeout_seconds),
  GOVERNOR_MAX_TOKENS: wholeNumber(limits.max_tokens),
  GOVERNOR_PAYMENT_MODE: z
    .string()
    .toLowerCase()
    .pipe(
      z.enum(['mock', 'sandbox', 'local', 'solana-devnet', 'devnet'], {
        error: 'must be sandbox (or mock), local, or devnet (or solana-devnet)',
      }),
    )
    .default('sandbox'),
  ...AGENT_VARIABLES,
});

export type Settings = ReturnType<typeof readSettings>;

/** Flags win over the shell, and the shell over `.env` in the working directory. None of them can touch a public network. */
export function readSettings(
  flags: { dataDir?: string; port?: number } = {},
  variables: Variables = process.env,
  file: Variables = variables === process.env ? readDotEnv() : {},
) {
  const shell = withSecretFiles(variables, file);
  const given: Variables = Object.fromEntries(
    Object.entries({ ...file, ...shell }).flatMap(([name, value]) =>
      value?.trim() ? [[name, value.trim()] as const] : [],
    ),
  );
  const parsed = environmentSchema.safeParse(given);
  if (!parsed.success) {
    throw badSetting(`${describeIssues(parsed.error)} Correct it in the shell or in .env.`);
  }

  const values = parsed.data;
  const dataDir = resolve(
    flags.dataDir ??
      isolatedDataDir(values.GOVERNOR_DATA_DIR) ??
      values.GOVERNOR_DATA_DIR ??
      envPaths('governor', { suffix: '' }).data,
  );
  return {
    dataDir,
    /** Puts the ledger on PostgreSQL, whatever the Settings page says. */
    databaseUrl: values.GOVERNOR_DATABASE_URL ?? null,
    /** The API's port. The local network's servers take the next three. With 0, they all take free ports. */
    port: flags.port ?? DEFAULT_PORT,
    unlockFile: values.GOVERNOR_UNLOCK_FILE === undefined ? null : resolve(values.GOVERNOR_UNLOCK_FILE),
    logFormat: values.GOVERNOR_LOG_FORMAT,
    metricsToken: values.GOVERNOR_METRICS_TOKEN ?? null,
    /** In a new data directory these become the first policy. In any other, they are requested for each session. */
    caps: defined({ session_cap: values.GOVERNOR_SESSION_CAP, per_call_cap: values.GOVERNOR_PER_CALL_CAP }),
    runLimits: defined({
      max_turns: values.GOVERNOR_MAX_TURNS,
      max_tool_calls: values.GOVERNOR_MAX_TOOL_CALLS,
      run_timeout_seconds: values.GOVERNOR_RUN_TIMEOUT_SECONDS,
      model_timeout_seconds: values.GOVERNOR_MODEL_TIMEOUT_SECONDS,
      max_tokens: values.GOVERNOR_MAX_TOKENS,
    }),
    /** The default network of `governor run`. */
    network: PAYMENT_MODES[values.GOVERNOR_PAYMENT_MODE],
    agentEnvironment: agentEnvironmentOf(values, given, shell),
  };
}
