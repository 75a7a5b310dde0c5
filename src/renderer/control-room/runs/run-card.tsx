import { useState } from 'react';
import { hasCode } from '../../../shared/errors.ts';
import { costInWords } from '../../../shared/model-calls.ts';
import { count } from '../../../shared/words.ts';
import { type Output, useAction } from '../../client/operations.ts';
import { Button } from '../../ui/button.tsx';
import { Checkbox } from '../../ui/fields.tsx';
import { Usdc } from '../../ui/figures.tsx';
import { Card, Facts } from '../../ui/layout.tsx';
import { Notice } from '../../ui/notice.tsx';
import { OperationButton } from '../../ui/operation-button.tsx';
import { usePage } from '../../ui/pager.tsx';
import { Loaded } from '../../ui/states.tsx';
import { callWithKey } from '../gemini/call-with-key.ts';
import { ModelError } from '../gemini/model-error.tsx';
import { ChangedPolicy } from './changed-policy.tsx';
import type { Session } from './session.ts';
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
  const tokens = <strong title={parts}>{usage.total_tokens.toLocaleString()}</strong>;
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
      facts={{
        Spent: spent,
        Tokens: runner === 'gemini' ? tokens : 'None: a script plays the agent',
        'Model cost': usage.total_tokens > 0 ? costInWords(usage) : null,
      }}
    />
  );
}

export function RunCard({ session }: { session: Session }) {
  const { session_id, runner, policy_changed } = session;
  const { query, pager, isLatest, showLatest } = usePage('get_transcript', { session_id });
  const [scout, setScout] = useState(false);
  const resume = useAction('start_resume', showLatest, callWithKey);

  // Stop and Resume are separate elements, so that a second key press cannot land on Resume.
  const controls = query.data?.running ? (
    <OperationButton small look="danger" operation="stop_session" input={{ session_id }}>
      Stop
    </OperationButton>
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
      {hasCode(resume.error, 'POLICY_CHANGED') ? (
        policy_changed && <ChangedPolicy title="The run did not resume" session={session} />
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
