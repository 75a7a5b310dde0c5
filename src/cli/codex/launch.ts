// How Codex is started. If its agent has a provider that speaks OpenAI's API, its model calls go through Governor.
import {
  codexArguments,
  codexOverrides,
  type ModelAccess,
  withoutGovernor,
  withoutProviderKeys,
} from '../exec/environment.ts';

/** Other users can read a command line, so the token goes in the environment. */
const KEY_VARIABLE = 'CODEX_GOVERNOR_MODEL_KEY';

export interface Launch {
  /** They go before any other. */
  args: string[];
  /** Every command that Codex runs inherits this. */
  env: NodeJS.ProcessEnv;
}

export function launchFor(access: ModelAccess): Launch {
  const args = codexArguments(access, KEY_VARIABLE);
  const env = withoutGovernor(process.env);
  if (args.length === 0) return { args, env };
  return {
    // With the token, a command could spend outside the session that the screen shows.
    args: [...args, ...codexOverrides({ shell_environment_policy: { set: { [KEY_VARIABLE]: '' } } })],
    env: { ...withoutProviderKeys(env), [KEY_VARIABLE]: access.token },
  };
}
