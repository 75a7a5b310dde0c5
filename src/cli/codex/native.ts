// Runs Codex's own terminal interface on one Governor session. The transcript is copied after Codex exits.
import { once } from 'node:events';
import crossSpawn from 'cross-spawn';
import { GovernorError } from '../../shared/errors.ts';
import { codexOverrides, type ModelAccess } from '../exec/environment.ts';
import { printLines } from '../terminal.ts';
import { startAppServer } from './app-server.ts';
import type { ChatOptions } from './chat.ts';
import { hasContent, lineOf } from './entries.ts';
import { launchFor } from './launch.ts';
import { serveSessionTools } from './session-tools.ts';
import { createSession } from './session.ts';
import { assertSignedIn, configFor, findSession, INSTRUCTIONS, nameThread, recentEntries } from './thread.ts';
import { exitSummary } from './format.ts';

/** Other users can read a command line, so the relay's key goes in the environment. */
const KEY_VARIABLE = 'CODEX_GOVERNOR_RELAY_KEY';

const flag = (name: string, value: string | undefined) => (value === undefined ? [] : [name, value]);

export async function runNative(
  address: ModelAccess,
  options: ChatOptions,
  prompt: string,
  { profile, signal }: { profile?: string; signal: AbortSignal },
) {
  await using parts = new AsyncDisposableStack();
  const launch = launchFor(address);
  const noListeners = {
    onNotification() {},
    onRequest: () => Promise.reject(new Error('Not offered.')),
    onExit() {},
  };
  const codex = parts.adopt(await startAppServer(options.cwd, launch, noListeners), (server) =>
    server.close(),
  );
  // A profile may name a provider that needs no sign-in, and Codex's own screen says so if not.
  if (!profile) await assertSignedIn(codex);

  const { saved, sessionId } = await findSession(codex, options);
  const session = createSession(address, sessionId, options.sessionOptions, () => {});
  parts.defer(() => session.close());
  if (options.resume) await session.rejoin();
  else {
    await session.assertNameIsFree();
    await session.open(prompt || "A conversation in Codex's own screen");
  }
  const known = new Set((saved ? await recentEntries(codex, saved.id) : []).map(({ id }) => id));

  const cwd = saved?.cwd ?? options.cwd;
  const tools = parts.adopt(await serveSessionTools(address, sessionId), (server) => server.close());
  const server = { url: tools.url, bearer_token_env_var: KEY_VARIABLE };
  const config = {
    ...(await configFor(codex, cwd, server, options.toolApproval)),
    developer_instructions: INSTRUCTIONS,
    model_reasoning_effort: options.effort,
  };
  const args = [
    ...(saved ? ['resume'] : []),
    // A shared background server would have neither these settings nor the key.
    '--no-daemon',
    ...launch.args,
    ...codexOverrides(config),
    ...flag('--model', options.model),
    ...flag('--sandbox', options.sandbox),
    ...flag('--ask-for-approval', options.approvalPolicy),
    ...flag('--profile', profile),
    '--',
    ...(saved ? [saved.id] : []),
    ...(prompt ? [prompt] : []),
  ];
  const env = { ...launch.env, [KEY_VARIABLE]: tools.key };
  const screen = crossSpawn.spawn('codex', args, { cwd, env, stdio: 'inherit' });
  signal.addEventListener('abort', () => screen.kill());
  await once(screen, 'exit');

  const threadId = saved?.id ?? tools.firstCaller();
  if (threadId) {
    await nameThread(codex, threadId, sessionId);
    session.record({ kind: 'started', model: 'Codex, in its own screen' });
    for (const entry of await recentEntries(codex, threadId))
      if (!known.has(entry.id) && hasContent(entry)) session.record(lineOf(entry));
  }
  await parts.disposeAsync();
  printLines(...exitSummary(session));
  if (screen.exitCode !== 0 && !signal.aborted)
    throw new GovernorError(
      'CODEX_FAILED',
      `Codex ended with ${screen.signalCode ?? `code ${screen.exitCode}`}.`,
    );
}
