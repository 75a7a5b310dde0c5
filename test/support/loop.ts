import { expect } from 'vitest';
import { eventually } from './gemini-governor.ts';
import { openTestGovernor, skippingClock } from './governor.ts';

type TestGovernor = Awaited<ReturnType<typeof openTestGovernor>>;

/** An agent's loop tools. Each fails the test if it is refused, and gives its data. */
export function loopOf(governor: TestGovernor, agentId = 'buyer') {
  const { ask, session } = governor.as(agentId);
  const must = (name: string, input = {}) =>
    governor.must(name, input, { caller: { role: 'agent', agentId } });
  const trigger = async (name: string) =>
    (await must('governor_triggers')).triggers.find((one) => one.name === name);
  const firings = async (name: string) =>
    (await must('governor_trigger_history', { name })).firings.toReversed();

  return {
    ask,
    must,
    session,
    trigger,
    firings,
    query: async (query: string) => (await must('logic_query', { query, limit: 1000 })).results,
    /** Stores facts or rules, written as Prolog. */
    state: (rule: string) => must('logic_constrain', { rule, raw: true }),
    /** Unless told otherwise, the trigger does something harmless. */
    watch: (rule: string, does: object = {}) =>
      must('logic_constrain', {
        rule,
        trigger: 'reflect' in does || 'plan' in does ? does : { tool: 'logic_worlds', ...does },
      }),
    /** Once every check that is due has run, the matches that the trigger has fired for. */
    matches: async (name: string) => {
      await governor.triggersChecked();
      return (await firings(name)).map(({ match }) => match);
    },
    /** Waits until this many firings have ended, and gives their codes. */
    outcomes: async (name: string, count: number) => {
      const ended = async () => (await firings(name)).filter(({ ended_at }) => ended_at !== null);
      await eventually(async () => (await ended()).length).toBe(count);
      return (await ended()).map(({ code }) => code);
    },
  };
}

/** A Governor that drives, on a clock that can be skipped, and an agent whose loop is on. */
export async function openLoop(options: Parameters<typeof openTestGovernor>[0] = {}) {
  const clock = skippingClock();
  const governor = await openTestGovernor({ isDaemon: true, now: clock.now, ...options });
  const { token } = await governor.addAgent();
  const loop = loopOf(governor);
  await loop.must('governor_enable');

  async function reopen(more = {}) {
    await governor.close();
    expect(governor.logged).toEqual([]);
    const again = await openTestGovernor({
      ...options,
      dataDir: governor.dataDir,
      isDaemon: true,
      now: clock.now,
      ...more,
    });
    await again.wake();
    return { governor: again, ...loopOf(again) };
  }
  return { governor, clock, token, reopen, ...loop };
}

export const fromMatch = (variable: string) => ({ $ref: `match.${variable}` });
