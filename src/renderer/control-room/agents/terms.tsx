import { Fragment } from 'react';
import { count } from '../../../shared/words.ts';
import { Time, Usdc } from '../../ui/figures.tsx';
import { NetworkName } from '../../ui/network-name.tsx';
import type { Agent } from './grant-fields.tsx';

export function Terms({ agent: { networks, services, expires_at, governance } }: { agent: Agent }) {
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
      {expires_at && (
        <>
          {' '}
          · until <Time at={expires_at} />
        </>
      )}
    </div>
  );
}

export function Caps({ agent: { daily_cap, session_cap, per_call_cap } }: { agent: Agent }) {
  const caps = Object.entries({ day: daily_cap, session: session_cap, call: per_call_cap });
  const own = caps.flatMap(([span, cap]) =>
    cap === null ? (
      []
    ) : (
      <div key={span}>
        <Usdc atomic={cap} /> a {span}
      </div>
    ),
  );
  return own.length > 0 ? own : "The policy's";
}
