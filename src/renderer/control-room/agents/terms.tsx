import { Fragment } from 'react';
import { LIMIT_NAMES } from '../../../shared/reply.ts';
import { count } from '../../../shared/words.ts';
import { Meter, Time, Usdc } from '../../ui/figures.tsx';
import { NetworkName } from '../../ui/network.tsx';
import type { Agent } from './grant-fields.tsx';

export function Terms({ agent: { networks, services, expires_at, governance, tags } }: { agent: Agent }) {
  return (
    <div className="muted">
      {networks.map((network, index) => (
        <Fragment key={network}>
          {index > 0 && ', '}
          <NetworkName network={network} />
        </Fragment>
      ))}
      {networks.length === 0 && 'No network'}
      {services && ` · only ${count(services.length, 'service')}`}
      {governance && ' · governance tools'}
      {tags.length > 0 && ` · ${tags.join(', ')}`}
      {expires_at && (
        <>
          {' '}
          · until <Time at={expires_at} />
        </>
      )}
    </div>
  );
}

export function Caps({ agent }: { agent: Agent }) {
  const caps = Object.entries({
    budget: agent.budget,
    'a month': agent.monthly_cap,
    'a day': agent.daily_cap,
    'a session': agent.session_cap,
    // A child's is nearly always its parent's, which is shown above it.
    'a call': agent.parent === null ? agent.per_call_cap : null,
  });
  const own = caps.flatMap(([span, cap]) =>
    cap === null ? (
      []
    ) : (
      <div key={span}>
        <Usdc atomic={cap} /> {span}
      </div>
    ),
  );
  return own.length > 0 ? own : 'As in policy';
}

/** What is left on each network where it has spent, or else on the one where it will. */
export function Left({ agent, hasEnded }: { agent: Agent; hasEnded: boolean }) {
  const { spending, budget, default_network, suspended_at } = agent;
  const isStopped = hasEnded || suspended_at !== null;
  const used = spending.filter(({ settled, held }) => settled !== '0' || held !== '0');
  const likely = spending.find(({ network }) => network === default_network) ?? spending[0];
  return (used.length > 0 || !likely ? used : [likely]).map(
    ({ network, settled, held, spendable, limited_by }) => (
      <div key={network} className="agent-money">
        <Usdc atomic={isStopped ? settled : spendable} /> {isStopped ? 'spent' : 'left'}
        {spending.length > 1 && (
          <span className="muted">
            {' '}
            on <NetworkName network={network} />
          </span>
        )}
        {budget !== null && <Meter cap={budget} settled={settled} held={held} />}
        {!isStopped && limited_by !== 'budget' && (
          <div className="muted">Limited by the {LIMIT_NAMES[limited_by]}</div>
        )}
      </div>
    ),
  );
}
