// `governor workflow`. It reads the files itself and sends their text, so it works the same against any Governor.
import { dataOf, Refusal } from '../../client/refusal.ts';
import { MOST_FILE_CHARACTERS, MOST_INPUT_CHARACTERS } from '../../main/features/automation/steps/format.ts';
import { checkView, priceView } from '../../main/features/automation/workflows/views.ts';
import { readTextFile } from '../../main/platform/operations/text-file.ts';
import { taskView } from '../../main/features/automation/scheduler/views.ts';
import { invalid, messageOf } from '../../shared/errors.ts';
import type { Network } from '../../shared/networks.ts';
import { refused } from '../../shared/reply.ts';
import type { Invocation } from '../invocation.ts';
import { printLines } from '../terminal.ts';
import { callerFor } from './caller.ts';
import { runToEnd } from './run.ts';
import { priceLines } from './show.ts';

export interface WorkflowOptions {
  input?: [string, string][];
  file?: [string, string][];
  network?: Network;
  agent?: string;
  check?: boolean;
  dryRun?: boolean;
  schedule?: string;
  run?: string;
  fresh?: boolean;
  reuse?: boolean;
  resume?: string;
  wait: number;
  out?: string;
  url?: string;
}

const read = (path: string, mostBytes: number) =>
  readTextFile(path, mostBytes).catch((error: unknown) => {
    throw invalid(`${path} cannot be used. ${messageOf(error)}`);
  });

async function jobIn(path: string, { input = [], file = [], network, agent }: WorkflowOptions) {
  const pairs = [...input];
  for (const [name, from] of file) pairs.push([name, await read(from, MOST_INPUT_CHARACTERS)]);
  const inputs = Object.fromEntries(pairs);
  if (Object.keys(inputs).length < pairs.length) throw invalid('An input is given twice. Give each once.');
  return { content: await read(path, MOST_FILE_CHARACTERS), inputs, network, agent_id: agent };
}

async function act(invocation: Invocation, path: string | undefined, options: WorkflowOptions) {
  if ((path === undefined) === (options.resume === undefined))
    throw invalid('Give either a workflow file or --resume RUN.');
  const call = callerFor(invocation, options.url);
  if (path === undefined)
    return runToEnd(
      invocation,
      call,
      () => call('workflow_resume', { run_id: options.resume, wait_seconds: 0, peek: true }),
      options,
    );

  const job = await jobIn(path, options);
  if (options.check) {
    const reply = await call('workflow_check', { content: job.content });
    const { problems } = checkView.parse(dataOf(reply));
    const verdict =
      problems.length === 0
        ? reply
        : refused('INVALID_ARGUMENTS', `${path} has problems: ${problems.length}.`);
    const lines =
      problems.length === 0 ? [`${path} has no problems.`] : problems.map(({ message }) => message);
    return invocation.report(verdict, () => printLines(...lines), reply.data);
  }
  if (options.dryRun) {
    const reply = await call('workflow_price', job);
    return invocation.report(reply, () => reply.ok && printLines(...priceLines(priceView.parse(reply.data))));
  }
  if (options.schedule !== undefined) {
    const reply = await call('workflow_schedule', { ...job, schedule: options.schedule });
    const task = taskView.safeParse(reply.data).data;
    return invocation.report(
      reply,
      () =>
        task &&
        printLines(
          `Task ${task.id}: ${task.understood}`,
          ...task.next_times_local.map((time) => `  ${time}`),
        ),
    );
  }
  const request = {
    ...job,
    run_id: options.run,
    fresh: options.fresh,
    reuse: options.reuse,
    wait_seconds: 0,
    peek: true,
  };
  return runToEnd(invocation, call, () => call('workflow_run', request), options);
}

export const workflowCommand = (invocation: Invocation, path: string | undefined, options: WorkflowOptions) =>
  act(invocation, path, options).catch((error: unknown) => {
    if (!(error instanceof Refusal)) throw error;
    invocation.report(error.reply);
  });
