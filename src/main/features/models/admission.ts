// Gets a call its hold. One that does not fit beside other calls, or in this minute, waits its turn.
import { setTimeout as sleep } from 'node:timers/promises';
import { errorOf } from '../../../shared/errors.ts';
import type { UnderGuards } from '../../core/gate/gate.ts';
import type { Feed } from '../../core/ledger/feed.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import type { ModelCall } from '../../core/ledger/model-inputs.ts';
import type { Purchase } from '../../core/ledger/records.ts';
import { refusalError } from '../../core/ledger/refusal.ts';
import { type Ruling, RulingNeeded } from '../../core/ledger/ruling.ts';
import { createKeyedLock } from '../../platform/timing/keyed-lock.ts';
import { waitAtMost } from '../../platform/timing/waiting.ts';

export interface AdmissionParts {
  ledger: Ledger;
  feed: Feed;
  underGuards: UnderGuards;
  now: () => number;
}

/** Clients give up on a reply that has not begun after five minutes. */
const LONGEST_WAIT_MS = 4 * 60_000;
/** A minute's spending ages without any commit. */
const LOOK_AGAIN_MS = 250;

export interface Held {
  purchase: Purchase;
  limit: number;
  ruling: Ruling;
}

type Asked = Omit<ModelCall, 'mayWait' | 'ruledAmount'>;

export function createAdmission({ ledger, feed, underGuards, now }: AdmissionParts) {
  const takeTurn = createKeyedLock();
  /** How many calls wait in each session. */
  const queued = new Map<string, number>();

  function tryToHold(call: Asked, mayWait: boolean) {
    let ruledAmount: bigint | undefined;
    return underGuards(async (ruling) => {
      try {
        return {
          ruling,
          ...(await ledger.holdModelCall({ call: { ...call, mayWait, ruledAmount }, ruling })),
        };
      } catch (error) {
        if (error instanceof RulingNeeded) ruledAmount = error.proposal.amount;
        throw error;
      }
    });
  }

  /** Only the first in a session's queue asks the ledger, or each call that ended would wake them all. */
  async function inTurn(call: Asked, hasTime: () => boolean, assertWanted: () => void) {
    const { sessionId } = call;
    queued.set(sessionId, (queued.get(sessionId) ?? 0) + 1);
    const endTurn = await takeTurn(sessionId);
    let commit = Promise.withResolvers<void>();
    const unsubscribe = feed.subscribe(() => commit.resolve());
    try {
      for (;;) {
        assertWanted();
        commit = Promise.withResolvers();
        const admission = await tryToHold(call, hasTime());
        if (admission.state !== 'waiting') return admission;
        await waitAtMost(LOOK_AGAIN_MS, commit.promise);
      }
    } finally {
      unsubscribe();
      endTurn();
      const left = (queued.get(sessionId) ?? 1) - 1;
      if (left === 0) queued.delete(sessionId);
      else queued.set(sessionId, left);
    }
  }

  /** Throws the refusal. `assertWanted` throws once the caller has gone. */
  return async function admit(call: Asked, assertWanted: () => void): Promise<Held> {
    const askedAt = now();
    const hasTime = () => Math.abs(now() - askedAt) < LONGEST_WAIT_MS;
    for (;;) {
      const first =
        queued.has(call.sessionId) && !('code' in call.bound) ? null : await tryToHold(call, true);
      const admission =
        first && first.state !== 'waiting' ? first : await inTurn(call, hasTime, assertWanted);
      if (admission.state === 'held') return admission;
      if (admission.state === 'refused') throw refusalError(admission.refusal);

      // The hold outlives this wait, so the same call can be sent again for the operator's answer.
      let { purchase } = admission;
      while (purchase.code === 'APPROVAL_PENDING' && hasTime()) {
        await sleep(LOOK_AGAIN_MS);
        assertWanted();
        purchase = await ledger.purchase(purchase.id);
      }
      if (!purchase.approved) throw errorOf({ code: purchase.code, message: purchase.reason ?? '' });
    }
  };
}
