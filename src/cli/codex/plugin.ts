// The plugin in plugins/governor holds no address and no token. It runs `governor codex --plugin-server`, which finds both.
import { join } from 'node:path';
import { readSettings } from '../../main/platform/settings/settings.ts';
import { GovernorError, hasCode } from '../../shared/errors.ts';
import { ok } from '../../shared/reply.ts';
import type { Invocation } from '../invocation.ts';
import { serveOnStdio } from '../mcp-relay/stdio.ts';
import { packageRoot } from '../package-root.ts';
import { addressOfAgent } from '../agent-access.ts';

const agentName = () => process.env.GOVERNOR_PLUGIN_AGENT?.trim() || 'codex-plugin';
const address = (invocation: Invocation) =>
  addressOfAgent(invocation, agentName(), 'set GOVERNOR_PLUGIN_AGENT to its name');

const quoted = (path: string) =>
  process.platform === 'win32' ? `"${path}"` : `'${path.replaceAll("'", String.raw`'\''`)}'`;

export async function preparePlugin(invocation: Invocation): Promise<void> {
  await address(invocation);
  const marketplace = join(packageRoot(), 'plugins');
  const { dataDir } = invocation.settings();
  const isDefaultDataDir = dataDir === readSettings({}, { ...process.env }).dataDir;
  invocation.reportLines(ok({ agent: agentName(), marketplace }), () => [
    `Agent "${agentName()}" is ready. These add the plugin to Codex's configuration:`,
    '',
    `  codex plugin marketplace add ${quoted(marketplace)}`,
    '  codex plugin add governor@governor',
    '',
    'Start Codex with `governor` on its PATH.',
    ...(isDefaultDataDir ? [] : [`Give it GOVERNOR_DATA_DIR=${quoted(dataDir)} too.`]),
  ]);
}

export function servePlugin(invocation: Invocation): Promise<void> {
  const findAddress = () =>
    address(invocation).catch((error: unknown) => {
      if (!hasCode(error, 'PASSPHRASE_REQUIRED')) throw error;
      throw new GovernorError(
        'PASSPHRASE_REQUIRED',
        "Adding the plugin's agent needs the passphrase. Run `governor codex --plugin` in a terminal.",
      );
    });
  return serveOnStdio(findAddress, invocation.signal);
}
