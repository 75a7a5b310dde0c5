import { type Command, Option } from 'commander';
import type { RunResult } from '../../main/features/agents/agent/result.ts';
import { readRemoteConfig } from '../../main/shells/remote/config.ts';
import { formatUsdc } from '../../shared/amount.ts';
import { costInWords } from '../../shared/model-calls.ts';
import { invalid } from '../../shared/errors.ts';
import { NETWORKS } from '../../shared/networks.ts';
import type { Reply } from '../../shared/reply.ts';
import type { Invocation } from '../invocation.ts';
import { printLines, tableOf } from '../terminal.ts';

interface RunOptions {
  session?: string;
  network?: string;
  taskList?: string;
  discoverVendors?: boolean;
}

const DISCOVER_FLAG = ['--discover-vendors', 'have the scout search the Bazaar beside the agent'] as const;

export function addRunCommands(program: Command, invocation: Invocation): void {
  /** This shell's limits go with the call, because the app that answers has its own environment. */
  function limits() {
    const { caps, runLimits } = invocation.settings();
    const asText = Object.entries(caps).map(([name, amount]) => [name, String(amount)] as const);
    return { limits: Object.fromEntries(asText), run_limits: runLimits };
  }
  const start = (scenario: string, session_id?: string) =>
    invocation.call('run_demo', { scenario, session_id, ...limits() });
  const agentInput = ({ discoverVendors }: RunOptions) => ({
    ...limits(),
    environment: invocation.settings().agentEnvironment,
    discover_vendors: discoverVendors,
  });
  const resume = (session_id: string, options: RunOptions = {}) =>
    invocation.call('resume_run', { session_id, ...agentInput(options) }, { create: false });

  const isRemote = () => readRemoteConfig(invocation.settings().dataDir) !== null;
  function report(reply: Reply<RunResult>): void {
    invocation.report(reply, () => showRun(reply, isRemote()), reply.data ?? reply);
  }

  function addDemo(scenario: string, description: string): void {
    program
      .command(scenario)
      .description(description)
      .option('--session <name>', 'a name for the session; one is made up otherwise')
      .option('--resume', 'run that session again: nothing is paid twice')
      .action(async ({ session, resume: resuming }: { session?: string; resume?: boolean }) => {
        if (!resuming) return report(await start(scenario, session));
        if (session === undefined) throw invalid('--resume needs --session NAME.');
        return report(await resume(session));
      });
  }
  addDemo('demo', 'Runs a scripted agent in the sandbox, through payments, refusals and a lost reply');
  addDemo('vendor-demo', 'Runs a scripted agent that pays the vendor on the local chain until its cap');
  addDemo(
    'runway-demo',
    'Runs a scripted agent that is warned of a shortfall, and finishes ten tasks anyway',
  );

  program
    .command('tour')
    .description('Runs demo and vendor-demo')
    .action(async () => {
      const [sandbox, chain] = [await start('demo'), await start('vendor-demo')];
      const show = () => {
        printLines(
          '1. In the sandbox: an agent meets sellers that overcharge, change their price and go silent.',
          '',
        );
        showRun(sandbox, isRemote());
        printLines('', '2. On the local Solana chain: it pays the vendor with signed x402 transactions.', '');
        showRun(chain, isRemote());
      };
      invocation.report(sandbox.ok ? chain : sandbox, show, [sandbox.data ?? sandbox, chain.data ?? chain]);
    });

  program
    .command('run')
    .description('Has the Gemini agent do a task, within the caps')
    .argument('<task>')
    .option('--session <name>', 'a name for the session; one is made up otherwise')
    .addOption(
      new Option('--network <name>', 'GOVERNOR_PAYMENT_MODE otherwise, or sandbox').choices(NETWORKS),
    )
    .option('--task-list <file>', 'tasks in order of priority: JSON, CSV or lines')
    .option(...DISCOVER_FLAG)
    .action(async (task: string, options: RunOptions) => {
      const [{ newSessionName }, { readTaskListFile }, { withProgress }] = await Promise.all([
        import('../../main/features/access/session-fields.ts'),
        import('../../main/features/runway/task-list-file.ts'),
        import('./run-progress.ts'),
      ]);
      const { session: session_id = newSessionName(), network = invocation.settings().network } = options;
      const task_list = options.taskList === undefined ? undefined : await readTaskListFile(options.taskList);
      const run = () =>
        invocation.call('run_task', { task, session_id, network, task_list, ...agentInput(options) });
      report(await withProgress(invocation, { session_id, create: true }, run));
    });

  program
    .command('resume')
    .description('Runs a built-in session again from its ledger')
    .argument('<name>')
    .option(...DISCOVER_FLAG)
    .action(async (session_id: string, options: RunOptions) => {
      const { withProgress } = await import('./run-progress.ts');
      report(
        await withProgress(invocation, { session_id, create: false }, () => resume(session_id, options)),
      );
    });
}

function showRun({ data: run }: Reply<RunResult>, isRemote: boolean): void {
  if (!run) return;
  const authorizations = run.simulated_authorizations_this_run + run.chain_authorizations_this_run;
  printLines(
    ...(run.steps.length > 0
      ? [...tableOf([['Call', 'Outcome', 'Settled', 'Held', 'Available'], ...run.steps.map(rowOf)]), '']
      : []),
    ...(run.answer?.split('\n') ?? []),
    `Session ${run.session_id} is ${run.status}. Payments authorised in this run: ${authorizations}.`,
    ...(run.model === null ? [] : costsOf(run)),
    ...(run.discovery ? [`Scout: ${run.discovery.summary}`] : []),
    `Report: ${isRemote ? `governor report ${run.session_id}` : run.audit_path}`,
  );
}

function costsOf({ budget, usage, model_usage }: RunResult): string[] {
  return [
    `USDC: ${formatUsdc(budget.settled)} settled, ${formatUsdc(budget.held)} held, ${formatUsdc(budget.spendable)} left.`,
    `Tokens: ${usage.total_tokens} in this run, ${model_usage.total_tokens} in the session (${costInWords(model_usage)}).`,
  ];
}

function rowOf({ tool, service_id, code, budget }: RunResult['steps'][number]): string[] {
  const figures = budget
    ? [budget.settled, budget.held, budget.available].map((amount) => formatUsdc(amount))
    : [];
  return [service_id === null ? tool : `buy ${service_id}`, code, ...figures];
}
