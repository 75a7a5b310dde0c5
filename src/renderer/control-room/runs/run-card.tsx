import { useState } from 'react';
import { hasCode } from '../../../shared/errors.ts';
import { costInWords } from '../../../shared/model-calls.ts';
import { count } from '../../../shared/words.ts';
import { type Output, useAction } from '../../client/operations.ts';
import { Button } from '../../ui/button.tsx';
import { Checkbox } from '../../ui/fields.tsx';
import { Usdc } from '../../ui/figures.tsx';
import { Card, Facts } from '../../ui/layout.tsx';
import { ErrorNotice, Notice } from '../../ui/notice.tsx';
import { usePage } from '../../ui/pager.tsx';
import { Loaded } from '../../ui/states.tsx';
import { callWithKey } from '../gemini/model-action.ts';
import { ModelError } from '../gemini/model-error.tsx';
import type { Session } from './built-in.ts';
import { endingOf } from './endings.ts';
import { TranscriptLog } from './transcript.tsx';

function Ending({ transcript: { status, entries } }: { transcript: Output<'get_transcript'> }) {
  const { tone, title, advice } = endingOf(status);
  return (
    <Notice tone={tone} title={title}>
      {advice ?? entries.findLast((entry) => entry.kind === 'ended')?.problem}
    </Notice>
  );
}

function Costs({ session: { runner, budget, model_usage: usage } }: { session: Session }) {
  const parts = `${usage.input_tokens} in, ${usage.output_tokens} out and ${usage.thought_tokens} thinking, in ${count(usage.requests, 'request')}`;
  const tokens = (
    <>
      <strong title={parts}>{usage.total_tokens.toLocaleString()}</strong>{' '}
      <span className="muted">{costInWords(usage)}</span>
    </>
  );
  const spent = (
    <>
      <strong>
        <Usdc atomic={budget.settled} />
      </strong>{' '}
      <span className="muted">
        of <Usdc bare atomic={budget.session_cap} />
      </span>
    </>
  );
  return (
    <Facts
      facts={{ Spent: spent, Tokens: runner === 'gemini' ? tokens : 'None: a script plays the agent' }}
    />
  );
}

export function RunCard({ session }: { session: Session }) {
  const { session_id, runner, policy_changed } = session;
  const { query, pager, isLatest, showLatest } = usePage('get_transcript', { session_id });
  const [scout, setScout] = useState(false);
  const stop = useAction('stop_session');
  const resume = useAction('start_resume', showLatest, callWithKey);

  // Stop and Resume are separate elements, so that a second key press cannot land on Resume.
  const controls = query.data?.running ? (
    <Button key="stop" look="danger" small busy={stop.isPending} onClick={() => stop.mutate({ session_id })}>
      Stop
    </Button>
  ) : (
    query.data?.resumable && (
      <>
        {runner === 'gemini' && (
          <Checkbox checked={scout} onChange={setScout}>
            With the scout
          </Checkbox>
        )}
        <Button
          small
          look={session.status === 'COMPLETED' ? 'plain' : 'primary'}
          busy={resume.isPending}
          onClick={() => resume.mutate({ session_id, discover_vendors: scout })}
        >
          Resume
        </Button>
      </>
    )
  );

  return (
    <Card title="Run" actions={controls}>
      <ErrorNotice title="The run was not stopped" error={stop.error} />
      {hasCode(resume.error, 'POLICY_CHANGED') ? (
        policy_changed && <PolicyChanged sessionId={session_id} />
      ) : (
        <ModelError title="The run did not resume" error={resume.error} />
      )}
      <Loaded query={query}>
        {(transcript) => (
          <>
            {!transcript.running && isLatest && <Ending transcript={transcript} />}
            <TranscriptLog transcript={transcript} isLatest={isLatest} />
            {pager}
          </>
        )}
      </Loaded>
      <Costs session={session} />
    </Card>
  );
}

/** A completed session can be resumed too, but the session's page shows no policy notice for it. */
function PolicyChanged({ sessionId }: { sessionId: string }) {
  const accept = useAction('accept_policy');
  const button = (
    <Button busy={accept.isPending} onClick={() => accept.mutate({ session_id: sessionId })}>
      Accept it
    </Button>
  );
  return (
    <>
      <Notice tone="bad" title="The run did not resume" action={button}>
        The <a href="#policy">policy</a> has changed since it began.
      </Notice>
      <ErrorNotice error={accept.error} />
    </>
  );
}
