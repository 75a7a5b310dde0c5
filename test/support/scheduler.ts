import { expect, vi } from 'vitest';
import { openTestGovernor, skippingClock } from './governor.ts';

export const HOUR_MS = 3_600_000;
export const BUY = { tool: 'purchase_service', args: { service_id: 'summary', text: 'Some text.' } };

export const eventually = (check: () => unknown) => vi.waitFor(check, { timeout: 30_000, interval: 20 });

/** A lasting core with an agent "buyer", and a clock that tests move. */
export async function openScheduling({ clock = skippingClock(), ...options }: any = {}) {
  const governor = await openTestGovernor({ isDaemon: true, now: clock.now, ...options });
  await governor.ask('add_agent', { name: 'buyer' });
  const agent = governor.as('buyer');
  const historyOf = (id: string) => governor.must('scheduler_history', { id });

  return {
    governor,
    agent,
    clock,
    historyOf,
    taskOf: async (id: string) => (await historyOf(id)).task,
    attempts: async () => (await governor.must('list_purchases', { limit: 1000 })).attempts.toReversed(),

    create: async (request = {}) => {
      const reply = await agent.ask('scheduler_create', {
        schedule: 'every hour',
        ...('plan' in request ? {} : BUY),
        ...request,
      });
      expect(reply, reply.message).toMatchObject({ ok: true });
      return reply.data;
    },

    /** As after sleep. */
    jump: (ms: number) => {
      clock.skip(ms);
      void governor.wake();
    },

    /** Waits until the task has ended this many firings, and gives them oldest first. */
    firings: async (id: string, count: number) => {
      const ended = async () =>
        (await historyOf(id)).firings.filter((firing: any) => firing.ended_at).toReversed();
      await eventually(async () => expect(await ended()).toHaveLength(count));
      return ended();
    },
  };
}
