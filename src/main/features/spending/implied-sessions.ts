// For clients that keep no session name. The ledger says which session is meant, so a restart of either side loses nothing.
import type { Reply } from '../../../shared/reply.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { digestOf } from '../../platform/digest.ts';
import type { Session } from '../../core/ledger/records.ts';
import { canonicalName, type Dispatch } from '../../platform/operations/dispatch.ts';
import type { Operation, Watch } from '../../platform/operations/operation.ts';

const FIRST_USE_TASK = 'Calls over MCP';
const MOST_SESSIONS_SEARCHED = 50;

type Input = Record<string, unknown>;

/** Calls as an agent, filling in `session_id` where an operation has one and it was left out. */
export function implyingSessions(ledger: Ledger, operations: Iterable<Operation>, dispatch: Dispatch) {
  const own = new Set(
    [...operations]
      .filter(({ roles, input }) => roles.includes('agent') && 'session_id' in input.shape)
      .map(({ name }) => name),
  );
  const takesSession = (name: string) =>
    own.has(name) ||
    Iterator.from(operations).some((operation) => operation.upstream && operation.name === name);

  /** Not those that a schedule or Reflection runs in the agent's name. */
  const newest = (agent_id: string, limit: number) =>
    ledger.lists.sessions({ agent_id, runner: 'client' }, { before: undefined, limit });

  /** A stopped session stays the one meant, or the next call would undo the stop with a fresh budget. */
  async function current(agentId: string, latest: Session | undefined) {
    if (latest?.status !== 'COMPLETED') return latest;
    return (await newest(agentId, MOST_SESSIONS_SEARCHED)).find(({ status }) => status === 'OPEN');
  }

  /** Calls that race work out the same name, so one opens it and the rest rejoin. No other agent can guess it. */
  async function nameAfter(agentId: string, latest: Session | undefined): Promise<string> {
    const { token_digest } = await ledger.agent(agentId);
    return `mcp-${digestOf(`${token_digest} ${latest?.id}`).slice(0, 12)}`;
  }

  return async (agentId: string, spelling: string, input: Input, watch?: Watch): Promise<Reply> => {
    const name = canonicalName(spelling);
    const call = { caller: { role: 'agent', agentId }, ...watch } as const;
    const callIn = (session_id: string) => dispatch(spelling, { ...input, session_id }, call);
    if (!takesSession(name) || input.session_id !== undefined) return dispatch(spelling, input, call);

    const [latest] = await newest(agentId, 1);
    if (name === 'start_session') {
      const rejoined = latest?.status === 'OPEN' ? await callIn(latest.id) : null;
      // The name counts as taken when the task, network or task list is another.
      return rejoined && rejoined.code !== 'SESSION_EXISTS' ? rejoined : dispatch(spelling, input, call);
    }

    // A repeated finish_session must not end another session.
    const session = name === 'finish_session' ? latest : await current(agentId, latest);
    if (session) return callIn(session.id);

    const session_id = await nameAfter(agentId, latest);
    const opened = await dispatch('start_session', { session_id, task: FIRST_USE_TASK }, call);
    return opened.ok ? callIn(session_id) : opened;
  };
}
