import { lazy } from 'react';
import type { Network } from '../../../shared/networks.ts';
import { routes } from '../../../shared/routes.ts';
import { usePayment, type Output } from '../../client/operations.ts';
import { Button } from '../../ui/button.tsx';
import { DialogButton } from '../../ui/dialog.tsx';
import { Card } from '../../ui/layout.tsx';
import { ErrorNotice, Notice } from '../../ui/notice.tsx';
import { OutcomeNotice } from '../purchases/outcome.tsx';
import { DemoButtons } from './demos.tsx';

const BudgetFlow = lazy(async () => ({ default: (await import('../agents/budget-flow.tsx')).BudgetFlow }));
const CodingAgentFlow = lazy(async () => ({
  default: (await import('../agents/budget-flow.tsx')).CodingAgentFlow,
}));
const NewToken = lazy(async () => ({ default: (await import('../agents/new-token.tsx')).NewToken }));

const FIRST_TEXT =
  'Governor stands between agents and money. It checks each price against your caps. Then it signs, and looks for the payment on the chain. Every step is in the journal.';

type Steps = Output<'get_first_steps'>;

/** How far the user's own agent has got, and what comes next. */
function Progress({ agent, is_connected, agent_has_paid }: Steps & { agent: string }) {
  const [title, next] = agent_has_paid
    ? ['is spending within its limits', 'To pay real sellers, it needs a wallet.']
    : is_connected
      ? ['is connected', 'What it spends will appear below.']
      : ['has not called yet', 'If you lost its configuration, make a new token to see it again.'];
  return (
    <Notice
      tone={is_connected ? 'good' : 'neutral'}
      title={`${agent} ${title}`}
      action={
        agent_has_paid ? (
          <a className="button" href={`#${routes.realMoney}`}>
            Go on to real money
          </a>
        ) : (
          <DialogButton small dialog={<NewToken name={agent} />}>
            New token
          </DialogButton>
        )
      }
    >
      {next}
    </Notice>
  );
}

export function FirstSteps({ steps, onStart }: { steps: Steps; onStart: (network: Network) => void }) {
  const { has_paid, agent } = steps;
  const pay = usePayment('pay_service');
  const buy = () => {
    onStart('local');
    pay.mutate({ network: 'local', service_id: 'vendor-summary', text: FIRST_TEXT });
  };
  const bought = pay.data?.delivered && pay.data.attempt_id;
  const look = agent === null ? 'primary' : 'plain';
  return (
    <Card title="What do you want to cap?">
      {agent !== null && <Progress {...steps} agent={agent} />}
      <div className="starts">
        <div>
          <h3>A coding agent</h3>
          <p>
            Claude Code, Codex or Gemini CLI calls its model on a budget. You need an API key, and no wallet.
          </p>
          <DialogButton look={look} dialog={<CodingAgentFlow />}>
            Cap its model calls
          </DialogButton>
        </div>
        <div>
          <h3>An agent that buys APIs</h3>
          <p>
            It pays sellers from a budget, and never holds a key. It starts with play money, and needs no
            account.
          </p>
          <DialogButton look={look} dialog={<BudgetFlow isFirst network="local" />}>
            Cap its purchases
          </DialogButton>
        </div>
        <div>
          <h3>Nothing yet</h3>
          <p>
            Watch one purchase: 0.002 USDC of play money to the built-in seller, in a real signed transaction.
          </p>
          {has_paid && !pay.isPending ? (
            <a href={bought ? `#purchases/${bought}` : '#purchases?network=local'}>
              See how it was checked and paid
            </a>
          ) : (
            <Button busy={pay.isPending} onClick={buy}>
              Buy a summary
            </Button>
          )}
        </div>
      </div>
      {pay.data && !bought && <OutcomeNotice attempt={pay.data} />}
      <ErrorNotice title="Nothing was bought" error={pay.error} />
      <DemoButtons onStart={onStart} />
    </Card>
  );
}
