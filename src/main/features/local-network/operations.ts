import { z } from 'zod';
import { amountText } from '../../../shared/amount.ts';
import { invalid } from '../../../shared/errors.ts';
import { chainName, chainOn, chainsOn } from '../../../shared/networks.ts';
import { quoted } from '../../../shared/quoted.ts';
import { ok } from '../../../shared/reply.ts';
import { faucetAmount } from '../../local/faucet.ts';
import { familyOf } from '../../payments/families.ts';
import { operationNeeding } from '../../platform/operations/operation.ts';
import type { LocalNetwork } from './local-network.ts';

const operation = operationNeeding<{ localNetwork: LocalNetwork }>();

export const localNetworkOperations = [
  operation({
    name: 'fund_wallet',
    description: 'Gives play USDC to any address on a local chain, for a rehearsal.',
    roles: ['operator'],
    effect: 'write',
    command: 'wallet fund <address> <amount>',
    input: z.strictObject({
      address: z.string().trim().max(64),
      amount: faucetAmount,
      chain: chainName.optional().describe('solana or base. Otherwise the one that the address belongs to'),
      with_coin: z.boolean().default(false).describe('Also give it 1 SOL or 1 ETH, for fees'),
    }),
    output: z.object({
      chain: z.string(),
      address: z.string(),
      amount: amountText,
      balance: amountText.describe('The USDC that it holds now'),
    }),
    async run({ amount, with_coin, ...input }, { localNetwork }) {
      const chains = input.chain ? [chainOn('local', input.chain)] : chainsOn('local');
      for (const chain of chains) {
        const address = familyOf(chain).canonicalAddress(input.address);
        if (address === null) continue;
        const balance = await localNetwork.fund(chain, address, amount, with_coin);
        return ok({ chain: chain.name, address, amount: String(amount), balance: String(balance) });
      }
      throw invalid(
        `${quoted(input.address)} is not an address on ${chains.map(({ title }) => title).join(' or ')}.`,
      );
    },
  }),
];
