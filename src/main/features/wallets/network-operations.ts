import { z } from 'zod';
import { GovernorError } from '../../../shared/errors.ts';
import {
  chainOn,
  defaultNodeOf,
  isRealMoney,
  MAINNET_CONFIRMATION,
  PUBLIC_NETWORKS,
  type PublicNetwork,
  publicNetworkName,
  serverUrl,
} from '../../../shared/networks.ts';
import { ok } from '../../../shared/reply.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import type { Queries } from '../../core/ledger/queries.ts';
import type { NetworkSetup } from '../../core/ledger/records.ts';
import { defined } from '../../platform/operations/defined.ts';
import { connect, schemeOf } from '../../payments/families.ts';
import { checkFacilitator } from '../../payments/x402/facilitator-support.ts';
import { requireMaySpend } from '../access/ownership.ts';
import { operation } from './parts.ts';

const networkView = z.object({
  network: publicNetworkName,
  enabled: z.boolean(),
  rpc_origin: z.string().describe('Without its path or query, which may hold an API key'),
  facilitator_origin: z.string().nullable(),
  wallet: z.string().nullable(),
  backed_up: z.boolean().describe('Whether its key was imported, exported or in a backup'),
});

async function setupOf(ledger: Queries, network: PublicNetwork): Promise<NetworkSetup> {
  const untouched = {
    network,
    enabled: false,
    rpc_url: defaultNodeOf(network),
    facilitator_url: null,
    wallet: null,
  };
  return (await ledger.networkSetup(network)) ?? untouched;
}

async function viewNetwork(ledger: Ledger, network: PublicNetwork): Promise<z.input<typeof networkView>> {
  const { enabled, rpc_url, facilitator_url, wallet } = await setupOf(ledger, network);
  const backed_up = wallet !== null && (await ledger.isBackedUp(wallet));
  const facilitator_origin = facilitator_url && new URL(facilitator_url).origin;
  return { network, enabled, rpc_origin: new URL(rpc_url).origin, facilitator_origin, wallet, backed_up };
}

export const networkOperations = [
  operation({
    name: 'list_networks',
    description: 'Shows how each public network is set up.',
    roles: ['operator'],
    effect: 'read',
    command: 'network list',
    input: z.strictObject({}),
    output: z.object({ networks: z.array(networkView) }),
    run: async (_input, { ledger }) =>
      ok({ networks: await Promise.all(PUBLIC_NETWORKS.map((network) => viewNetwork(ledger, network))) }),
  }),

  operation({
    name: 'enable_network',
    description:
      'Turns a public network on, or changes its node, after checking that the node really is on that network.',
    roles: ['operator'],
    effect: 'write',
    command: 'network enable <network>',
    input: z.strictObject({
      network: publicNetworkName,
      rpc_url: serverUrl.optional().describe("A Solana JSON-RPC node; the network's public one at first"),
      facilitator_url: serverUrl
        .nullable()
        .optional()
        .describe('A facilitator to check for support of this network'),
      confirmation: z.string().optional().describe(`To turn mainnet on, type: ${MAINNET_CONFIRMATION}`),
    }),
    output: networkView,
    async run({ network, confirmation, ...urls }, { ledger, auditor, chains, outflows }, call) {
      await requireMaySpend(ledger, call, network);
      const current = await setupOf(auditor.verified, network);
      if (
        isRealMoney(network) &&
        !current.enabled &&
        confirmation?.trim().toLowerCase() !== MAINNET_CONFIRMATION
      ) {
        throw new GovernorError(
          'CONFIRMATION_REQUIRED',
          `Mainnet spends real money, and its payments cannot be undone. To turn it on, give the confirmation "${MAINNET_CONFIRMATION}".`,
        );
      }

      const setup = { ...current, ...defined(urls), enabled: true };
      const chain = chainOn(network);
      await (await connect(chain, setup.rpc_url)).check();
      if (urls.facilitator_url) await checkFacilitator(urls.facilitator_url, chain, schemeOf(chain, 'exact'));

      await ledger.setNetwork(setup, call.seal);
      if (setup.wallet) outflows.follow(await chains.open(network));
      return ok(await viewNetwork(ledger, network));
    },
  }),

  operation({
    name: 'disable_network',
    description: 'Turns a public network off. Its wallet is kept, and its open holds still end.',
    roles: ['operator'],
    effect: 'write',
    command: 'network disable <network>',
    input: z.strictObject({ network: publicNetworkName }),
    output: networkView,
    async run({ network }, { ledger }) {
      await ledger.disableNetwork(network);
      return ok(await viewNetwork(ledger, network));
    },
  }),
];
