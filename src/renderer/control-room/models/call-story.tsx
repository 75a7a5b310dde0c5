import type { Output } from '../../client/operations.ts';
import { Time, Usdc } from '../../ui/figures.tsx';
import { Card, Facts } from '../../ui/layout.tsx';
import { NetworkName } from '../../ui/network.tsx';

interface CallStoryProps {
  story: Output<'get_purchase_story'>;
  provider_id: string;
  model: string;
}

/** A model call has no quote, signature or goods, so it has none of a purchase's stages. */
export function CallStory({ story, provider_id, model }: CallStoryProps) {
  const { agent_id, session_id, network, created_at, status, amount, max_amount, was_held, approved } = story;
  return (
    <Card title="A model call">
      <Facts
        facts={{
          Model: `${model}, at ${provider_id}`,
          'Asked by': (
            <>
              {agent_id}, in <a href={`#sessions/${session_id}`}>{session_id}</a>, at <Time at={created_at} />
            </>
          ),
          'Counts as': <NetworkName network={network} />,
          'Its hold': was_held ? <Usdc atomic={max_amount ?? amount} /> : null,
          'Its cost': status === 'SETTLED' ? <Usdc atomic={amount} /> : null,
          Approval: approved ? 'You approved it' : null,
        }}
      />
      <p className="muted">
        The provider bills it, and the wallet pays nothing. Prompts and replies are not stored.
      </p>
    </Card>
  );
}
