import { z } from 'zod';
import { GovernorError } from '../../../shared/errors.ts';
import { identifier, timeOrNull } from '../../../shared/fields.ts';
import { serverUrl } from '../../../shared/networks.ts';
import type { Notice } from '../../../shared/notices.ts';
import { webhookSettings } from '../../../shared/preferences.ts';
import { ok, refused } from '../../../shared/reply.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { operationNeeding } from '../../platform/operations/operation.ts';
import { deliver } from './delivery.ts';
import { newMessage } from './payload.ts';
import { type Webhook, webhooksIn } from './projection.ts';
import { digestFor, newSecrets, storeOf, type StoreParts } from './store.ts';

export interface WebhookParts extends StoreParts {
  ledger: Ledger;
  now: () => number;
  onChange: () => void;
}

const operation = operationNeeding<WebhookParts>();

const webhookUrl = serverUrl
  .refine((text) => !URL.parse(text)?.username, { error: 'must be an https URL with no user name in it' })
  .describe('Kept as a secret. Slack and Discord each give one for a channel');

const webhookView = z.object({
  name: z.string(),
  host: z.string(),
  ...webhookSettings.shape,
  waiting: z.int().describe('Messages that it has yet to take'),
  sent_at: z.iso.datetime().nullable().describe('When it last took one'),
  problem: z.string().nullable().describe('Why the last attempt failed'),
  is_failing: z.boolean(),
});

const UNREADABLE =
  'Its URL cannot be read on this machine. Unlock the wallet here once, or add the webhook again.';

async function viewWebhook(webhook: Webhook, parts: WebhookParts): Promise<z.input<typeof webhookView>> {
  const { name, host, kinds, thresholds } = webhook;
  const store = storeOf(webhook, parts);
  const { sent_at, problem, is_failing } = await store.health.read();
  const state = (await store.secrets()) ? { problem, is_failing } : { problem: UNREADABLE, is_failing: true };
  const waiting = (await store.outbox.read()).messages.length;
  return { name, host, kinds, thresholds, waiting, sent_at: timeOrNull(sent_at), ...state };
}

const viewWebhooks = async (parts: WebhookParts) =>
  Promise.all((await webhooksIn(parts.ledger)).map((webhook) => viewWebhook(webhook, parts)));

export async function webhookNotices(parts: WebhookParts): Promise<Notice[]> {
  return (await viewWebhooks(parts))
    .filter(({ is_failing }) => is_failing)
    .map(({ name, host, problem, waiting }) => ({
      id: name,
      kind: 'webhook',
      title: `Alerts are not reaching the webhook ${name}`,
      body: `${host}: ${problem}${waiting > 0 ? ` Messages waiting: ${waiting}.` : ''}`,
      route: 'settings',
    }));
}

async function findWebhook(ledger: Ledger, name: string) {
  return (await webhooksIn(ledger)).find((webhook) => webhook.name === name);
}

async function webhookNamed(ledger: Ledger, name: string): Promise<Webhook> {
  const webhook = await findWebhook(ledger, name);
  if (!webhook) throw new GovernorError('UNKNOWN_WEBHOOK', `There is no webhook "${name}".`);
  return webhook;
}

const TEST = {
  kind: 'test',
  subject: 'test',
  title: 'This is how Governor tells you',
  body: 'Approvals, stopped agents and budgets that are running out will come here.',
};

export const webhookOperations = [
  operation({
    name: 'add_webhook',
    description:
      'Sends alerts to a URL, such as that of a Slack or Discord channel, and gives the secret that signs them, this once. It replaces a webhook of the same name.',
    roles: ['operator'],
    effect: 'write',
    command: 'webhook add <name>',
    input: z.strictObject({ name: identifier, webhook_url: webhookUrl, ...webhookSettings.shape }),
    output: z.object({ signing_secret: z.string(), ...webhookView.shape }),
    async run({ webhook_url, ...settings }, parts, { seal }) {
      const secrets = newSecrets(webhook_url);
      const data = { ...settings, host: new URL(webhook_url).host, secrets_digest: digestFor(secrets) };
      const replaced = await findWebhook(parts.ledger, data.name);
      const store = storeOf(data, parts);
      await store.keep(secrets);
      await parts.ledger
        .record({ entries: [{ kind: 'WEBHOOK_SET', data }] }, seal)
        .catch(async (error: unknown) => {
          await store.remove();
          throw error;
        });
      if (replaced) await storeOf(replaced, parts).remove();
      return ok({ signing_secret: secrets.signing_secret, ...(await viewWebhook(data, parts)) });
    },
  }),

  operation({
    name: 'list_webhooks',
    description: 'Lists the webhooks, and how sending to each has gone.',
    roles: ['operator'],
    effect: 'read',
    command: 'webhook list',
    input: z.strictObject({}),
    output: z.object({ webhooks: z.array(webhookView) }),
    run: async (_input, parts) => ok({ webhooks: await viewWebhooks(parts) }),
  }),

  operation({
    name: 'test_webhook',
    description: 'Sends a webhook a message now. If it arrives, those that are waiting follow it.',
    roles: ['operator'],
    effect: 'write',
    command: 'webhook test <name>',
    input: z.strictObject({ name: identifier }),
    output: webhookView,
    async run({ name }, parts) {
      const { ledger, now, onChange } = parts;
      const webhook = await webhookNamed(ledger, name);
      const store = storeOf(webhook, parts);
      const secrets = await store.secrets();
      if (!secrets) return refused('WEBHOOK_FAILED', UNREADABLE);
      const { problem } = await deliver(secrets, newMessage(TEST, [TEST], now()), store.health, now);
      onChange();
      if (problem === null) return ok(await viewWebhook(webhook, parts));
      return refused('WEBHOOK_FAILED', `The message did not reach ${webhook.host}. ${problem}`);
    },
  }),

  operation({
    name: 'remove_webhook',
    description: 'Stops sending to a webhook, and forgets its URL.',
    roles: ['operator'],
    effect: 'write',
    command: 'webhook remove <name>',
    input: z.strictObject({ name: identifier }),
    output: z.object({}),
    async run({ name }, parts, { seal }) {
      const webhook = await webhookNamed(parts.ledger, name);
      await parts.ledger.record({ entries: [{ kind: 'WEBHOOK_REMOVED', data: { name } }] }, seal);
      await storeOf(webhook, parts).remove();
      return ok({});
    },
  }),
];
