// A command for each operation that declares one, and `op` for any of them.
import { existsSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { isDeepStrictEqual } from 'node:util';
import { type Command, Option } from 'commander';
import { canonicalName } from '../../main/platform/operations/dispatch.ts';
import { vendorDirectory } from '../../main/features/vendor/directory.ts';
import { isObject } from '../../shared/json.ts';
import { catalogue, type Listed } from '../catalogue.ts';
import { parseObject, readField } from '../fields.ts';
import type { Invocation } from '../invocation.ts';
import { outlineOf, printJson, printLines } from '../terminal.ts';
import { addGatewayCommands } from './gateway.ts';
import { addVendorCommand } from './vendor.ts';

const GROUPS: Record<string, string> = {
  session: 'List, show, stop and adjust sessions',
  runway: 'Forecast a session, answer a warning, and check task lists',
  service: 'List, approve and pay sellers',
  permit: 'Allow sellers by URL pattern',
  gateway: 'Register other MCP servers, and grant their tools to agents',
  holds: 'End open holds, and chase undelivered goods',
  approvals: 'Decide purchases that wait for the operator',
  agent: 'Add, limit and revoke agents',
  provider: 'Add model providers, and price their models',
  gemini: "The built-in agent's model and key",
  loop: "Turn an agent's loop on and off, read its gauges, and set its Reflection",
  trigger: 'List, pause and remove triggers',
  schedule: 'Run tools at a time or on an event',
  workflows: 'List, stop and export the runs of workflows',
  policy: 'Show and change the caps',
  guard: 'Rules that deny a purchase or ask for approval',
  logic: 'Facts, rules and queries',
  schema: 'Declare what facts should look like, and compare versions',
  drift: 'Find facts that the schema does not cover',
  quarantine: 'Sweep, list, release and pin facts',
  passphrase: 'Set and change the passphrase',
  network: 'Turn the chains of devnet and mainnet on and off',
  wallet: 'Balances, keys, locking and withdrawals',
  storage: 'Retention, and the shares of disk',
  webhook: 'Send alerts to Slack, Discord or a program of your own',
  search: 'Search purchases, sessions and the journal',
  purchase: 'Explain one purchase',
  audit: 'Read and verify the journal',
  vendor: 'Sell over x402: run a shop, and look after its products, orders and wallet',
};

/** With a mistyped --data-dir, these would report on or copy an empty ledger that they had just created. */
const NEED_A_LEDGER = [
  'verify_audit',
  'repair_ledger',
  'backup',
  'export_session',
  'export_expenses',
  'resume_run',
  'start_resume',
];

/**
 * These fields get no flag. Secrets are asked for, because other programs can read a command line, and
 * `environment` comes from the shell.
 */
const UNFLAGGED_FIELDS = ['passphrase', 'new_passphrase', 'api_key', 'secret', 'webhook_url', 'environment'];

export function addDerivedCommands(program: Command, invocation: Invocation): void {
  for (const operation of catalogue)
    if (operation.command) derive(program, invocation, operation, operation.command);
  addVendorCommand(groupIn(program, 'vendor'), invocation);
  addGatewayCommands(groupIn(program, 'gateway'), invocation);

  program
    .command('op')
    .description('Calls any operation as the operator, and prints its reply.')
    .argument('<name>')
    .argument('[json]', 'its input; - reads it from stdin', '{}')
    .action(async (typedName: string, typedInput: string) => {
      const name = canonicalName(typedName);
      const input = parseObject(typedInput === '-' ? await text(process.stdin) : typedInput, 'The input');
      const reply = await call(invocation, name, input);
      invocation.report(reply, () => printJson(reply, 2), reply);
    });
}

function derive(program: Command, invocation: Invocation, operation: Listed, usage: string): void {
  const tokens = usage.split(' ');
  const positions = tokens.filter((token) => /^[<[]/.test(token));
  const [first = '', second] = tokens.filter((token) => !positions.includes(token));
  const parent = second === undefined ? program : groupIn(program, first);
  const command = parent
    .command(second ?? first)
    .description(operation.description)
    .summary(operation.description.split(/[.:] /)[0]?.replace(/\.$/, '') ?? '');

  const { fields } = operation;
  const positional = positions.map((token) => token.slice(1, -1));
  // In "[network] <url>" the last word is the URL, however few come before it. Those before it are flags too.
  const endsInRequired = /\[.*>$/.test(usage);
  if (endsInRequired) command.usage(`[options] ${positions.join(' ')}`);
  for (const [index, name] of positional.entries())
    command.argument(endsInRequired ? `[${name}]` : (positions[index] ?? name), fields[name]?.help);
  const onlyPositional = endsInRequired ? positional.slice(-1) : positional;
  const flags = Object.entries(fields)
    .filter(([name]) => !onlyPositional.includes(name) && !UNFLAGGED_FIELDS.includes(name))
    .map(([name, field]) => {
      const flag = new Option(
        `--${name.replaceAll('_', '-')}${field.isSwitch ? '' : ' <value>'}`,
        field.help,
      );
      command.addOption(flag);
      if (name === 'governance') command.option('--no-governance', 'Takes that away');
      return [name, flag.attributeName()] as const;
    });

  command.action(async () => {
    const { args } = command;
    const named = endsInRequired
      ? positional.toSpliced(args.length - 1, positional.length - args.length)
      : positional;
    const typed = [
      ...flags.map(([name, attribute]): [string, unknown] => [name, command.getOptionValue(attribute)]),
      ...args.map((word, index) => [named[index] ?? '', word] as const),
    ];
    const input = typed.map(([name, value]) => {
      const field = fields[name];
      return [name, field && typeof value === 'string' ? readField(name, field, value) : value] as const;
    });
    const reply = await call(invocation, operation.name, Object.fromEntries(input));
    invocation.report(reply, () => {
      if (isDeepStrictEqual(reply.data, {})) printLines('Done.');
      else if (reply.data !== null) printLines(...outlineOf(reply.data, new Set(operation.amounts)));
    });
    if (['add_agent', 'set_agent'].includes(operation.name)) await offerRaise(invocation, reply.data);
  });
}

/** The reply has named the policy's caps that would stop the agent first. */
async function offerRaise(invocation: Invocation, agent: unknown): Promise<void> {
  if (!isObject(agent) || !Array.isArray(agent.binding_caps) || agent.binding_caps.length === 0) return;
  if (invocation.wantsJson() || !(await invocation.prompter.confirm('Raise them now, for every agent?')))
    return;
  invocation.report(await invocation.call('set_agent', { name: agent.name, raise_policy: true }));
}

function groupIn(program: Command, name: string): Command {
  return (
    program.commands.find((command) => command.name() === name) ??
    program.command(name).summary(GROUPS[name] ?? '')
  );
}

/** Asks for each secret that the operation's input has a field for. */
async function call(invocation: Invocation, name: string, input: Record<string, unknown>) {
  const fields = catalogue.find((operation) => operation.name === name)?.fields ?? {};
  const { prompter } = invocation;
  const askOrReadStdin = (label: string) => (prompter.canAsk() ? prompter.ask(label) : text(process.stdin));
  // The vendor may have no passphrase yet, so an optional one is asked for only after a refusal.
  if (fields.passphrase?.isRequired) input.passphrase ??= await prompter.ask('Passphrase');
  if ('new_passphrase' in fields) input.new_passphrase ??= await prompter.askNew('New passphrase');
  if ('api_key' in fields) input.api_key ??= await askOrReadStdin('API key');
  if ('webhook_url' in fields) input.webhook_url ??= await askOrReadStdin('Webhook URL');
  if ('secret' in fields && (input.secret_header ?? input.key_id))
    input.secret ??= await prompter.ask(input.key_id ? "The API key's secret" : "The header's value");
  if ('environment' in fields) input.environment ??= invocation.settings().agentEnvironment;
  // A vendor that runs alone has no ledger yet, and much to back up.
  const hasVendorData = name === 'backup' && existsSync(vendorDirectory(invocation.settings().dataDir));
  return invocation.call(name, input, { create: hasVendorData || !NEED_A_LEDGER.includes(name) });
}
