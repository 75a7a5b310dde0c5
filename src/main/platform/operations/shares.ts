// Admits agents' requests. An agent that the operator added has one share of slots, memory and time, with all its
// descendants. Past its share it is refused, and no other agent is.
import { setTimeout as sleep } from 'node:timers/promises';
import { GovernorError, shuttingDown } from '../../../shared/errors.ts';
import { createKeyedLock } from '../timing/keyed-lock.ts';
import type { AgentCaller, Slot } from './operation.ts';
import { createTurns, newParty, type Party, type Waiter } from './turns.ts';

const MIB = 1024 * 1024;
const SHARE = { slots: 2_000, bytes: 256 * MIB };
/** One request counts for no more than this part of the memory, so that it fits beside small ones, and two do not. */
const LARGEST_PART = 2 / 3;
const LONGEST_WAIT_MS = 5_000;
/** Refusals cost time too, so a flood of them is spaced out. */
const REFUSALS = { apartMs: 0.5, atOnce: 200, longestDelayMs: 1_000 };
const REVOCATION_CHECK_MS = 250;
/** The operator is told after this many refusals, until there has been none for this long. */
const OVERUSE_NOTICE = { after: 20, forMs: 10 * 60_000 };

const CALLER_GONE = new GovernorError('CALLER_GONE', 'The caller went away while this request waited.');

export type Resource = 'slots' | 'memory' | 'time' | 'guards';

interface Waiting extends Waiter {
  agentId: string;
  /** It is refused if its turn cannot come by then. Null for work that must go on. */
  deadline: number | null;
  refuse(error: Error): void;
}

interface Share extends Party<Waiting> {
  rootId: string;
  slots: Set<OpenSlot>;
  bytes: number;
  refusedUntil: number;
}

interface OpenSlot {
  agentId: string;
  cancelled: Error | null;
}

export interface Overuse {
  rootId: string;
  resource: Resource;
  refusals: number;
  firstAt: number;
  lastAt: number;
}

export interface ShareParts {
  revokedAmong: (agentIds: string[]) => Promise<string[]>;
  now: () => number;
  onChange: () => void;
  limits?: Partial<typeof SHARE>;
}

export type Shares = ReturnType<typeof createShares>;

export function createShares({ revokedAmong, now, onChange, limits }: ShareParts) {
  const most = { ...SHARE, ...limits };
  const shares = new Map<string, Share>();
  const overuse = new Map<string, Overuse>();
  const unauthenticated = { refusedUntil: 0 };
  const lock = createKeyedLock();
  const turns = createTurns<Share>((share) =>
    drop(share, ({ deadline }) => (isTooLate(share, deadline) ? outOfTime(share) : null)),
  );
  let checking: NodeJS.Timeout | undefined;
  let isClosed = false;

  const causes: Record<Resource, string> = {
    slots: `has ${most.slots} requests and streams open`,
    memory: `has requests and replies under way that take ${most.bytes / MIB} MiB of memory`,
    time: "has used its share of Governor's time",
    guards: 'has too many purchases waiting for guards',
  };

  /** Counts a refusal against a share, and gives its error. */
  function refusal(rootId: string, resource: Resource, retryAfterSeconds = 1): GovernorError {
    const at = now();
    const last = overuse.get(rootId);
    const earlier = last && at - last.lastAt < OVERUSE_NOTICE.forMs ? last : { refusals: 0, firstAt: at };
    const refusals = earlier.refusals + 1;
    overuse.set(rootId, { rootId, resource, refusals, firstAt: earlier.firstAt, lastAt: at });
    if (refusals === OVERUSE_NOTICE.after) onChange();
    return new GovernorError(
      'RATE_LIMITED',
      `Agent "${rootId}", with its children, ${causes[resource]}. Try again in ${retryAfterSeconds} s.`,
      { retryAfterSeconds },
    );
  }

  const isTooLate = ({ throttledUntil }: Share, deadline: number | null) =>
    deadline !== null && throttledUntil > Math.max(deadline, performance.now());

  const outOfTime = ({ rootId, throttledUntil }: Share) =>
    refusal(rootId, 'time', Math.ceil((throttledUntil - performance.now()) / 1000));

  function drop(share: Share, errorFor: (waiter: Waiting) => Error | null): void {
    share.queue = share.queue.filter((waiter) => {
      const error = errorFor(waiter);
      if (error) waiter.refuse(error);
      return !error;
    });
  }

  async function cancelRevoked(): Promise<void> {
    const present = new Set(shares.values().flatMap(({ slots }) => slots.values().map((one) => one.agentId)));
    const revoked = new Set(present.size > 0 ? await revokedAmong([...present]).catch(() => []) : []);
    if (revoked.size === 0) return;
    const error = new GovernorError('AGENT_REVOKED', 'The agent was revoked while this request waited.');
    for (const share of shares.values()) {
      for (const slot of share.slots) if (revoked.has(slot.agentId)) slot.cancelled = error;
      drop(share, ({ agentId }) => (revoked.has(agentId) ? error : null));
    }
  }

  /** Another process may revoke an agent too, so the ledger is asked for as long as there is a queue. */
  function checkWhileQueued(): void {
    checking ??= setTimeout(() => {
      checking = undefined;
      if (!shares.values().some(({ queue }) => queue.length > 0)) return;
      void cancelRevoked();
      checkWhileQueued();
    }, REVOCATION_CHECK_MS).unref();
  }

  function shareOf({ agentId, rootId = agentId }: AgentCaller): Share {
    const known = shares.get(rootId);
    if (known) return known;
    const share = { ...newParty<Waiting>(), rootId, slots: new Set<OpenSlot>(), bytes: 0, refusedUntil: 0 };
    shares.set(rootId, share);
    return share;
  }

  /** Throws RATE_LIMITED. The slot is free again once `release` is called and the work that it keeps has ended. */
  function admit(caller: AgentCaller): Slot & { release: () => void } {
    const { agentId } = caller;
    const share = shareOf(caller);
    const { rootId } = share;
    if (share.slots.size >= most.slots) throw refusal(rootId, 'slots');
    if (isTooLate(share, performance.now() + LONGEST_WAIT_MS)) throw outOfTime(share);
    const open: OpenSlot = { agentId, cancelled: null };
    share.slots.add(open);
    const onAnswered = turns.arrive(share);
    let [bytes, peakBytes, users] = [0, 0, 1];

    const waitUntil = (deadline: number | null) =>
      new Promise<void>((start, refuse) => {
        if (open.cancelled && deadline !== null) throw open.cancelled;
        if (isClosed) return void setImmediate(start);
        if (isTooLate(share, deadline)) throw outOfTime(share);
        turns.wait(share, { agentId, deadline, start, refuse: deadline === null ? () => start() : refuse });
        checkWhileQueued();
      });

    async function turn(): Promise<void> {
      await waitUntil(performance.now() + LONGEST_WAIT_MS);
      if (open.cancelled) throw open.cancelled;
      if (share.bytes > most.bytes) throw refusal(rootId, 'memory');
    }

    const counted = (wanted: number) => (users > 0 ? Math.min(wanted, most.bytes * LARGEST_PART - bytes) : 0);

    function hold(wanted: number): void {
      const added = counted(wanted);
      bytes += added;
      share.bytes += added;
    }

    function leave(): void {
      if (--users > 0) return;
      share.slots.delete(open);
      share.bytes -= bytes;
      onAnswered();
    }

    return {
      turn,
      pause: () => waitUntil(null),
      pauseIfAhead: () => (turns.mustWait(share) ? waitUntil(null) : undefined),
      reserve(wanted) {
        if (share.bytes + counted(wanted) > most.bytes) throw refusal(rootId, 'memory');
        hold(wanted);
      },
      hold,
      holdPeak(buffered) {
        hold(Math.max(0, buffered - peakBytes));
        peakBytes = Math.max(peakBytes, buffered);
      },
      partInUse: () => share.bytes / most.bytes,
      async oneAtATime(kind, work) {
        const unlock = await lock(`${kind}/${rootId}`);
        try {
          await turn();
          return await work();
        } finally {
          unlock();
        }
      },
      keep(work) {
        if (users === 0) return work;
        users += 1;
        return work.finally(leave);
      },
      release() {
        open.cancelled ??= CALLER_GONE;
        leave();
      },
    };
  }

  return {
    admit,
    refusal,
    cancelRevoked,
    aheadOfAgents: turns.aheadOfAll,

    /** Waits until the next refusal may be answered. With no caller, it is for a token that is not valid. */
    async spaceRefusal(caller: AgentCaller | null): Promise<void> {
      const refused = caller ? shareOf(caller) : unauthenticated;
      const at = performance.now();
      const from = Math.max(refused.refusedUntil, at - REFUSALS.atOnce * REFUSALS.apartMs);
      refused.refusedUntil = Math.min(from + REFUSALS.apartMs, at + REFUSALS.longestDelayMs);
      if (refused.refusedUntil > at && !isClosed) await sleep(refused.refusedUntil - at);
    },

    /** The agents that keep being refused. */
    overused: () =>
      [...overuse.values()].filter(
        ({ refusals, lastAt }) => refusals >= OVERUSE_NOTICE.after && now() - lastAt < OVERUSE_NOTICE.forMs,
      ),

    isClosed: () => isClosed,
    /** Refuses what is waiting. What has begun goes on. */
    close(): void {
      isClosed = true;
      const error = shuttingDown();
      for (const share of shares.values()) drop(share, () => error);
    },
  };
}
