// The keys of public networks, at rest. Two layers, so that signing can be unlocked without the passphrase:
//
//   passphrase ─scrypt→ opens { the seal key, the signing secret, spare keys }
//   signing secret     → opens { each wallet's seed, the seal key's public half, the key to other secrets }
import { createCipheriv, createDecipheriv, createHmac, randomBytes, scrypt } from 'node:crypto';
import { z } from 'zod';
import { GovernorError } from '../../../shared/errors.ts';
import {
  chainKey,
  chainOf,
  DEFAULT_CHAIN,
  PUBLIC_CHAINS,
  type PublicChainRef,
  publicNetworkName,
  storedChain,
} from '../../../shared/networks.ts';
import { type FamilyOf, keyFromSeed, newSeed } from './key.ts';

/** 128 MB and about a third of a second for each guess. */
export const SCRYPT_COST = 2 ** 17;

export const VAULT_NAME = 'vault.json';

const CIPHER = 'aes-256-gcm';
const [NONCE_BYTES, TAG_BYTES, SECRET_BYTES] = [12, 16, 32];

const bytes = z.codec(z.base64(), z.custom<Uint8Array>(), {
  decode: (text) => Buffer.from(text, 'base64'),
  encode: (value) => Buffer.from(value).toString('base64'),
});

export const stretchingSchema = z.object({ cost: z.int().max(2 ** 20), salt: bytes });

const chainFields = { network: publicNetworkName, chain: storedChain };

const publicKeySchema = z.object({ ...chainFields, address: z.string() });
export type PublicKey = z.output<typeof publicKeySchema>;

export const keysAt = (addressOn: (on: PublicChainRef) => string | undefined): PublicKey[] =>
  PUBLIC_CHAINS.flatMap((on) => {
    const address = addressOn(on);
    return address === undefined ? [] : { ...on, address };
  });

/** What a vault holds, by address. It can be read while locked, and is never trusted to sign or loosen. */
const labelSchema = z.object({ sealKey: z.string().nullable(), keys: z.array(publicKeySchema) });
export type Label = z.output<typeof labelSchema>;

const fileSchema = z.object({
  /** 2 once there are spare keys or keys of other chains than Solana, which a Governor that knows only 1 would drop. */
  version: z.literal([1, 2]),
  label: labelSchema.optional(),
  scrypt: stretchingSchema,
  authority: bytes,
  wallets: bytes,
});
const authoritySchema = z.object({
  sealSeed: bytes,
  signingSecret: bytes,
  /** Keys that a restore found and that no network uses. They can only be exported. */
  spares: z.array(z.object({ ...chainFields, seed: bytes })).optional(),
});
const walletsSchema = z.object({
  sealAddress: z.string(),
  /** By `chainKey`. */
  seeds: z.record(z.string(), bytes),
  secretsKey: bytes,
});

export type Wallets = z.output<typeof walletsSchema>;

/** All that the passphrase opens. */
export interface Vault extends z.output<typeof authoritySchema> {
  seeds: Wallets['seeds'];
}

export interface VaultFile {
  place: string;
  read(): Buffer | null;
}

export interface KeptKey extends PublicKey {
  seed: Uint8Array;
}

/** The wallets first, then the spare keys. */
export function keysIn({ seeds, spares = [] }: Vault, familyOf: FamilyOf): KeptKey[] {
  const wallets = PUBLIC_CHAINS.flatMap((on) => {
    const seed = seeds[chainKey(on)];
    return seed ? { ...on, seed } : [];
  });
  return [...wallets, ...spares].map((key) => ({
    ...key,
    address: familyOf(chainOf(key)).keyFromSeed(key.seed).address,
  }));
}

export const sealKeyIn = ({ sealSeed }: Vault) => keyFromSeed(sealSeed);

export function newVault(): Vault {
  return withNewSigningSecret({ sealSeed: newSeed(), seeds: {} });
}

/** Keychain entries and unlock files made before this stop working. */
export function withNewSigningSecret(vault: Omit<Vault, 'signingSecret'>): Vault {
  return { ...vault, signingSecret: randomBytes(SECRET_BYTES) };
}

export function walletsOf({ sealSeed, seeds }: Vault): Wallets {
  // Derived one way from the seal key, which never changes, so stored secrets survive a new passphrase.
  const secretsKey = createHmac('sha256', sealSeed).update('Governor stored secrets').digest();
  return { sealAddress: keyFromSeed(sealSeed).address, seeds, secretsKey };
}

export async function encryptVault(
  vault: Vault,
  passphrase: string,
  cost: number,
  familyOf: FamilyOf,
): Promise<string> {
  const parameters = { cost, salt: randomBytes(16) };
  const keys = keysIn(vault, familyOf).map(({ network, chain, address }) => ({ network, chain, address }));
  const file = {
    version: vault.spares?.length || keys.some(({ chain }) => chain !== DEFAULT_CHAIN) ? 2 : 1,
    label: { sealKey: sealKeyIn(vault).address, keys },
    scrypt: parameters,
    authority: encrypt(await stretch(passphrase, parameters), authoritySchema.encode(vault)),
    wallets: encrypt(vault.signingSecret, walletsSchema.encode(walletsOf(vault))),
  } as const;
  return JSON.stringify(fileSchema.encode(file), null, 2);
}

/** Undefined for a vault that was last written before there were labels. */
export const labelOf = (kept: VaultFile) => readVault(kept).label;

/** Null if the vault is missing or damaged. */
export function inspectVault(kept: VaultFile): { label?: Label } | null {
  try {
    return readVault(kept);
  } catch {
    return null;
  }
}

/** The file's text, with a label from elsewhere if it has none. */
export function labelled(kept: VaultFile, label: Label): string {
  return JSON.stringify(fileSchema.encode({ label, ...readVault(kept) }), null, 2);
}

export const stretchingOf = (kept: VaultFile) => readVault(kept).scrypt;

export async function openVault(kept: VaultFile, passphrase: string): Promise<Vault> {
  return openStretched(kept, await stretch(passphrase, stretchingOf(kept)));
}

export function openStretched(kept: VaultFile, stretched: Uint8Array): Vault {
  const file = readVault(kept);
  const authority = decrypt(stretched, file.authority);
  if (authority === null)
    throw new GovernorError('WRONG_PASSPHRASE', 'That is not the passphrase. Try again.');
  const opened = authoritySchema.parse(authority);
  const wallets = decrypt(opened.signingSecret, file.wallets);
  if (wallets === null) throw damaged(kept);
  return { ...opened, seeds: walletsSchema.parse(wallets).seeds };
}

/** Null when the secret is not this vault's, as after a change of passphrase. */
export function openWallets(kept: VaultFile, signingSecret: Uint8Array): Wallets | null {
  const wallets = decrypt(signingSecret, readVault(kept).wallets);
  return wallets === null ? null : walletsSchema.parse(wallets);
}

function readVault(kept: VaultFile): z.output<typeof fileSchema> {
  const content = kept.read();
  if (content === null) {
    throw new GovernorError(
      'PASSPHRASE_NOT_SET',
      `There is no vault at ${kept.place}. Set a passphrase with \`governor passphrase set\`, or restore a backup.`,
    );
  }
  try {
    return fileSchema.parse(JSON.parse(content.toString()));
  } catch {
    throw damaged(kept);
  }
}

function damaged({ place }: VaultFile): GovernorError {
  return new GovernorError(
    'STORAGE_CORRUPT',
    `The vault at ${place} is damaged, or is from a newer Governor. It was left untouched. Copy it back from a backup.`,
  );
}

export function stretch(
  passphrase: string,
  { cost, salt }: { cost: number; salt: Uint8Array },
): Promise<Uint8Array> {
  const options = { N: cost, r: 8, p: 1, maxmem: 2048 * cost + 2 ** 20 };
  return new Promise((resolve, reject) => {
    // Keyboards differ on whether an accented letter is one character or two.
    scrypt(passphrase.normalize('NFKC'), salt, SECRET_BYTES, options, (error, key) =>
      error ? reject(error) : resolve(key),
    );
  });
}

export function encrypt(secret: Uint8Array, value: unknown): Uint8Array {
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv(CIPHER, secret, nonce);
  return Buffer.concat([nonce, cipher.update(JSON.stringify(value)), cipher.final(), cipher.getAuthTag()]);
}

/** Null when the secret is not the one that encrypted it. */
export function decrypt(secret: Uint8Array, encrypted: Uint8Array): unknown {
  try {
    const decipher = createDecipheriv(CIPHER, secret, encrypted.subarray(0, NONCE_BYTES), {
      authTagLength: TAG_BYTES,
    });
    decipher.setAuthTag(encrypted.subarray(-TAG_BYTES));
    const plain = Buffer.concat([
      decipher.update(encrypted.subarray(NONCE_BYTES, -TAG_BYTES)),
      decipher.final(),
    ]);
    return JSON.parse(plain.toString());
  } catch {
    return null;
  }
}
