import { useOperation } from '../../client/operations.ts';
import { Badge } from '../../ui/badge.tsx';
import { Usdc } from '../../ui/figures.tsx';
import { Card } from '../../ui/layout.tsx';
import { NetworkName } from '../../ui/network.tsx';
import { Notice } from '../../ui/notice.tsx';
import { Loaded } from '../../ui/states.tsx';
import { type Attention, lockedTitle, nodeProblemTitle, suspendedTitle, useNeeds } from '../inbox/needs.tsx';
import { purchaseName } from '../purchases/names.ts';
import type { Attempt } from '../purchases/outcome.tsx';

const MOST_SHOWN = 3;

function purchaseNotice(state: string, { attempt_id, service_id, network, amount }: Attempt) {
  return (
    <Notice key={attempt_id} tone="warning">
      <a href="#inbox">
        <Usdc atomic={amount} /> {state}
      </a>
      <p>
        {purchaseName({ service_id })} · <NetworkName network={network} />
      </p>
    </Notice>
  );
}

function noticesFor(attention: Attention) {
  const { freeze, locked_wallets, suspended_agents, node_problems, stoppages, notices } = attention;
  const { approvals, holds, undelivered } = attention;
  const titles = [
    ...(freeze ? ['Spending is frozen'] : []),
    ...locked_wallets.map(lockedTitle),
    ...(suspended_agents.length > 0 ? [suspendedTitle(suspended_agents)] : []),
    ...node_problems.map(nodeProblemTitle),
    ...stoppages.filter(({ code }) => code !== 'WALLET_LOCKED').map(({ title }) => title),
    ...notices.map(({ title }) => title),
  ];
  return [
    ...titles.map((words, index) => (
      <Notice key={index} tone="warning">
        <a href="#inbox">{words}</a>
      </Notice>
    )),
    ...approvals.map((attempt) => purchaseNotice('waits for approval', attempt)),
    ...holds.map((hold) => purchaseNotice('is held', hold)),
    ...undelivered.map((attempt) => purchaseNotice('paid, not delivered', attempt)),
  ];
}

export function NeedsYou() {
  const { count, others } = useNeeds();
  return (
    <Loaded query={useOperation('get_attention', {})}>
      {(attention) => {
        if (count === 0) return <Notice tone="good" title="Nothing needs you" />;
        const shown = [...noticesFor(attention), ...others].slice(0, MOST_SHOWN);
        return (
          <Card title="Needs you" actions={<Badge tone="warning">{count}</Badge>}>
            {shown}
            {count > shown.length && <a href="#inbox">And {count - shown.length} more</a>}
          </Card>
        );
      }}
    </Loaded>
  );
}
