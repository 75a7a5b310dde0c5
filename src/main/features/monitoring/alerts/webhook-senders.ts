// Gives each webhook its alerts. Of all the processes that share a ledger, the one with a webhook's lock sends to it.
import { ALERT_KINDS } from '../../../../shared/preferences.ts';
import type { Feed } from '../../../core/ledger/feed.ts';
import type { Log } from '../../../platform/log/log.ts';
import type { Dispatch } from '../../../platform/operations/dispatch.ts';
import type { Lock } from '../../../platform/storage/feature-storage.ts';
import { repeat } from '../../../platform/timing/repeater.ts';
import { deliver } from '../../webhooks/delivery.ts';
import type { WebhookParts } from '../../webhooks/operations.ts';
import { newMessage } from '../../webhooks/payload.ts';
import { type Webhook, webhooksIn } from '../../webhooks/projection.ts';
import { type Outbox, removeStrayCopies, type Secrets, storeOf } from '../../webhooks/store.ts';
import { startAlertPoller } from './alert-poller.ts';

interface SenderParts extends WebhookParts {
  feed: Feed;
  dispatch: Dispatch;
  log: Log;
}

const TAKE_OVER_MS = 5_000;
/** Slack takes one message a second. */
const PACE_MS = 1_000;
const IDLE_MS = 60_000;
const MOST_WAITING = 100;
const GIVEN_UP_AFTER_MS = 3 * 24 * 3_600_000;

function startSender(webhook: Webhook, secrets: Secrets, outbox: Outbox, lock: Lock, parts: SenderParts) {
  const { now, log, onChange } = parts;
  const store = storeOf(webhook, parts);
  let [isSaved, isClosed] = [true, false];

  async function save(): Promise<void> {
    // An alert may arrive during the write.
    while (!isSaved && !isClosed && !lock.lost.aborted) {
      isSaved = true;
      await store.outbox.write(outbox).catch((error: unknown) => {
        isSaved = false;
        throw error;
      });
    }
  }

  async function sendNext(): Promise<number> {
    // A message is stored before it is sent, so that after a crash it is sent again under the same id.
    await save();
    const [message] = outbox.messages;
    if (!message || lock.lost.aborted) return IDLE_MS;
    if (now() < (await store.health.read()).retry_at) return PACE_MS;
    const isStale = now() - message.at > GIVEN_UP_AFTER_MS;
    if (isStale || (await deliver(secrets, message, store.health, now)).isDone) {
      outbox.messages = outbox.messages.filter((one) => one !== message);
      isSaved = false;
      await save();
    }
    onChange();
    poller.poll();
    return PACE_MS;
  }
  const sending = repeat(`The webhook ${webhook.name}`, sendNext, log);

  function change(fields: Partial<Outbox>): void {
    if (outbox.messages.length === 0) sending.wake();
    Object.assign(outbox, fields);
    isSaved = false;
  }

  const muted = ALERT_KINDS.filter((kind) => !webhook.kinds.some((wanted) => wanted === kind));
  const poller = startAlertPoller({
    ...parts,
    preferences: () => ({ thresholds: webhook.thresholds, muted }),
    history: { read: () => outbox.told, write: (told) => change({ told }) },
    show(wording, alerts) {
      // It would hear of its own failure only once that was over.
      if (alerts.every(({ subject }) => subject === `webhook/${webhook.name}`)) return;
      change({ messages: [...outbox.messages, newMessage(wording, alerts, now())].slice(-MOST_WAITING) });
    },
    onStatus() {},
  });
  const unsubscribe = parts.feed.subscribe(poller.poll);

  return {
    lost: lock.lost,
    async close(isRemoved: boolean): Promise<void> {
      unsubscribe();
      poller.close();
      try {
        await sending.close();
        if (isRemoved) await store.remove();
        else await save();
      } finally {
        isClosed = true;
        lock.release();
      }
    },
  };
}

export function startWebhookSenders(parts: SenderParts) {
  const { ledger, featureStorage, log } = parts;
  const senders = new Map<string, ReturnType<typeof startSender>>();
  let isClosed = false;

  async function review(): Promise<number> {
    const webhooks = await webhooksIn(ledger);
    for (const [digest, sender] of senders) {
      const isRemoved = !webhooks.some(({ secrets_digest }) => secrets_digest === digest);
      if (!isRemoved && !sender.lost.aborted) continue;
      senders.delete(digest);
      await sender.close(isRemoved);
    }
    removeStrayCopies(webhooks, parts.dataDir);
    for (const webhook of webhooks) {
      const store = storeOf(webhook, parts);
      const secrets = await store.secrets();
      if (!secrets || senders.has(webhook.secrets_digest)) continue;
      const lock = await featureStorage.tryLock(store.lockName);
      if (!lock) continue;
      try {
        const outbox = await store.outbox.read();
        if (!isClosed)
          senders.set(webhook.secrets_digest, startSender(webhook, secrets, outbox, lock, parts));
      } finally {
        if (!senders.has(webhook.secrets_digest)) lock.release();
      }
    }
    return TAKE_OVER_MS;
  }

  const reviewing = repeat('The check of webhooks', review, log);
  const stopListening = ledger.onCommit((entries) => {
    if (entries.some(({ kind }) => kind.startsWith('WEBHOOK_'))) reviewing.wake();
  });

  return {
    async close(): Promise<void> {
      isClosed = true;
      stopListening();
      await reviewing.close();
      await Promise.allSettled([...senders.values()].map((sender) => sender.close(false)));
    },
  };
}
