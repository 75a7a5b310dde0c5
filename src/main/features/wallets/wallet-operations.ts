import { readFileSync, statSync } from 'node:fs';
import { z } from 'zod';
import { amountText } from '../../../shared/amount.ts';
import { GovernorError, messageOf } from '../../../shared/errors.ts';
import {
  chainArguments,
  chainField,
  chainKey,
  chainNetworkName,
  chainOf,
  DEFAULT_CHAIN,
  explorerUrl,
  type PublicChainRef,
  publicNetworkName,
} from '../../../shared/networks.ts';
import { ok, type Reply } from '../../../shared/reply.ts';
import { passphrase } from '../../core/custody/fields.ts';
import {
  exportedUnrecorded,
  exportRequest,
  type ListedKey,
  listedKey,
  listKeys,
} from '../../core/custody/kept-keys.ts';
import { passphraseNotSet, refusalError, setupRefusal } from '../../core/ledger/refusal.ts';
import { filePath } from '../../platform/operations/paths.ts';
import { walletExists } from '../../core/custody/key-store.ts';
import { familyOf } from '../../payments/families.ts';
import { operation, type WalletParts } from './parts.ts';

const MOST_KEYPAIR_BYTES = 4096;

const walletView = z.object({
  network: chainNetworkName,
  chain: z.string(),
  address: z.string().nullable(),
  explorer_url: z.string().nullable(),
  balances: z
    .object({
      usdc: amountText,
      coin: z.string().describe('The coin that pays fees, such as SOL or ETH'),
      native: z.string().describe('How much of it, in lamports or wei'),
      lamports: z.string().optional().describe('The same, on Solana only'),
      allowance: amountText
        .optional()
        .describe('On an EVM chain: how much USDC its metered payments may move'),
      has_token_account: z.boolean(),
      frozen_by_issuer: z.boolean(),
    })
    .nullable()
    .describe('Null when they could not be read. Never a false zero'),
  problem: z.string().nullable().describe('Why there are no balances'),
  funding: z.string(),
});

const walletFields = { network: publicNetworkName, chain: chainField };

const addedWallet = z.object({ network: publicNetworkName, chain: z.string(), address: z.string() });

/** The vault is written first. If the ledger then fails, running this again finds the key and finishes. */
async function addWallet(
  { ledger, auditor, custody, chains, outflows }: WalletParts,
  input: PublicChainRef & { passphrase: string },
  imported?: Uint8Array,
): Promise<Reply<z.input<typeof addedWallet>>> {
  const on = { network: input.network, chain: input.chain };
  if (!(await custody.hasVault())) throw passphraseNotSet();
  const setup = await auditor.verified.networkSetup(on);
  if (setup?.wallet) throw walletExists(on);
  if (!setup?.enabled) throw refusalError(setupRefusal(on, await ledger.networkSetups(on.network)));

  const { seal, address, isNew } = await custody.addKey(input.passphrase, on, imported);
  const key = imported ? 'imported' : isNew ? 'made' : 'found';
  await ledger.setNetwork({ ...setup, wallet: address, key }, seal);
  // If the node is down, the watch starts before the first payment instead.
  await outflows.check(await chains.open(on)).catch(() => {});

  const message = `Back it up before you fund it: governor backup FOLDER, or governor wallet export ${chainArguments(on)} FILE. A lost key or passphrase cannot be recovered.`;
  return { ok: true, code: 'OK', data: { ...on, address }, message };
}

function readKeyFile({ path, ...on }: PublicChainRef & { path: string }): Uint8Array {
  const file = statSync(path, { throwIfNoEntry: false });
  if (!file?.isFile() || file.size > MOST_KEYPAIR_BYTES) {
    throw new GovernorError(
      'INVALID_KEYPAIR',
      `${path} must be a key file of at most ${MOST_KEYPAIR_BYTES} bytes.`,
    );
  }
  const text = readFileSync(path, 'utf8');
  if (text.includes('\0'))
    throw new GovernorError('INVALID_KEYPAIR', `${path} is not UTF-8 text. Save it as UTF-8.`);
  return familyOf(chainOf(on)).importKey(text, path);
}

export const walletOperations = [
  operation({
    name: 'get_wallet',
    description:
      "Gives a wallet's address and its balances on the chain, or the reason that they are unknown.",
    roles: ['operator'],
    effect: 'read',
    command: 'wallet show [network]',
    input: z.strictObject({ network: chainNetworkName.default('local'), chain: chainField }),
    output: walletView,
    async run(on, { chains }) {
      const { funding, coin } = chainOf(on);
      const view: z.input<typeof walletView> = {
        ...on,
        address: null,
        explorer_url: null,
        balances: null,
        problem: null,
        funding,
      };
      try {
        const { node, wallet } = await chains.open(on);
        Object.assign(view, {
          address: wallet,
          explorer_url: explorerUrl(on.network, 'address', wallet, on.chain),
        });
        const { usdc, native, hasTokenAccount, frozen, allowance } = await node.balances(wallet);
        const amounts = {
          usdc: usdc.toString(),
          coin: coin.symbol,
          native: native.toString(),
          ...(allowance !== undefined && { allowance: allowance.toString() }),
          ...(on.chain === DEFAULT_CHAIN && { lamports: native.toString() }),
        };
        return ok({
          ...view,
          balances: { ...amounts, has_token_account: hasTokenAccount, frozen_by_issuer: frozen },
        });
      } catch (error) {
        return ok({ ...view, problem: messageOf(error) });
      }
    },
  }),

  operation({
    name: 'create_wallet',
    description:
      'Makes a key for one chain of a public network, and keeps it encrypted under the passphrase.',
    roles: ['operator'],
    effect: 'write',
    command: 'wallet create <network>',
    input: z.strictObject({ ...walletFields, passphrase }),
    output: addedWallet,
    run: (input, needs) => addWallet(needs, input),
  }),

  operation({
    name: 'import_wallet',
    description:
      "Takes a key file as the wallet: a Solana CLI keypair or Phantom's base58 text, or for an EVM chain a private key in hex, as MetaMask exports it. Spending from it anywhere else will freeze Governor.",
    roles: ['operator'],
    effect: 'write',
    command: 'wallet import <network> <path>',
    input: z.strictObject({ ...walletFields, path: filePath, passphrase }),
    output: addedWallet,
    run: async (input, needs) => addWallet(needs, input, readKeyFile(input)),
  }),

  operation({
    name: 'export_wallet',
    description:
      'Writes the key, unencrypted, to a new file in the form that import takes. Whoever reads that file has the wallet.',
    roles: ['operator'],
    effect: 'write',
    command: 'wallet export <network> <path>',
    input: exportRequest,
    output: z.object({ ...addedWallet.shape, path: z.string() }),
    async run(input, { ledger, custody }) {
      const exported = await custody.exportKey(input);
      const { network, chain, address } = exported;
      return ledger
        .record({ entries: [{ kind: 'WALLET_EXPORTED', data: { network, chain, address } }] })
        .then(() => ledger.markBackedUp(address))
        .then(
          () => ok(exported),
          (error: unknown) => exportedUnrecorded(exported, error),
        );
    },
  }),

  operation({
    name: 'list_spare_keys',
    description:
      'Lists the keys that are kept and that no network uses, as after a restore. Each can be exported.',
    roles: ['operator'],
    effect: 'read',
    command: 'wallet spare-keys',
    input: z.strictObject({}),
    output: z.object({ keys: z.array(listedKey) }),
    async run(_input, { ledger, featureStorage }) {
      const { wallets } = await ledger.keyState();
      const isUsed = ({ network, chain, address, vault }: ListedKey) =>
        vault === 'in_use' &&
        network !== null &&
        chain !== null &&
        wallets[chainKey({ network, chain })] === address;
      return ok({ keys: (await listKeys(featureStorage)).filter((key) => !isUsed(key)) });
    },
  }),
];
