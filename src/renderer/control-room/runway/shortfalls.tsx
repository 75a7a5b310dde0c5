import { useOperation } from '../../client/operations.ts';
import { NetworkName } from '../../ui/network.tsx';
import { Notice } from '../../ui/notice.tsx';
import { headlineOf, needAgainstLeft } from './words.ts';

const SESSIONS_WATCHED = 50;

/** The latest sessions that will run short, on any network, unless they were finished or stopped. */
export function useShortfalls() {
  const sessions =
    useOperation('list_sessions', { limit: SESSIONS_WATCHED }, { throttleMs: 1000 }).data?.sessions ?? [];
  return sessions.filter(
    ({ runway, status }) => runway.state === 'SHORTFALL' && !['COMPLETED', 'STOPPED'].includes(status),
  );
}

export function shortfallNotice(session: ReturnType<typeof useShortfalls>[number]) {
  const { session_id, agent_id, network, task, runway, budget } = session;
  return (
    <Notice
      key={session_id}
      tone="bad"
      title={headlineOf(runway, budget.limited_by)}
      action={
        <a className="button" href={`#sessions/${session_id}`}>
          See the options<span className="visually-hidden"> for {session_id}</span>
        </a>
      }
    >
      <p>
        {agent_id} on <NetworkName network={network} />.{' '}
        {runway.projected && needAgainstLeft(runway.projected, runway)}
      </p>
      <p className="one-line muted">{task}</p>
    </Notice>
  );
}
