import { type Command, InvalidArgumentError } from 'commander';
import type { LocalNetworkInfo } from '../../main/features/local-network/local-network.ts';
import { assertNotRemote } from '../../main/shells/remote/config.ts';
import { DEFAULT_PORT } from '../../main/platform/settings/settings.ts';
import { untilAborted } from '../../main/platform/timing/waiting.ts';
import { badSetting } from '../../shared/errors.ts';
import { ok } from '../../shared/reply.ts';
import { addExposureOptions, type ExposureFlags, exposureOf } from '../exposure.ts';
import type { Invocation } from '../invocation.ts';
import { printLines, tableOf, printUpgrade } from '../terminal.ts';

interface ServeFlags extends ExposureFlags {
  port?: number;
  localChain?: boolean;
  proxyHops: number;
}

const isPort = (typed: string) => /^\d{1,5}$/.test(typed) && Number(typed) <= 65_535;

export function parsePort(typed: string): number {
  if (isPort(typed)) return Number(typed);
  throw new InvalidArgumentError('It must be a whole number from 0 to 65535');
}

function parseHops(typed: string): number {
  if (/^[1-9]$/.test(typed)) return Number(typed);
  throw new InvalidArgumentError('It must be from 1 to 9');
}

/** Read only with --host, because a developer's shell may have a PORT that is meant for another program. */
function platformPort({ host }: ServeFlags): number | undefined {
  const { PORT } = process.env;
  if (!host || !PORT) return undefined;
  if (isPort(PORT)) return Number(PORT);
  throw badSetting('PORT must be a whole number from 0 to 65535.');
}

/** A chain that cannot run on this machine is left out. */
export const localAddresses = ({
  chains: { solana, base },
  facilitatorUrl,
  vendorUrl,
}: LocalNetworkInfo) => ({
  facilitator_url: facilitatorUrl,
  vendor_url: vendorUrl,
  ...(solana && {
    chain_url: solana.chainUrl,
    vendor_address: solana.vendorAddress,
    fee_payer: solana.feePayer,
  }),
  ...(base && {
    base_chain_url: base.chainUrl,
    base_facilitator_url: facilitatorUrl,
    base_vendor_address: base.vendorAddress,
  }),
});

export function addServeCommand(program: Command, invocation: Invocation): void {
  const command = program
    .command('serve')
    .description('Runs the core and its HTTP API with no window, until interrupted')
    .option(
      '--port <number>',
      `${DEFAULT_PORT}, or PORT with --host; 0 picks free ports for all that it starts`,
      parsePort,
    )
    .option('--local-chain', 'start the local chains, facilitator and vendor now, rather than on first use');
  addExposureOptions(command)
    .option('--proxy-hops <number>', 'how many proxies in a row add to X-Forwarded-For', parseHops, 1)
    .action(async (flags: ServeFlags) => {
      const { localChain, proxyHops } = flags;
      const exposure = exposureOf(flags);
      const port = flags.port ?? platformPort(flags) ?? DEFAULT_PORT;
      const settings = invocation.settings(port);
      assertNotRemote(settings.dataDir);
      const [{ openGovernor }, { serve }] = await Promise.all([
        import('../../main/governor.ts'),
        import('../../main/shells/server/serve.ts'),
      ]);
      await using running = new AsyncDisposableStack();
      const governor = running.adopt(
        await openGovernor(settings, { isDaemon: true, onUpgrade: printUpgrade }),
        ({ close }) => close(),
      );
      const server = await serve(governor, {
        port,
        exposure,
        proxyHops,
        metricsToken: settings.metricsToken,
      });
      // Payments under way finish and are answered before the connections close.
      running.defer(() => server.drain().then(() => server.close()));

      const local = localChain ? await governor.startLocalNetwork() : null;
      const addresses = { url: server.url, ...(local && localAddresses(local)) };
      const inJsonLogs = settings.logFormat === 'json';
      if (inJsonLogs) governor.log(`Serving ${server.url} on port ${server.port}.`, 'INFO');
      invocation.report(
        ok(addresses),
        () =>
          inJsonLogs ||
          printLines(
            'Governor is serving. Give an agent a token with `governor agent add NAME`. Ctrl+C stops it.',
            ...tableOf([...Object.entries(addresses), ['data_dir', governor.dataDir]]),
          ),
      );
      await untilAborted(invocation.signal);
      if (inJsonLogs) governor.log('Draining: payments under way finish, and no new one starts.', 'INFO');
    });
}
