import { useOperation, type Output } from '../../client/operations.ts';
import { Badge } from '../../ui/badge.tsx';
import { Usdc } from '../../ui/figures.tsx';
import { Card } from '../../ui/layout.tsx';
import { NetworkName } from '../../ui/network-name.tsx';
import { Notice } from '../../ui/notice.tsx';
import { Loaded } from '../../ui/states.tsx';
import { NETWORK_NAMES } from '../../ui/words.ts';
import { stalledNotice, useStalled } from '../automation/stalled.tsx';
import { useNeedsCount } from '../inbox/needs.tsx';
import type { Attempt } from '../purchases/outcome.tsx';
import { shortfallNotice, useShortfalls } from '../runway/shortfalls.tsx';
import { driftNotices, useDrifted } from '../schema/drift.tsx';

const MOST_SHOWN = 3;

function purchaseNotice(state: string, { attempt_id, service_id, network, amount }: Attempt) {
  return (
    <Notice key={attempt_id} tone="warning">
      <a href="#inbox">
        <Usdc atomic={amount} /> {state}
      </a>
      <p>
        {service_id} · <NetworkName network={network} />
      </p>
    </Notice>
  );
}

function noticesFor(attention: Output<'get_attention'>) {
  const { freeze, locked_wallets, stoppages, notices, approvals, holds, undelivered } = attention;
  const titles = [
    ...(freeze ? ['Spending is frozen'] : []),
    ...locked_wallets.map((network) => `The ${NETWORK_NAMES[network]} wallet is locked`),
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

export function Attention() {
  const [stalled, shortfalls, drifted] = [useStalled(), useShortfalls(), useDrifted()];
  const count = useNeedsCount();
  return (
    <Loaded query={useOperation('get_attention', {})}>
      {(attention) => {
        if (count === 0) return <Notice tone="good" title="Nothing needs you" />;
        const notices = [
          ...noticesFor(attention),
          ...shortfalls.map(shortfallNotice),
          ...driftNotices(drifted),
          ...stalled.map(stalledNotice),
        ];
        return (
          <Card title="Needs you" actions={<Badge tone="warning">{count}</Badge>}>
            {notices.slice(0, MOST_SHOWN)}
            {count > MOST_SHOWN && <a href="#inbox">And {count - MOST_SHOWN} more</a>}
          </Card>
        );
      }}
    </Loaded>
  );
}
