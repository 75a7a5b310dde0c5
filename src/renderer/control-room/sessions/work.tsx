import { useOperation } from '../../client/operations.ts';
import { RunwayCard } from '../runway/runway-card.tsx';
import { SessionSearch } from '../scout/session-search.tsx';
import { isBuiltInRun, type Session } from '../runs/session.ts';
import { ConversationCard } from '../runs/conversation-card.tsx';
import { RunCard } from '../runs/run-card.tsx';

/** What a session's agent is doing, whether its money will last, and who else sells what it needs. */
export function SessionWork({ session }: { session: Session }) {
  const { session_id, runway, status } = session;
  const lastLine = useOperation('get_transcript', { session_id, limit: 1 }).data?.entries[0];
  const hasConversation = !isBuiltInRun(session) && lastLine !== undefined;
  const hasRunway =
    runway.tasksRemaining !== null || (status !== 'COMPLETED' && session.runner !== 'operator');
  return (
    <>
      {(hasRunway || hasConversation || isBuiltInRun(session)) && (
        <div className="columns session-work">
          {isBuiltInRun(session) && <RunCard session={session} />}
          {hasConversation && <ConversationCard session={session} />}
          {hasRunway && <RunwayCard session={session} />}
        </div>
      )}
      <SessionSearch session={session} />
    </>
  );
}
