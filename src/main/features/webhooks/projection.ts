// The webhooks that the operator has added. Their URLs and signing keys are kept elsewhere, under a digest.
import { z } from 'zod';
import { GovernorError } from '../../../shared/errors.ts';
import { webhookSettings } from '../../../shared/preferences.ts';
import { type EntryOf, type Projection, stateIn } from '../../core/ledger/projection.ts';
import type { Queries } from '../../core/ledger/queries.ts';

const MOST_WEBHOOKS = 5;

const webhookSchema = z.object({
  name: z.string(),
  host: z.string(),
  secrets_digest: z.string(),
  ...webhookSettings.shape,
});
export type Webhook = z.output<typeof webhookSchema>;

const entries = { WEBHOOK_SET: webhookSchema, WEBHOOK_REMOVED: z.object({ name: z.string() }) };

export const webhookProjection: Projection<readonly Webhook[], EntryOf<typeof entries>> = {
  name: 'webhooks',
  scope: 'global',
  entries,
  initial: [],

  reduce(webhooks, { kind, data }) {
    if (kind !== 'WEBHOOK_SET' && kind !== 'WEBHOOK_REMOVED') return webhooks;
    const others = webhooks.filter(({ name }) => name !== data.name);
    if (kind === 'WEBHOOK_REMOVED') return others;
    if (others.length < MOST_WEBHOOKS) return [...others, data];
    throw new GovernorError(
      'LIMIT_REACHED',
      `There may be ${MOST_WEBHOOKS} webhooks at most. Remove one first.`,
    );
  },

  /** Adding one sends news of spending elsewhere, and removing one keeps it from the operator. */
  loosens: () => true,
};

export async function webhooksIn(queries: Queries): Promise<readonly Webhook[]> {
  return stateIn(webhookProjection, (await queries.projectionStates('global')).states);
}
