// A webhook's files: its secrets, the messages that it has yet to send, and how sending has gone.
import { randomBytes } from 'node:crypto';
import { globSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import type { Keyring } from '../../core/custody/keyring.ts';
import { decrypt, encrypt } from '../../core/custody/vault.ts';
import { digestOf } from '../../platform/digest.ts';
import { jsonOf } from '../../platform/http/json.ts';
import type { FeatureStorage } from '../../platform/storage/feature-storage.ts';
import { diskFile, type StoredFile } from '../../platform/storage/stored-file.ts';
import { machineKey } from '../access/machine-key.ts';
import type { Webhook } from './projection.ts';

const secretsSchema = z.object({ url: z.string(), signing_secret: z.string() });
export type Secrets = z.output<typeof secretsSchema>;

const outboxSchema = z.object({
  /** The alerts that it has been given. They are in this file so that one write both queues an alert and marks it. */
  told: z.array(z.tuple([z.string(), z.number()])).default([]),
  messages: z.array(z.object({ id: z.string(), at: z.number(), body: z.string() })).default([]),
});
export type Outbox = z.output<typeof outboxSchema>;
export type Message = Outbox['messages'][number];

const healthSchema = z.object({
  sent_at: z.number().nullable().default(null),
  /** In a row. */
  failures: z.int().default(0),
  problem: z.string().nullable().default(null),
  /** Waiting is unlikely to help, so the operator is told. */
  is_failing: z.boolean().default(false),
  retry_at: z.number().default(0),
});
export type Health = z.output<typeof healthSchema>;

/** A file that is missing or damaged reads as its defaults. */
function jsonIn<Value>(file: StoredFile, schema: z.ZodType<Value>) {
  return {
    async read(): Promise<Value> {
      const stored = await file.read();
      return (stored && schema.safeParse(jsonOf(stored)).data) ?? schema.parse({});
    },
    write: async (value: Value) => file.write(JSON.stringify(value)),
  };
}

export interface StoreParts {
  dataDir: string;
  featureStorage: FeatureStorage;
  keyring: Keyring;
}

export const newSecrets = (url: string): Secrets => ({
  url,
  signing_secret: `whsec_${randomBytes(32).toString('base64')}`,
});

export const digestFor = (secrets: Secrets) => digestOf(`${secrets.signing_secret} ${secrets.url}`);

const idOf = ({ secrets_digest }: Pick<Webhook, 'secrets_digest'>) => secrets_digest.slice(0, 16);
const ownCopy = (id: string) => `webhook-${id}.machine`;

/** A copy is written just before its webhook is journalled. */
const NEW_FOR_MS = 60_000;

/** Deletes this machine's copies of webhooks that another of a team's instances has removed. */
export function removeStrayCopies(webhooks: readonly Webhook[], dataDir: string): void {
  const folder = join(dataDir, 'secrets');
  const inUse = webhooks.map((webhook) => ownCopy(idOf(webhook)));
  for (const name of globSync(ownCopy('*'), { cwd: folder })) {
    if (inUse.includes(name)) continue;
    const path = join(folder, name);
    const writtenAt = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (Date.now() - writtenAt > NEW_FOR_MS) rmSync(path, { force: true });
  }
}

/**
 * The secrets are kept twice. The vault's copy goes into backups and to a team's other instances. This machine's copy
 * opens while the vault is locked, since a locked wallet is one of the things to be told of.
 */
export function storeOf(webhook: Pick<Webhook, 'secrets_digest'>, parts: StoreParts) {
  const { dataDir, featureStorage, keyring } = parts;
  const id = idOf(webhook);
  const files = {
    own: diskFile(join(dataDir, 'secrets', ownCopy(id))),
    vault: featureStorage.file(`secrets/webhook-${id}.vault`),
    outbox: featureStorage.file(`webhooks/${id}.outbox.json`),
    health: featureStorage.file(`webhooks/${id}.health.json`),
  };
  const ownKey = () => machineKey(keyring, 'webhooks');

  async function open(file: StoredFile, key: Uint8Array | null): Promise<Secrets | undefined> {
    const box = await file.read();
    const secrets = box && key ? secretsSchema.safeParse(decrypt(key, box)).data : undefined;
    return secrets && digestFor(secrets) === webhook.secrets_digest ? secrets : undefined;
  }

  /** Writes whichever copy is missing and can be written. */
  async function keep(secrets: Secrets): Promise<void> {
    for (const [file, key] of [
      [files.own, ownKey()],
      [files.vault, keyring.secretsKey()],
    ] as const)
      if (key && !(await open(file, key))) await file.write(encrypt(key, secrets));
  }

  return {
    lockName: `webhook-${id}.lock`,
    outbox: jsonIn(files.outbox, outboxSchema),
    health: jsonIn(files.health, healthSchema),
    keep,
    /** Undefined on a machine that has no copy of its own, until the vault is unlocked there. */
    async secrets(): Promise<Secrets | undefined> {
      const secrets = (await open(files.own, ownKey())) ?? (await open(files.vault, keyring.secretsKey()));
      if (secrets) await keep(secrets);
      return secrets;
    },
    async remove(): Promise<void> {
      for (const file of Object.values(files)) await file.remove();
    },
  };
}
