import { isRealMoney } from '../../../shared/networks.ts';
import { modelCallOf } from '../../../shared/model-calls.ts';
import { writeRoute } from '../../../shared/routes.ts';
import { useOperation, usePayment } from '../../client/operations.ts';
import type { Tone } from '../../ui/badge.tsx';
import { Button } from '../../ui/button.tsx';
import { Facts, Page } from '../../ui/layout.tsx';
import { NetworkName } from '../../ui/network.tsx';
import { ErrorNotice, Notice } from '../../ui/notice.tsx';
import { Loaded } from '../../ui/states.tsx';
import { CallStory } from '../models/call-story.tsx';
import { purchaseTitle } from './names.ts';
import { canAskAgain, outcomeOf, reasonFor } from './outcome.tsx';
import { STAGE_DETAILS } from './stage-details.tsx';
import { type Progress, progressAt, stagesOf, type Story } from './stages.ts';

const PROGRESS: Record<Progress, { tone: Tone; name: string }> = {
  passed: { tone: 'good', name: 'Done' },
  stopped: { tone: 'bad', name: 'Stopped here' },
  open: { tone: 'warning', name: 'Waiting' },
  unreached: { tone: 'neutral', name: 'Not reached' },
};

function Verdict({ story }: { story: Story }) {
  const { tone, name } = outcomeOf(story);
  const attention = useOperation('get_attention', {}).data;
  const waiting = attention ? [...attention.approvals, ...attention.holds, ...attention.undelivered] : [];
  const { session_id, attempt_id } = story;
  const ask = usePayment('reconcile_receipt');
  const action = waiting.some((one) => one.attempt_id === attempt_id) ? (
    <a className="button primary" href="#inbox">
      Open Needs you
    </a>
  ) : (
    canAskAgain(story) && (
      <Button busy={ask.isPending} onClick={() => ask.mutate({ session_id, attempt_id })}>
        Ask the seller again
      </Button>
    )
  );
  return (
    <>
      <Notice tone={tone} title={name} action={action}>
        {reasonFor(story)}
      </Notice>
      {ask.data?.delivered === false && <Notice title="Still nothing">{reasonFor(ask.data)}</Notice>}
      <ErrorNotice error={ask.error} />
    </>
  );
}

function Stages({ story }: { story: Story }) {
  const call = modelCallOf(story);
  if (call) return <CallStory story={story} {...call} />;
  return (
    <ol className="card story divided" aria-label="What happened">
      {stagesOf(story).map((stage) => {
        const [progress, Details] = [progressAt(stage, story), STAGE_DETAILS[stage]];
        return (
          <li key={stage}>
            <div className={`story-step ${PROGRESS[progress].tone}`}>
              <h2>{stage}</h2>
              <span
                className={progress === 'passed' || progress === 'unreached' ? 'visually-hidden' : undefined}
              >
                {PROGRESS[progress].name}
              </span>
            </div>
            <div className="stack">
              {progress === 'unreached' ? (
                <p className="muted" aria-hidden>
                  Not reached.
                </p>
              ) : (
                <>
                  {progress !== 'passed' && <strong>{reasonFor(story)}</strong>}
                  <Details story={story} progress={progress} />
                </>
              )}
            </div>
          </li>
        );
      })}
    </ol>
  );
}

export function PurchaseStory({ attemptId }: { attemptId: string }) {
  const query = useOperation('get_purchase_story', { attempt_id: attemptId });
  const { network, session_id } = query.data ?? {};
  return (
    <Page
      title={query.data ? purchaseTitle(query.data) : 'Purchase'}
      summary={
        <>
          <a href="#purchases">All purchases</a>{' '}
          {network && isRealMoney(network) && <NetworkName network={network} />}
        </>
      }
      actions={
        <a className="button" href={`#${writeRoute('journal', { session: session_id, text: attemptId })}`}>
          Its journal entries
        </a>
      }
    >
      <Loaded query={query}>
        {(story) => (
          <>
            <Verdict story={story} />
            <Stages story={story} />
            <details>
              <summary>Codes and atomic units</summary>
              <Facts
                facts={{
                  Attempt: story.attempt_id,
                  State: story.status,
                  Code: story.code,
                  'Atomic USDC': story.amount,
                }}
              />
            </details>
          </>
        )}
      </Loaded>
    </Page>
  );
}
