// How a command acts as an agent. One that it names is added on first use, and its token is kept with the user's settings.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import envPaths from 'env-paths';
import { createClient, type Input, type OperationName, type Output } from '../client/client.ts';
import { digestOf } from '../main/platform/digest.ts';
import { writePrivateFile } from '../main/platform/storage/private-file.ts';
import { readRemoteConfig } from '../main/shells/remote/config.ts';
import { findOwner } from '../main/shells/server/owner-file.ts';
import { readDotEnv } from '../main/platform/settings/dot-env.ts';
import { badSetting, errorOf, GovernorError, hasCode, messageOf } from '../shared/errors.ts';
import { identifier } from '../shared/fields.ts';
import { refused, type Reply } from '../shared/reply.ts';
import { type Address, readAgentAddress } from './agent-address.ts';
import type { Invocation } from './invocation.ts';

const TIMEOUT_MS = 30_000;
const HOW_TO_START = 'Start the app or `governor serve`';

function dataOf<Data>(reply: Reply<Data>): Data {
  if (reply.ok) return reply.data;
  const advice = reply.code === 'APP_UNREACHABLE' ? ` ${HOW_TO_START}.` : '';
  throw errorOf({ ...reply, message: reply.message + advice });
}

/** Calls operations as the agent. A refusal is thrown. */
export function agentCaller({ url, token }: Address) {
  const client = createClient({ url: url.href, token, retries: 0 });
  const silence = (error: unknown) =>
    refused('APP_UNREACHABLE', `Governor did not answer (${messageOf(error)}).`);
  return async <Name extends OperationName>(name: Name, input: Input<Name>): Promise<Output<Name>> =>
    dataOf<Output<Name>>(
      await client.call(name, input, { signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(silence),
    );
}

/** Throws unless Governor answers and takes the token as an agent's. The call leaves no trace in the journal. */
async function verified(address: Address): Promise<Address> {
  await agentCaller(address)('sync_transcript', { session_id: 'none' }).catch((error: unknown) => {
    if (!hasCode(error, 'UNKNOWN_SESSION')) throw error;
  });
  return address;
}

/** Null unless the user has set a token. */
export async function givenAddress(): Promise<Address | null> {
  const isSet = [process.env, readDotEnv()].some(
    ({ GOVERNOR_TOKEN, GOVERNOR_TOKEN_FILE }) => GOVERNOR_TOKEN?.trim() || GOVERNOR_TOKEN_FILE?.trim(),
  );
  return isSet ? verified(readAgentAddress()) : null;
}

/** `ledger` tells one Governor's tokens from another's. */
export function findGovernor(dataDir: string): { url: URL; ledger: string } {
  const remoteConfig = readRemoteConfig(dataDir);
  if (remoteConfig)
    return { url: new URL(remoteConfig.url), ledger: remoteConfig.socketPath ? dataDir : remoteConfig.url };
  const owner = findOwner(dataDir);
  if (owner) return { url: new URL(`http://127.0.0.1:${owner.port}`), ledger: dataDir };
  throw new GovernorError('APP_UNREACHABLE', `Governor is not running on ${dataDir}. ${HOW_TO_START} first.`);
}

export async function addressOfAgent(
  invocation: Invocation,
  name: string,
  howToRename: string,
): Promise<Address> {
  if (!identifier.safeParse(name).success)
    throw badSetting(`An agent cannot be named "${name}". Use letters, digits and "-".`);
  const { url, ledger } = findGovernor(invocation.settings().dataDir);
  const folder = join(envPaths('governor', { suffix: '' }).config, 'tokens', digestOf(ledger).slice(0, 16));
  const path = join(folder, name);

  let tokenProblem = `There is an agent "${name}" already, and its token is not in ${folder}.`;
  if (existsSync(path)) {
    try {
      return await verified({ url, token: readFileSync(path, 'utf8').trim() });
    } catch (error) {
      if (!hasCode(error, 'UNAUTHENTICATED') && !hasCode(error, 'INVALID_SETTINGS')) throw error;
      tokenProblem = `The token in ${path} no longer works. ${messageOf(error)}`;
    }
  }

  // A revoked agent keeps its name, so this succeeds only in a ledger that never had it.
  const reply = await invocation.call('add_agent', { name, tools: null });
  if (reply.code === 'AGENT_EXISTS')
    throw new GovernorError(
      'UNAUTHENTICATED',
      `${tokenProblem} To run Codex as a new agent, ${howToRename}.`,
    );
  const { token } = dataOf(reply);
  writePrivateFile(path, token);
  return { url, token };
}
