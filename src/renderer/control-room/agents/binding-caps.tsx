import { formatUsdc } from '../../../shared/amount.ts';
import { type Output, useAction } from '../../client/operations.ts';
import { Button } from '../../ui/button.tsx';
import { ErrorNotice, Notice } from '../../ui/notice.tsx';
import { NETWORK_NAMES } from '../../ui/words.ts';
import { LIMITS } from '../policy/limits.tsx';

type Terms = Pick<Output<'set_agent'>, 'name' | 'binding_caps' | 'raised_caps'>;

const list = new Intl.ListFormat('en');

/** Names the policy's caps that would stop an agent short of what it was given, and offers to raise them. */
export function BindingCaps({ agent }: { agent: Terms }) {
  const raise = useAction('set_agent');
  const { name, binding_caps, raised_caps } = raise.data ?? agent;
  const isRaised = raised_caps.length > 0;
  const caps = isRaised ? raised_caps : binding_caps;
  if (caps.length === 0) return null;
  const alike = Map.groupBy(caps, ({ cap, amount, needed }) =>
    isRaised
      ? `${LIMITS[cap].label}: from ${formatUsdc(amount)} to ${formatUsdc(needed)} USDC`
      : `${LIMITS[cap].label}: ${formatUsdc(amount)} USDC, but it needs ${formatUsdc(needed)}`,
  );
  const lines = (
    <ul>
      {[...alike].map(([words, ones]) => (
        <li key={words}>
          {words}{' '}
          <span className="muted">on {list.format(ones.map(({ network }) => NETWORK_NAMES[network]))}</span>
        </li>
      ))}
    </ul>
  );
  if (isRaised) {
    return (
      <Notice tone="good" title="The policy was raised">
        {lines}
      </Notice>
    );
  }
  return (
    <>
      <Notice tone="warning" title={`The policy would stop ${name} first`}>
        {lines}
        <p>These caps bind every agent, so raising them gives the others more room too.</p>
        <div className="row controls">
          <Button small busy={raise.isPending} onClick={() => raise.mutate({ name, raise_policy: true })}>
            Raise these caps
          </Button>
        </div>
      </Notice>
      <ErrorNotice error={raise.error} />
    </>
  );
}
