import { Card } from '../../ui/layout.tsx';
import { usePage } from '../../ui/pager.tsx';
import { Loaded } from '../../ui/states.tsx';
import type { Session } from './session.ts';
import { TranscriptLog } from './transcript.tsx';

/** The transcript of a session that another program runs, such as `governor codex`. */
export function ConversationCard({ session: { session_id } }: { session: Session }) {
  const { query, pager, isLatest } = usePage('get_transcript', { session_id });
  return (
    <Card title="Conversation">
      <Loaded query={query}>
        {(transcript) => (
          <>
            <TranscriptLog transcript={transcript} isLatest={isLatest} />
            {pager}
          </>
        )}
      </Loaded>
      <p className="muted">As the agent reported it. The purchases below are Governor's own record.</p>
    </Card>
  );
}
