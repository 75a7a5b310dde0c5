import { openTestGovernor, ROOMY } from './governor.ts';
import { counter, dataOf, stillClock } from './limits.ts';

/** A core with roomy caps, an agent and a session. Each call gives its data, or throws its refusal. */
export async function openCore(options: Parameters<typeof openTestGovernor>[0] = {}) {
  const governor = await openTestGovernor(options);
  await governor.must('set_policy', ROOMY);
  const agent = await governor.addAgent();
  const session = await agent.session();
  return {
    governor,
    agent,
    session,
    ask: async (name: string, input = {}) => dataOf(await agent.ask(name, input)),
    operate: async (name: string, input = {}) => dataOf(await governor.ask(name, input)),
    buy: async (input: object) =>
      dataOf(await session.ask('purchase_service', { service_id: 'summary', ...input })),
    upTo: counter(),
  };
}

export async function openStillCore(options: Parameters<typeof openTestGovernor>[0] = {}) {
  const clock = stillClock();
  return { clock, ...(await openCore({ now: clock.now, ...options })) };
}
