import { useState } from 'react';
import { chainKey } from '../../../shared/networks.ts';
import { useOperation } from '../../client/operations.ts';
import { Page } from '../../ui/layout.tsx';
import { Notice } from '../../ui/notice.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { UnlockButton } from '../authority/status-bar.tsx';
import { type Attempt, OutcomeNotice } from '../purchases/outcome.tsx';
import { Approval } from './approval.tsx';
import { InboxList } from './item.tsx';
import { type Attention, lockedTitle, suspendedTitle, useNeeds } from './needs.tsx';
import { NodeProblem } from './node-problem.tsx';
import { Notices } from './notices.tsx';
import { Stoppages } from './stoppages.tsx';
import { Hold, Undelivered } from './unfinished.tsx';

function Inbox({ attention }: { attention: Attention }) {
  const { freeze, locked_wallets, node_problems, suspended_agents, approvals, holds, undelivered } =
    attention;
  // An item leaves the list once it is dealt with, so the page keeps its outcome.
  const [outcome, setOutcome] = useState<Attempt>();
  const { count, others } = useNeeds();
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
        <Notice key={network} tone="warning" title={lockedTitle(network)} action={<UnlockButton />}>
          Every purchase on it is refused until you unlock it.
        </Notice>
      ))}
      {suspended_agents.length > 0 && (
        <Notice
          tone="warning"
          title={suspendedTitle(suspended_agents)}
          action={
            <a className="button" href="#agents">
              Review agents
            </a>
          }
        >
          A suspended agent can do nothing until you confirm it. Governor's own agents are under Agents, Built
          in.
        </Notice>
      )}
      {node_problems.map((problem) => (
        <NodeProblem key={chainKey(problem)} problem={problem} />
      ))}
      <Stoppages stoppages={attention.stoppages} />
      {Object.entries(lists).map(([title, items]) => (
        <InboxList key={title} title={title} items={items} />
      ))}
      <Notices notices={attention.notices} />
      {others}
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
