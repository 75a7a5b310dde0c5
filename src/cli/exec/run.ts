// `governor exec`. The command has the terminal to itself, so all that is said here goes to stderr.
import { once } from 'node:events';
import { mkdtempDisposableSync } from 'node:fs';
import { constants, tmpdir } from 'node:os';
import { join, parse } from 'node:path';
import crossSpawn from 'cross-spawn';
import { invalid, messageOf } from '../../shared/errors.ts';
import { providerFor } from '../../shared/model-clients.ts';
import { givenAddress } from '../agent-access.ts';
import type { Invocation } from '../invocation.ts';
import {
  CLIENT_APIS,
  clientVariables,
  codexArguments,
  withoutGovernor,
  withoutProviderKeys,
} from './environment.ts';
import { makeGeminiHome } from './gemini-home.ts';
import { addTemporaryAgent, warnIfUnmetered } from './temporary-agent.ts';
import type { Terms } from './terms.ts';

/** The terminal sends SIGINT to the command itself, which may take it to mean "stop this turn". */
const PASSED_ON = ['SIGTERM', 'SIGHUP'] as const;

export async function runCommand([program = '', ...args]: string[], terms: Terms, invocation: Invocation) {
  await using agent = await addTemporaryAgent('exec', await givenAddress(), terms, invocation);
  if (invocation.signal.aborted) return;
  const client = parse(program).name;
  warnIfUnmetered(agent, CLIENT_APIS.get(client));

  using folder = mkdtempDisposableSync(join(tmpdir(), 'governor-exec-'));
  const env: NodeJS.ProcessEnv = {
    ...withoutProviderKeys(withoutGovernor(process.env)),
    ...clientVariables(agent, client),
    ...(client === 'gemini' && providerFor('gemini', agent.providers) && makeGeminiHome(folder.path)),
    GOVERNOR_URL: agent.url.origin,
    GOVERNOR_TOKEN: agent.token,
  };
  // Codex's shared background server would have neither these settings nor the token.
  const first = client === 'codex' ? ['--no-daemon', ...codexArguments(agent, 'OPENAI_API_KEY')] : [];

  invocation.ignoreInterruptions();
  const child = crossSpawn.spawn(program, [...first, ...args], { env, stdio: 'inherit' });
  for (const signal of PASSED_ON) process.on(signal, () => child.kill(signal));
  await once(child, 'exit').catch((error: unknown) => {
    throw invalid(`${program} could not be started (${messageOf(error)}).`);
  });
  invocation.exitWith(child.signalCode ? 128 + constants.signals[child.signalCode] : (child.exitCode ?? 1));
}
