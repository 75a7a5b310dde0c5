import type { Command } from 'commander';
import { ok, refused } from '../../shared/reply.ts';
import { count } from '../../shared/words.ts';
import { DEFAULT_PORT } from '../../main/platform/settings/settings.ts';
import type { GlobalOptions, Invocation } from '../invocation.ts';
import { printLines, tableOf } from '../terminal.ts';
import { parsePort } from './serve.ts';

export function addDoctorCommand(program: Command, invocation: Invocation): void {
  program
    .command('doctor')
    .summary('Finds what keeps Governor from working, and says how to fix it')
    .description(
      'Checks the settings, data directory, ledger, vault and networks. It changes and creates nothing',
    )
    .option('--port <number>', 'the port that Governor is to serve on', parsePort, DEFAULT_PORT)
    .action(async ({ port }: { port: number }, command: Command) => {
      const { runChecks } = await import('../doctor-checks.ts');
      const diagnosis = await runChecks(invocation, {
        port,
        dataDir: command.optsWithGlobals<GlobalOptions>().dataDir,
      });
      const problems = diagnosis.findings.filter(({ status }) => status === 'problem').length;
      const reply = diagnosis.healthy
        ? ok(diagnosis)
        : refused('PROBLEMS_FOUND', `Found ${count(problems, 'problem')}.`);
      const rows = diagnosis.findings.map(({ status, check, message }) => [status, check, message]);
      invocation.report(reply, () => printLines(...tableOf(rows)), diagnosis);
    });
}
