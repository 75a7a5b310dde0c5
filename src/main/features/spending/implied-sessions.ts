// For clients that keep no session name. The ledger says which session is meant, so a restart of either side loses nothing.
import { errorOf, GovernorError } from '../../../shared/errors.ts';
import { isRealMoney, type Network, NETWORKS } from '../../../shared/networks.ts';
import type { Reply } from '../../../shared/reply.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import type { Agent, Session } from '../../core/ledger/records.ts';
import { digestOf } from '../../platform/digest.ts';
import { canonicalName, type Dispatch } from '../../platform/operations/dispatch.ts';
import type { AgentCaller, Operation, Watch } from '../../platform/operations/operation.ts';

const FIRST_USE_TASK = 'Calls that named no session';
const MOST_SESSIONS_SEARCHED = 50;

type Input = Record<string, unknown>;

interface Need {
  /** The call can be made on this network alone. */
  network?: Network;
  /** The call goes to a URL, which the sandbox cannot reach. */
  needsSeller?: boolean;
}

/** Real money is used only where the operator chose it, and never as a fallback. */
function usualNetwork({ networks, default_network }: Agent, needsSeller = false) {
  const choices = [default_network, ...NETWORKS.filter((network) => !isRealMoney(network))];
  const usual = choices.find((network) => network && networks.includes(network));
  return usual === 'sandbox' && needsSeller && networks.includes('local') ? 'local' : usual;
}

/** The network of a session that names none. */
export function defaultNetworkOf(agent: Agent, needsSeller = false): Network {
  const network = usualNetwork(agent, needsSeller);
  if (network) return network;
  throw new GovernorError(
    'NETWORK_NOT_GRANTED',
    `Agent "${agent.name}" has no default network. Name one in start_session, or the operator can set one with: governor agent set ${agent.name} --default-network NETWORK`,
  );
}

/** Released versions named these sessions after MCP. */
const wasImplied = ({ id }: Session) => /^(auto|mcp)-[0-9a-f]{12}$/.test(id);

/** A session that the agent started is meant on any network. One that Governor opened, only on its default. */
function suits(session: Session, agent: Agent, need: Need): boolean {
  const { network, status } = session;
  if (need.network) return network === need.network;
  if (!agent.networks.includes(network)) return false;
  if (!wasImplied(session)) return true;
  const needsSeller = network === 'local' || (need.needsSeller && status !== 'STOPPED');
  return network === usualNetwork(agent, needsSeller);
}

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
  const newest = (agent_id: string, limit: number, network?: Network) =>
    ledger.lists.sessions({ agent_id, runner: 'client', network }, { before: undefined, limit });

  /** A stopped session stays the one meant, or the next call would undo the stop with a fresh budget. */
  function meantAmong(sessions: Session[], agent: Agent, need: Need) {
    const suitable = sessions.filter((session) => suits(session, agent, need));
    return suitable[0]?.status === 'COMPLETED'
      ? suitable.find(({ status }) => status === 'OPEN')
      : suitable[0];
  }

  /** Gives the id of the session that a call with none means, and opens it if need be. Throws a GovernorError. */
  async function impliedSession(agentId: string, need: Need = {}): Promise<string> {
    const [agent, latest] = await Promise.all([ledger.agent(agentId), newest(agentId, 1, need.network)]);
    const found =
      meantAmong(latest, agent, need) ??
      meantAmong(await newest(agentId, MOST_SESSIONS_SEARCHED, need.network), agent, need);
    if (found) return found.id;

    const network = need.network ?? defaultNetworkOf(agent, need.needsSeller);
    const [last] = await newest(agentId, 1, network);
    if (last && last.status !== 'COMPLETED') return last.id;
    // Calls that race work out the same name, so one opens it and the rest rejoin. No other agent can guess it.
    const session_id = `auto-${digestOf(`${agent.token_digest} ${network} ${last?.id}`).slice(0, 12)}`;
    const request = { session_id, task: FIRST_USE_TASK, network };
    const opened = await dispatch('start_session', request, { caller: { role: 'agent', agentId } });
    if (!opened.ok) throw errorOf(opened);
    return session_id;
  }

  /** Calls as an agent, filling in `session_id` where an operation has one and it was left out. */
  async function dispatchInSession(
    who: string | AgentCaller,
    spelling: string,
    input: Input,
    watch?: Watch,
  ): Promise<Reply> {
    const name = canonicalName(spelling);
    const caller: AgentCaller = typeof who === 'string' ? { role: 'agent', agentId: who } : who;
    const [{ agentId }, call] = [caller, { caller, ...watch }];
    const callIn = (session_id: string) => dispatch(spelling, { ...input, session_id }, call);
    if (!takesSession(name) || input.session_id !== undefined) return dispatch(spelling, input, call);
    if (name !== 'start_session' && name !== 'finish_session')
      return callIn(await impliedSession(agentId, { needsSeller: name === 'paid_fetch' }));

    const [agent, sessions] = await Promise.all([
      ledger.agent(agentId),
      newest(agentId, MOST_SESSIONS_SEARCHED),
    ]);
    const latest = sessions.find((session) => suits(session, agent, {}));
    // A repeated finish_session must not end another session.
    if (name === 'finish_session') return callIn(latest?.id ?? (await impliedSession(agentId)));
    const rejoined = latest?.status === 'OPEN' ? await callIn(latest.id) : null;
    // The name counts as taken when the task, network or task list is another.
    return rejoined && rejoined.code !== 'SESSION_EXISTS' ? rejoined : dispatch(spelling, input, call);
  }

  return { impliedSession, dispatchInSession };
}
