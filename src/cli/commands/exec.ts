import { type Command, Option } from 'commander';
import { positiveAmountText } from '../../shared/amount.ts';
import { SUBSCRIPTION_NOTE } from '../../shared/model-clients.ts';
import { NETWORKS } from '../../shared/networks.ts';
import { type Terms, USUAL_LIFETIME } from '../exec/terms.ts';
import { readAs } from '../fields.ts';
import type { Invocation } from '../invocation.ts';

export function addExecCommand(program: Command, invocation: Invocation): void {
  program
    .command('exec')
    .summary('Runs any command on a budget, its model calls included')
    .description(
      "Runs a command with a token of its own, which ends when the command does. The command's model clients are pointed at Governor, " +
        `and providers' own keys are taken out of its environment. With GOVERNOR_TOKEN set, the token is a child of that agent. ${SUBSCRIPTION_NOTE}`,
    )
    .argument('<command...>', 'the command and its arguments, after --')
    .option('--budget <amount>', 'the most that it may spend in all', readAs(positiveAmountText, 'amount'))
    .option('--for <duration>', 'when the token ends, even if the command has not', USUAL_LIFETIME)
    .option(
      '--providers <names>',
      'the providers to point it at, with commas between; all on its network otherwise',
    )
    .addOption(new Option('--network <name>', "its providers' network otherwise").choices(NETWORKS))
    .option('--raise-policy', "also raise the policy's caps that would stop it before its budget does")
    .action(async (command: string[], terms: Terms) =>
      (await import('../exec/run.ts')).runCommand(command, terms, invocation),
    );
}
