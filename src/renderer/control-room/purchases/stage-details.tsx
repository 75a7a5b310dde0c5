// The details of each stage that a purchase reached.
import type { ComponentType, ReactNode } from 'react';
import { type Output, useOperation } from '../../client/operations.ts';
import { Badge } from '../../ui/badge.tsx';
import { Time, Usdc } from '../../ui/figures.tsx';
import { Facts } from '../../ui/layout.tsx';
import { ChainName } from '../../ui/network.tsx';
import { Receipt } from '../../ui/receipt.tsx';
import { Loaded } from '../../ui/states.tsx';
import { DeliveredGoods } from './goods.tsx';
import { findingFacts } from './guard-finding.tsx';
import { PurchaseInput } from './input.tsx';
import type { Progress, Stage, Story } from './stages.ts';

interface StageProps {
  story: Story;
  progress: Progress;
}
type Limits = Output<'get_purchase_limits'>;

/** The last of each is its refusal's code or, where two caps share a code, its words in the reason. */
const CAPS = [
  ['Per-call cap', 'per_call_cap', 'PER_CALL_CAP_EXCEEDED'],
  ['Session cap', 'session_cap', 'SESSION_CAP_EXCEEDED'],
  ['Budget', 'budget', 'BUDGET_EXCEEDED'],
  ['Agent daily cap', 'agent_daily_cap', 'AGENT_CAP_EXCEEDED'],
  ['Agent monthly cap', 'monthly_cap', "agent's monthly cap"],
  ['Payee daily cap', 'payee_daily_cap', 'PAYEE_CAP_EXCEEDED'],
  ['Wallet daily cap', 'wallet_daily_cap', 'WALLET_CAP_EXCEEDED'],
  ['Wallet monthly cap', 'wallet_monthly_cap', "wallet's monthly cap"],
  ['Minute cap', 'minute_cap', 'RATE_CAP_EXCEEDED'],
] as const;

function useLimits({ attempt_id }: Story) {
  return useOperation('get_purchase_limits', { attempt_id }, { throttleMs: 1000 });
}

function WithLimits({ story, children }: { story: Story; children: (limits: Limits) => ReactNode }) {
  return <Loaded query={useLimits(story)}>{children}</Loaded>;
}

function Request({ story }: StageProps) {
  const { agent_id, service_id, session_id, network, chain, created_at } = story;
  return (
    <>
      <p>
        {agent_id} asked for {service_id} on <ChainName network={network} chain={chain} /> at{' '}
        <Time at={created_at} />.
      </p>
      <Facts
        facts={{
          Session: <a href={`#sessions/${session_id}`}>{session_id}</a>,
          Input: story.was_held || story.is_request ? <PurchaseInput attempt={story} /> : story.input_preview,
        }}
      />
    </>
  );
}

function Quote({ story }: StageProps) {
  const approved = useLimits(story).data?.approved_price;
  if (story.pay_to === null) return <p>The seller gave no price that could be paid.</p>;
  return (
    <Facts
      facts={{
        Price: story.max_amount ? (
          <>
            Up to <Usdc atomic={story.max_amount} />, by use
          </>
        ) : (
          <Usdc atomic={story.amount} />
        ),
        'You allowed': approved && <Usdc atomic={approved} />,
        Payee: story.pay_to,
        'Asked of': story.is_request ? null : story.endpoint,
        Permit: story.permit_id,
      }}
    />
  );
}

function Caps({ story, progress }: StageProps) {
  const capsOf = (limits: Limits) =>
    CAPS.map(([name, field, sign]): [string, ReactNode] => [
      name,
      limits[field] && (
        <>
          <Usdc atomic={limits[field]} />{' '}
          {progress === 'stopped' && (story.code === sign || story.reason?.includes(sign)) && (
            <Badge tone="bad">Stopped it</Badge>
          )}
        </>
      ),
    ]);
  return (
    <details open={progress === 'stopped'}>
      <summary>
        {progress === 'passed'
          ? 'It fitted all the caps, as they stood then'
          : 'The caps, as they stood then'}
      </summary>
      <WithLimits story={story}>
        {(limits) => <Facts facts={Object.fromEntries(capsOf(limits))} />}
      </WithLimits>
    </details>
  );
}

function Guards({ story, progress }: StageProps) {
  return (
    <WithLimits story={story}>
      {({ guards }) => (
        <>
          {progress === 'passed' && <p>{guards.length > 0 ? 'No guard refused it.' : 'No guard was set.'}</p>}
          {guards.map(({ name, description, agent_id }) => (
            <p key={`${agent_id} ${name}`} className="muted">
              {agent_id === null ? 'Your' : "The agent's own"} guard “{name}”: {description}
            </p>
          ))}
          <Facts facts={findingFacts(story)} />
        </>
      )}
    </WithLimits>
  );
}

function Approval({ story, progress }: StageProps) {
  const threshold = useLimits(story).data?.approval_above;
  return (
    <>
      {progress === 'passed' && <p>{story.approved ? 'You approved it.' : 'It needed none.'}</p>}
      {threshold && (
        <p className="muted">
          The policy asked for it above <Usdc atomic={threshold} />.
        </p>
      )}
    </>
  );
}

function Signature({ story: { signing, simulation, status, code, receipt }, progress }: StageProps) {
  if (!signing || progress !== 'passed') return <p>Nothing was signed.</p>;
  if (simulation) return <p>The sandbox only pretends to sign.</p>;
  // A message is stored before it is signed, so only the chain can show that it was.
  const isKnown =
    receipt !== null || (status === 'SETTLED' && code !== 'BOOKED_AS_SPENT') || code === 'PAYMENT_FAILED';
  return (
    <>
      <p>
        At <Time at={signing.at} /> the funds were held for one transaction, which the wallet{' '}
        {isKnown ? 'then signed' : 'may have signed'}.
      </p>
      <details>
        <summary>The transaction</summary>
        <Facts
          facts={{
            Wallet: signing.payer,
            Chain: signing.chain_id,
            'Good until block': signing.expiry_height?.toLocaleString(),
            'Good until': signing.valid_before && <Time at={signing.valid_before} />,
            Nonce: signing.nonce,
            'Message, base64': signing.message,
          }}
        />
      </details>
    </>
  );
}

function ChainReceipt({ story, progress }: StageProps) {
  if (progress === 'open' && story.receipt !== null)
    return (
      <p className="muted">
        <Receipt {...story} />
      </p>
    );
  if (progress !== 'passed' || story.ended_at === null) return null;
  if (story.chain && story.amount === '0') return <p>The chain shows that the seller took nothing.</p>;
  return (
    <>
      <p>
        {story.simulation
          ? 'The simulated payment settled'
          : 'Governor found that very transaction on the chain'}{' '}
        at <Time at={story.ended_at} />.
      </p>
      <p className="muted">
        <Receipt {...story} />
      </p>
      {story.refund && (
        <p>
          The seller sent <Usdc atomic={story.refund.amount} /> back at <Time at={story.refund.at} />:{' '}
          <Receipt {...story} receipt={story.refund.receipt} />
        </p>
      )}
    </>
  );
}

export const STAGE_DETAILS: Record<Stage, ComponentType<StageProps>> = {
  Request,
  Quote,
  Caps,
  Guards,
  Approval,
  Signature,
  Receipt: ChainReceipt,
  Goods: ({ story }) => story.delivered && <DeliveredGoods attempt={story} />,
};
