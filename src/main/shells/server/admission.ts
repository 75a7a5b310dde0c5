// Every way in takes a slot of its agent's share here, for as long as its connection or its work lasts.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { hasCode } from '../../../shared/errors.ts';
import type { Governor } from '../../governor.ts';
import type { Caller, Slot } from '../../platform/operations/operation.ts';
import type { Shares } from '../../platform/operations/shares.ts';
import { waitAtMost } from '../../platform/timing/waiting.ts';

const DISCARD_MS = 2_000;

/** The operator and the vendor have no share, and so no slot. */
type Admit = <Result>(
  caller: Caller,
  response: ServerResponse,
  work: (slot: Slot | undefined) => Promise<Result>,
) => Promise<Result>;

export interface RouteParts {
  governor: Governor;
  /** Throws UNAUTHENTICATED. */
  identify: (token: string) => Promise<Caller>;
  admit: Admit;
}

export function createAdmit(shares: Shares): Admit {
  return async (caller, response, work) => {
    if (caller.role !== 'agent') return work(undefined);
    try {
      const slot = shares.admit(caller);
      const working = slot.keep(work(slot));
      if (response.closed) slot.release();
      else response.once('close', slot.release);
      return await working;
    } catch (error) {
      const space = () => shares.spaceRefusal(caller);
      if (hasCode(error, 'RATE_LIMITED') || hasCode(error, 'BODY_TOO_LARGE'))
        await Promise.all([space(), waitAtMost(DISCARD_MS, discardBody(response.req, space))]);
      throw error;
    }
  };
}

/** Many clients read no reply until they have sent their whole body. Each part of it is spaced like a refusal. */
async function discardBody(request: IncomingMessage, space: () => Promise<void>): Promise<void> {
  const until = performance.now() + DISCARD_MS;
  try {
    for await (const _chunk of request.iterator({ destroyOnReturn: false })) {
      if (performance.now() > until) return;
      if (!request.complete) await space();
    }
  } catch {
    // The client has gone.
  }
}
