import { z } from 'zod';
import { nextPage, pageFields } from '../../../shared/fields.ts';
import {
  chainField,
  chainName,
  chainNetworkName,
  coinAsset,
  DEFAULT_CHAIN,
  publicNetworkName,
} from '../../../shared/networks.ts';
import { ok } from '../../../shared/reply.ts';
import { passphrase } from '../../core/custody/fields.ts';
import type { Transfer } from '../../core/ledger/records.ts';
import {
  transferReply,
  transferViewWith,
  viewTransfer,
  withdrawalFields,
  withdrawalOf,
} from '../../core/transfers/views.ts';
import { familyOf } from '../../payments/families.ts';
import { operation } from './parts.ts';

const transferView = transferViewWith({
  kind: z.enum(['usdc', ...coinAsset.options, 'token_account', 'revocation']),
});
const replyFor = (transfer: Transfer) => transferReply(viewTransfer(transfer), 'wallet transfers');

export const transferOperations = [
  operation({
    name: 'withdraw',
    description:
      "Sends USDC or the chain's coin from a wallet to an address. It is journalled, and outside the caps. The wallet pays the fee in that coin; on an EVM chain, a facilitator pays it for a wallet that cannot.",
    roles: ['operator'],
    effect: 'spend',
    command: 'wallet withdraw <network> <to> <amount>',
    input: z.strictObject({ network: publicNetworkName, chain: chainField, ...withdrawalFields, passphrase }),
    output: transferView,
    async run({ network, chain, ...input }, { custody, transfers }) {
      const on = { network, chain };
      const purpose = { ...on, ...withdrawalOf(familyOf, on, input) };
      const { vault, seal } = await custody.open(input.passphrase);
      const key = input.idempotency_key && `given,${input.idempotency_key}`;
      return replyFor(await transfers.withdraw(on, custody.keyIn(vault, on), { purpose, key, seal }));
    },
  }),

  operation({
    name: 'create_token_account',
    description:
      "Opens the Solana wallet's USDC account, for about 0.002 SOL. Receiving USDC from a faucet or an exchange usually does this.",
    roles: ['operator'],
    effect: 'spend',
    command: 'wallet token-account <network>',
    input: z.strictObject({ network: publicNetworkName, passphrase }),
    output: transferView,
    async run({ network, ...input }, { custody, transfers }) {
      const { vault, seal } = await custody.open(input.passphrase);
      const on = { network, chain: DEFAULT_CHAIN };
      const key = custody.keyIn(vault, on);
      const purpose = { ...on, kind: 'token_account', destination: key.address, amount: 0n } as const;
      return replyFor(await transfers.on(on).send(key, { purpose, seal }));
    },
  }),

  operation({
    name: 'revoke_allowance',
    description:
      "Sets an EVM wallet's allowance for Permit2 to zero. Metered payments need it in order to land. The wallet pays the fee. The next metered purchase grants a new, bounded one.",
    roles: ['operator'],
    effect: 'spend',
    command: 'wallet revoke-allowance <network>',
    input: z.strictObject({ network: publicNetworkName, chain: chainName.default('base'), passphrase }),
    output: transferView,
    async run({ passphrase: given, ...on }, { custody, transfers }) {
      const { vault, seal } = await custody.open(given);
      const key = custody.keyIn(vault, on);
      const purpose = { ...on, kind: 'revocation', destination: key.address, amount: 0n } as const;
      return replyFor(await transfers.on(on).send(key, { purpose, seal }));
    },
  }),

  operation({
    name: 'list_transfers',
    description: "Lists withdrawals and the wallet's other transactions of the operator's own, newest first.",
    roles: ['operator'],
    effect: 'read',
    command: 'wallet transfers [network]',
    input: z.strictObject({
      network: chainNetworkName.optional(),
      chain: chainName.optional(),
      ...pageFields,
    }),
    output: z.object({ transfers: z.array(transferView), next: z.int().nullable() }),
    async run({ before, limit, ...filter }, { ledger }) {
      const transfers = await ledger.lists.transfers(filter, { before, limit });
      return ok({ transfers: transfers.map(viewTransfer), next: nextPage(transfers, limit) });
    },
  }),
];
