import type { ReactNode } from 'react';
import { isModelCall } from '../../../shared/model-calls.ts';
import { Time } from '../../ui/figures.tsx';
import { Card, Facts } from '../../ui/layout.tsx';
import { ChainName } from '../../ui/network.tsx';
import { ErrorNotice } from '../../ui/notice.tsx';
import { PurchaseInput } from '../purchases/input.tsx';
import { purchaseTitle } from '../purchases/names.ts';
import type { Attempt } from '../purchases/outcome.tsx';

export interface ItemProps<Item = Attempt> {
  attempt: Item;
  onOutcome: (attempt: Attempt) => void;
}

export function quoteFacts(attempt: Attempt) {
  const { network, chain, pay_to } = attempt;
  return {
    Network: <ChainName network={network} chain={chain} />,
    Payee: pay_to,
    Input: isModelCall(attempt) ? null : <PurchaseInput attempt={attempt} />,
  };
}

/** Shows nothing while it has no items. */
export function InboxList({ title, items }: { title: string; items: ReactNode[] }) {
  if (items.length === 0) return null;
  return (
    <Card title={title} flush>
      <ol className="inbox divided">{items}</ol>
    </Card>
  );
}

interface InboxItemProps {
  attempt: Attempt;
  facts: Record<string, ReactNode>;
  error: Error | null;
  /** Its buttons. */
  children: ReactNode;
}

/** One purchase in the inbox. */
export function InboxItem({ attempt, facts, error, children }: InboxItemProps) {
  const { agent_id, session_id, created_at } = attempt;
  const asker = (
    <>
      {agent_id}, in <a href={`#sessions/${session_id}`}>{session_id}</a>, at <Time at={created_at} />
    </>
  );
  return (
    <li className="stack">
      <h3>
        <a href={`#purchases/${attempt.attempt_id}`}>{purchaseTitle(attempt)}</a>
      </h3>
      <Facts facts={{ ...facts, 'Asked by': asker, ...quoteFacts(attempt) }} />
      <div className="row">{children}</div>
      <ErrorNotice error={error} />
    </li>
  );
}
