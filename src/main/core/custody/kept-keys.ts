// Lists and exports keys, from the vault and from vaults that a restore set aside. Nothing here needs the ledger.
import { z } from 'zod';
import { GovernorError, hasCode, messageOf } from '../../../shared/errors.ts';
import { chainField, chainLabel, chainOf, isSameChain, publicNetworkName } from '../../../shared/networks.ts';
import { ok, type Reply } from '../../../shared/reply.ts';
import { filePath } from '../../platform/operations/paths.ts';
import type { FeatureStorage } from '../../platform/storage/feature-storage.ts';
import { writeSecretFile } from '../../platform/storage/private-file.ts';
import { loadFile } from '../../platform/storage/stored-file.ts';
import type { FamilyOf } from './key.ts';
import { inspectVault, keysIn, openVault, VAULT_NAME } from './vault.ts';
import { passphrase } from './fields.ts';

export type Files = Pick<FeatureStorage, 'file' | 'filesIn'>;

export const VAULTS = { buyer: VAULT_NAME, vendor: `vendor/${VAULT_NAME}` };
export type Owner = keyof typeof VAULTS;

const SET_ASIDE = 'vaults';

export const setAsideName = (owner: Owner, id: string) => `${SET_ASIDE}/${owner}-${id}.json`;

export const isVendors = (name: string) => name.startsWith(`${SET_ASIDE}/vendor-`);

export const setAsideVaultsIn = async (files: Files) =>
  (await files.filesIn(SET_ASIDE))
    .filter((name) => name.endsWith('.json'))
    .map((name) => `${SET_ASIDE}/${name}`);

export const listedKey = z.object({
  network: publicNetworkName.nullable(),
  chain: z.string().nullable(),
  address: z.string().nullable().describe('Null for a vault that does not say which keys it holds'),
  vault: z
    .enum(['in_use', 'set_aside', 'vendor_set_aside'])
    .describe('A vault that was set aside opens with the passphrase that it had then'),
  file: z.string(),
});
export type ListedKey = z.output<typeof listedKey>;

export async function listKeys(files: Files): Promise<ListedKey[]> {
  const lists = [VAULT_NAME, ...(await setAsideVaultsIn(files))].map(async (name): Promise<ListedKey[]> => {
    const kept = await loadFile(files.file(name));
    const keys = inspectVault(kept)?.label?.keys ?? [];
    const vault = name === VAULT_NAME ? 'in_use' : isVendors(name) ? 'vendor_set_aside' : 'set_aside';
    const listed =
      keys.length > 0 || vault === 'in_use' ? keys : [{ network: null, chain: null, address: null }];
    return listed.map((key) => ({ ...key, vault, file: kept.place }));
  });
  return (await Promise.all(lists)).flat();
}

export const exportRequest = z.strictObject({
  network: publicNetworkName,
  chain: chainField,
  path: filePath,
  address: z.string().max(44).optional().describe("A spare key's address, in place of the wallet's"),
  passphrase,
});
export type ExportRequest = z.output<typeof exportRequest>;

async function findKey(files: Files, request: ExportRequest, familyOf: FamilyOf, owner: Owner) {
  const address =
    request.address && (familyOf(chainOf(request)).canonicalAddress(request.address) ?? request.address);
  const setAside = (await setAsideVaultsIn(files)).filter((name) => owner === 'buyer' || isVendors(name));
  let failure: unknown;
  let hasOpened = false;
  for (const name of [VAULTS[owner], ...setAside]) {
    const vault = await openVault(await loadFile(files.file(name)), request.passphrase).catch(
      (error: unknown) => {
        if (failure === undefined || hasCode(error, 'WRONG_PASSPHRASE')) failure = error;
      },
    );
    if (!vault) continue;
    hasOpened = true;
    const key = keysIn(vault, familyOf).find(
      (one) => isSameChain(one, request) && one.address === (address ?? one.address),
    );
    if (key) return key;
  }
  const isElsewhere =
    address !== undefined &&
    (await listKeys(files)).some((key) => key.network === request.network && key.address === address);
  if (!hasOpened || (isElsewhere && failure !== undefined)) throw failure;
  const what = address === undefined ? 'wallet' : `key for ${address}`;
  throw new GovernorError('PAYMENT_SETUP_REQUIRED', `There is no ${chainLabel(request)} ${what} to export.`);
}

export async function exportKey(
  files: Files,
  request: ExportRequest,
  familyOf: FamilyOf,
  owner: Owner = 'buyer',
) {
  const family = familyOf(chainOf(request));
  const { seed, ...key } = await findKey(files, request, familyOf, owner);
  writeSecretFile(request.path, family.exportKey(seed));
  return { ...key, path: request.path };
}

/** The file is there, so the export succeeded, whatever became of its journal entry. */
export function exportedUnrecorded<Data>(exported: Data, failure: unknown): Reply<Data> {
  return {
    ...ok(exported),
    message: `The key is exported, but the journal could not record that. ${messageOf(failure)}`,
  };
}
