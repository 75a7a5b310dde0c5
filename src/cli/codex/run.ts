import { realpath, stat } from 'node:fs/promises';
import { text } from 'node:stream/consumers';
import { readTaskListFile } from '../../main/features/runway/task-list-file.ts';
import { readTextFile } from '../../main/platform/operations/text-file.ts';
import { limitsInput } from '../../main/features/access/session-fields.ts';
import { invalid, messageOf } from '../../shared/errors.ts';
import type { ModelAccess } from '../exec/environment.ts';
import { addTemporaryAgent, warnIfUnmetered } from '../exec/temporary-agent.ts';
import { USUAL_LIFETIME } from '../exec/terms.ts';
import type { Invocation } from '../invocation.ts';
import { addressOfAgent, agentCaller, givenAddress } from '../agent-access.ts';
import { type ChatOptions, openChat } from './chat.ts';
import { runTask } from './exec.ts';
import type { CodexFlags } from './flags.ts';

const DEFAULT_AGENT = 'codex-terminal';
const MOST_TASK_BYTES = 1_000_000;

async function taskOf(
  prompt: string | undefined,
  { exec, taskFile }: CodexFlags,
): Promise<string | undefined> {
  const given = [prompt, exec, taskFile].filter((one) => typeof one === 'string');
  if (given.length > 1)
    throw invalid('Give the task once, in quotes: as an argument, after --exec or in --task-file.');
  if (taskFile === undefined) return exec && given[0] === '-' ? text(process.stdin) : given[0];
  return readTextFile(taskFile, MOST_TASK_BYTES).catch((error: unknown) => {
    throw invalid(`--task-file: ${messageOf(error)}`);
  });
}

async function optionsOf(flags: CodexFlags, invocation: Invocation): Promise<ChatOptions> {
  const { cwd = '.', exec, model, effort, sandbox, toolApproval, session, resume, taskList } = flags;
  if (!(await stat(cwd).catch(() => null))?.isDirectory()) throw invalid(`--cwd: there is no folder ${cwd}.`);
  const { caps, network } = invocation.settings();
  const { session_cap, per_call_cap } = limitsInput.encode(caps);
  const sessionOptions = {
    network: flags.network ?? network,
    limits: { session_cap: flags.sessionCap ?? session_cap, per_call_cap: flags.perCallCap ?? per_call_cap },
    task_list: taskList === undefined ? undefined : await readTaskListFile(taskList),
  };
  const approvalPolicy = flags.askForApproval ?? (exec ? 'never' : undefined);
  return {
    cwd: await realpath(cwd),
    model,
    effort,
    sandbox,
    approvalPolicy,
    toolApproval,
    session,
    resume,
    sessionOptions,
  };
}

export async function runCodex(prompt: string | undefined, flags: CodexFlags, invocation: Invocation) {
  const task = (await taskOf(prompt, flags))?.trim() ?? '';
  if (flags.exec && !task) throw invalid('--exec needs a task: governor codex --exec "TASK"');
  if (flags.profile !== undefined && !flags.native)
    throw invalid('--profile needs --native, because `codex app-server` takes no profile.');
  if (!flags.exec && (invocation.wantsJson() || !process.stdin.isTTY || !process.stdout.isTTY))
    throw invalid(
      'This needs a terminal, and prints no JSON. In a script, use: governor codex --exec "TASK"',
    );
  const options = await optionsOf(flags, invocation);

  const { agent: name, budget } = flags;
  const named = (agent: string) => addressOfAgent(invocation, agent, 'add --agent NAME');
  const given = await (name === undefined ? givenAddress() : named(name));
  if (budget === undefined) {
    const address = given ?? (await named(DEFAULT_AGENT));
    const { providers } = await agentCaller(address)('get_model_access', {});
    return converse({ ...address, providers }, options, task, flags, invocation);
  }

  const terms = { budget, for: USUAL_LIFETIME, network: given ? undefined : flags.network };
  await using agent = await addTemporaryAgent('codex', given, terms, invocation);
  warnIfUnmetered(agent, 'openai');
  const sessionOptions = {
    ...options.sessionOptions,
    network: agent.network ?? options.sessionOptions.network,
  };
  await converse(agent, { ...options, sessionOptions }, task, flags, invocation);
}

async function converse(
  address: ModelAccess,
  options: ChatOptions,
  task: string,
  flags: CodexFlags,
  invocation: Invocation,
) {
  if (flags.exec) return runTask(await openChat(address, options), task, invocation);
  if (flags.native)
    return (await import('./native.ts')).runNative(address, options, task, {
      profile: flags.profile,
      signal: invocation.signal,
    });

  // React's development build records every render, and is several times slower.
  const { NODE_ENV } = process.env;
  process.env.NODE_ENV = 'production';
  const { runTerminal } = await import('./terminal/screen.ts');
  // No other program must inherit it.
  if (NODE_ENV === undefined) delete process.env.NODE_ENV;
  else process.env.NODE_ENV = NODE_ENV;
  return runTerminal(await openChat(address, options), task, invocation);
}
