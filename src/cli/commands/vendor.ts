import { once } from 'node:events';
import type { Command } from 'commander';
import { DEFAULT_PORT } from '../../main/platform/settings/settings.ts';
import { untilAborted } from '../../main/platform/timing/waiting.ts';
import { invalid } from '../../shared/errors.ts';
import { chainLabel, DEFAULT_CHAIN } from '../../shared/networks.ts';
import { ok, refused } from '../../shared/reply.ts';
import type { Invocation } from '../invocation.ts';
import { printLines, printProblem, tableOf } from '../terminal.ts';
import { localAddresses, parsePort } from './serve.ts';
import { addStatementCommand } from './statement.ts';

interface VendorFlags {
  port: number;
  window?: boolean;
  localChain?: boolean;
  sealKey?: string;
}

/** `start` is the default subcommand. Flags on the group itself would be taken away from the other subcommands. */
export function addVendorCommand(group: Command, invocation: Invocation): void {
  addStatementCommand(group, 'vendor', invocation);
  group
    .command('start', { isDefault: true })
    .description('Runs the vendor alone, with no buyer, until interrupted. `governor vendor` does the same')
    .option('--window', 'open the vendor console too')
    .option('--local-chain', 'open the local shop even when a public network is set up')
    .option(
      '--port <number>',
      'the local network first takes the four after it; 0 picks free ones',
      parsePort,
      DEFAULT_PORT,
    )
    .option(
      '--seal-key <key>',
      'refuse a set-up that is sealed with any other key than this one, from `vendor setup`',
    )
    .allowExcessArguments()
    .action((flags: VendorFlags, { args: [word] }: Command) => {
      // As the default, it is also given a mistyped command.
      if (word) throw invalid(`There is no command \`vendor ${word}\`. See: governor vendor --help`);
      return (flags.window ? openWindow : runAlone)(flags, invocation);
    });
}

async function runAlone({ port, localChain, sealKey }: VendorFlags, invocation: Invocation): Promise<void> {
  const [{ openVendorAlone }, { serveVendorAdmin }] = await Promise.all([
    import('../../main/vendor-alone.ts'),
    import('../../main/shells/server/vendor-admin.ts'),
  ]);
  await using running = new AsyncDisposableStack();
  const vendor = running.adopt(
    openVendorAlone(invocation.settings(port), { isDaemon: true, sealKey }),
    ({ close }) => close(),
  );
  await serveVendorAdmin(vendor, running);
  const statuses = await Promise.all((await vendor.start(localChain)).map((shop) => shop.status()));

  const shops = statuses.map(({ network, url, address, ready, chains }) => ({
    network,
    url,
    address,
    ready,
    addresses: Object.fromEntries(chains.map((one) => [one.chain, one.address])),
  }));
  const local = shops.some(({ network }) => network === 'local') ? await vendor.startLocalNetwork() : null;
  const servers: Record<string, string> = local ? localAddresses(local) : {};
  invocation.report(ok({ shops, ...servers }), () =>
    printLines(
      'The vendor is selling. See `governor vendor --help` for its commands. Ctrl+C stops it.',
      ...tableOf([
        ...statuses.flatMap(({ network, url, chains }) => [
          [network, url ?? 'not listening'],
          ...chains.map(({ chain, address }) => [`  ${chain}`, `paid to ${address}`]),
        ]),
        ...Object.entries(servers),
        ['data_dir', vendor.dataDir],
      ]),
    ),
  );
  for (const { network, problems } of statuses)
    for (const { message, chain = DEFAULT_CHAIN } of problems)
      printProblem(`Buyers cannot pay on ${chainLabel({ network, chain })}: ${message}`);
  await untilAborted(invocation.signal);
}

async function openWindow({ port, sealKey, localChain }: VendorFlags, invocation: Invocation): Promise<void> {
  const { startDesktopApp } = await import('../desktop-app.ts');
  const flags = ['--vendor', '--data-dir', invocation.settings().dataDir, '--port', String(port)];
  if (sealKey !== undefined) flags.push(`--seal-key=${sealKey}`);
  if (localChain) flags.push('--local-chain');
  const child = startDesktopApp(flags, { stdio: 'inherit' });
  invocation.signal.addEventListener('abort', () => child.kill());
  await once(child, 'exit');
  if (child.exitCode && !invocation.signal.aborted)
    invocation.report(refused('APP_UNREACHABLE', `The vendor console ended with code ${child.exitCode}.`));
}
