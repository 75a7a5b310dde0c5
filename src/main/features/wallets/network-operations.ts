import { z } from 'zod';
import { GovernorError } from '../../../shared/errors.ts';
import {
  chainField,
  chainName,
  chainOf,
  DEFAULT_CHAIN,
  defaultNodeOf,
  isRealMoney,
  MAINNET_CONFIRMATION,
  PUBLIC_CHAINS,
  type PublicChainRef,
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

const chainView = z.object({
  network: publicNetworkName,
  chain: z.string(),
  enabled: z.boolean(),
  rpc_origin: z.string().describe('Without its path or query, which may hold an API key'),
  facilitator_origin: z.string().nullable(),
  wallet: z.string().nullable(),
  backed_up: z.boolean().describe('Whether its key was imported, exported or in a backup'),
});

async function setupOf(ledger: Queries, { network, chain }: PublicChainRef): Promise<NetworkSetup> {
  const untouched = {
    network,
    chain,
    enabled: false,
    rpc_url: defaultNodeOf(network, chain),
    facilitator_url: null,
    wallet: null,
  };
  return (await ledger.networkSetup(untouched)) ?? untouched;
}

async function viewChain(ledger: Ledger, on: PublicChainRef): Promise<z.input<typeof chainView>> {
  const { rpc_url, facilitator_url, ...setup } = await setupOf(ledger, on);
  const backed_up = setup.wallet !== null && (await ledger.isBackedUp(setup.wallet));
  const facilitator_origin = facilitator_url && new URL(facilitator_url).origin;
  return { ...setup, rpc_origin: new URL(rpc_url).origin, facilitator_origin, backed_up };
}

export const networkOperations = [
  operation({
    name: 'list_networks',
    description: 'Shows how each chain of each public network is set up.',
    roles: ['operator'],
    effect: 'read',
    command: 'network list',
    input: z.strictObject({}),
    output: z.object({
      networks: z.array(chainView).describe("Each network's Solana chain"),
      other_chains: z.array(chainView),
    }),
    async run(_input, { ledger }) {
      const all = await Promise.all(PUBLIC_CHAINS.map((on) => viewChain(ledger, on)));
      return ok({
        networks: all.filter(({ chain }) => chain === DEFAULT_CHAIN),
        other_chains: all.filter(({ chain }) => chain !== DEFAULT_CHAIN),
      });
    },
  }),

  operation({
    name: 'enable_network',
    description:
      'Turns one chain of a public network on, or changes its node, after checking that the node really is on that chain.',
    roles: ['operator'],
    effect: 'write',
    command: 'network enable <network>',
    input: z.strictObject({
      network: publicNetworkName,
      chain: chainField,
      rpc_url: serverUrl
        .optional()
        .describe("A JSON-RPC node of that chain; the chain's public one at first"),
      facilitator_url: serverUrl
        .nullable()
        .optional()
        .describe(
          'A facilitator to check for support of this chain. On an EVM chain, it sends withdrawals when the wallet cannot pay the fee',
        ),
      confirmation: z
        .string()
        .optional()
        .describe(`To turn a chain of mainnet on, type: ${MAINNET_CONFIRMATION}`),
    }),
    output: chainView,
    async run({ network, chain: name, confirmation, ...urls }, { ledger, auditor, chains, outflows }, call) {
      const on = { network, chain: name };
      await requireMaySpend(ledger, call, network);
      const current = await setupOf(auditor.verified, on);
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
      const chain = chainOf(on);
      await (await connect(chain, setup.rpc_url)).check();
      if (urls.facilitator_url) await checkFacilitator(urls.facilitator_url, chain, schemeOf(chain, 'exact'));

      await ledger.setNetwork(setup, call.seal);
      if (setup.wallet) outflows.follow(await chains.open(on));
      return ok(await viewChain(ledger, on));
    },
  }),

  operation({
    name: 'disable_network',
    description:
      'Turns a public network off, or one of its chains. Wallets are kept, and open holds still end.',
    roles: ['operator'],
    effect: 'write',
    command: 'network disable <network>',
    input: z.strictObject({
      network: publicNetworkName,
      chain: chainName.optional().describe('The only chain to turn off; all of them if it is left out'),
    }),
    output: chainView.describe("That chain, or the network's Solana chain"),
    async run(on, { ledger }, { seal }) {
      const view = await viewChain(ledger, { network: on.network, chain: on.chain ?? DEFAULT_CHAIN });
      const wasOn = (await ledger.networkSetups(on.network)).filter(({ enabled }) => enabled);
      await ledger.disableNetwork(on, seal);
      const reply = ok({ ...view, enabled: false });
      const notes = wasOn.map(
        (setup) =>
          `${chainOf(setup).title} is ${setup.chain === (on.chain ?? setup.chain) ? 'off' : 'still on'}.`,
      );
      if (!on.chain) notes.push('Model calls need no chain. To stop those too, freeze spending.');
      return notes.length === 0 ? reply : { ...reply, message: notes.join(' ') };
    },
  }),
];
