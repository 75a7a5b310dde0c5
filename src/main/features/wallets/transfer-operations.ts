import { z } from 'zod';
import { nextPage, pageFields } from '../../../shared/fields.ts';
import { chainNetworkName, publicNetworkName } from '../../../shared/networks.ts';
import { ok } from '../../../shared/reply.ts';
import { passphrase } from '../../core/custody/fields.ts';
import { type Transfer, transferKind } from '../../core/ledger/records.ts';
import {
  transferReply,
  transferViewWith,
  viewTransfer,
  withdrawalFields,
} from '../../core/transfers/views.ts';
import { operation } from './parts.ts';

const transferView = transferViewWith({ kind: transferKind });
const replyFor = (transfer: Transfer) => transferReply(viewTransfer(transfer), 'wallet transfers');

export const transferOperations = [
  operation({
    name: 'withdraw',
    description:
      'Sends USDC or SOL from the wallet to an address. It is journalled, and outside the caps. The wallet pays the fee in SOL.',
    roles: ['operator'],
    effect: 'spend',
    command: 'wallet withdraw <network> <to> <amount>',
    input: z.strictObject({ network: publicNetworkName, ...withdrawalFields, passphrase }),
    output: transferView,
    async run({ network, to: destination, amount, asset: kind, ...input }, { custody, transfers }) {
      const { vault, seal } = await custody.open(input.passphrase);
      const key = input.idempotency_key && `given,${input.idempotency_key}`;
      const purpose = { network, kind, destination, amount };
      return replyFor(
        await transfers.on(network).send(custody.keyIn(vault, network), { purpose, key, seal }),
      );
    },
  }),

  operation({
    name: 'create_token_account',
    description:
      "Opens the wallet's USDC account, for about 0.002 SOL. Receiving USDC from a faucet or an exchange usually does this.",
    roles: ['operator'],
    effect: 'spend',
    command: 'wallet token-account <network>',
    input: z.strictObject({ network: publicNetworkName, passphrase }),
    output: transferView,
    async run({ network, ...input }, { custody, transfers }) {
      const { vault, seal } = await custody.open(input.passphrase);
      const key = custody.keyIn(vault, network);
      const purpose = { network, kind: 'token_account', destination: key.address, amount: 0n } as const;
      return replyFor(await transfers.on(network).send(key, { purpose, seal }));
    },
  }),

  operation({
    name: 'list_transfers',
    description: "Lists withdrawals and the wallet's other transactions of the operator's own, newest first.",
    roles: ['operator'],
    effect: 'read',
    command: 'wallet transfers [network]',
    input: z.strictObject({ network: chainNetworkName.optional(), ...pageFields }),
    output: z.object({ transfers: z.array(transferView), next: z.int().nullable() }),
    async run({ network, before, limit }, { ledger }) {
      const transfers = await ledger.lists.transfers({ network }, { before, limit });
      return ok({ transfers: transfers.map(viewTransfer), next: nextPage(transfers, limit) });
    },
  }),
];
