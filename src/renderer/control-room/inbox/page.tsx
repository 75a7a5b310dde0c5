import { useState } from 'react';
import { type Output, useOperation } from '../../client/operations.ts';
import { Card, Page } from '../../ui/layout.tsx';
import { Notice } from '../../ui/notice.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { NETWORK_NAMES } from '../../ui/words.ts';
import { UnlockButton } from '../authority/status-bar.tsx';
import { stalledNotice, useStalled } from '../automation/stalled.tsx';
import { type Attempt, OutcomeNotice } from '../purchases/outcome.tsx';
import { shortfallNotice, useShortfalls } from '../runway/shortfalls.tsx';
import { driftNotices, useDrifted } from '../schema/drift.tsx';
import { Approval } from './approval.tsx';
import { useNeedsCount } from './needs.tsx';
import { NodeProblem } from './node-problem.tsx';
import { Notices } from './sections.tsx';
import { Stoppages } from './stoppages.tsx';
import { Hold, Undelivered } from './unfinished.tsx';
import './inbox.css';

function Inbox({ attention }: { attention: Output<'get_attention'> }) {
  const { freeze, locked_wallets, node_problems, suspended_agents, approvals, holds, undelivered } =
    attention;
  // An item leaves the list once it is dealt with, so the page keeps its outcome.
  const [outcome, setOutcome] = useState<Attempt>();
  const [stalled, shortfalls, drifted] = [useStalled(), useShortfalls(), useDrifted()];
  const count = useNeedsCount();
  const lists = {
    'Waiting for your approval': approvals.map((one) => (
      <Approval key={one.attempt_id} attempt={one} onOutcome={setOutcome} />
    )),
    'Open holds': holds.map((one) => <Hold key={one.attempt_id} attempt={one} onOutcome={setOutcome} />),
    'Paid, not delivered': undelivered.map((one) => (
      <Undelivered key={one.attempt_id} attempt={one} onOutcome={setOutcome} />
    )),
  };
  return (
    <>
      {outcome && <OutcomeNotice attempt={outcome} />}
      {freeze && (
        <Notice tone="bad" title="Spending is frozen">
          Nothing can be approved or paid until you unfreeze it, above.
        </Notice>
      )}
      {locked_wallets.map((network) => (
        <Notice
          key={network}
          tone="warning"
          title={`The ${NETWORK_NAMES[network]} wallet is locked`}
          action={<UnlockButton />}
        >
          Every purchase on it is refused until you unlock it.
        </Notice>
      ))}
      {suspended_agents.length > 0 && (
        <Notice
          tone="warning"
          title={`Suspended since a restore: ${suspended_agents.join(', ')}`}
          action={
            <a className="button" href="#agents">
              Review agents
            </a>
          }
        >
          A suspended agent can do nothing until you confirm it. Governor's own are under Built in.
        </Notice>
      )}
      {node_problems.map((problem) => (
        <NodeProblem key={problem.network} problem={problem} />
      ))}
      <Stoppages stoppages={attention.stoppages} />
      {Object.entries(lists).map(
        ([title, items]) =>
          items.length > 0 && (
            <Card key={title} title={title} flush>
              <ol className="inbox divided">{items}</ol>
            </Card>
          ),
      )}
      <Notices notices={attention.notices} />
      {shortfalls.map(shortfallNotice)}
      {driftNotices(drifted)}
      {stalled.map(stalledNotice)}
      {count === 0 && (
        <Empty title="Nothing needs you">
          Agents that were stopped, approvals, payments whose outcome is unknown, goods that never came,
          sessions that will run short, drift and paused tasks are listed here.
        </Empty>
      )}
    </>
  );
}

export function InboxPage() {
  return (
    <Page title="Needs you" summary="What Governor cannot finish by itself, on every network.">
      <Loaded query={useOperation('get_attention', {})}>
        {(attention) => <Inbox attention={attention} />}
      </Loaded>
    </Page>
  );
}
