import { useMutation } from '@tanstack/react-query';
import { smallest } from '../../../shared/amount.ts';
import type { Network } from '../../../shared/networks.ts';
import { call, dataOf } from '../../client/operations.ts';
import { Button } from '../../ui/button.tsx';
import { ErrorNotice } from '../../ui/notice.tsx';

const DEMOS = [
  {
    scenario: 'vendor-demo',
    network: 'local',
    button: 'Watch real signed payments',
    does: 'An agent buys from the vendor on the local chain, until its cap refuses it.',
  },
  {
    scenario: 'demo',
    network: 'sandbox',
    button: 'See bad sellers refused',
    does: 'An agent meets sellers that overcharge, change their price and go silent.',
  },
  {
    scenario: 'runway-demo',
    network: 'sandbox',
    button: 'See the money run short',
    does: 'Ten tasks, and money for five. Runway warns, and the agent changes course.',
  },
] as const;

/** This pays for five summaries. Without its own cap, a demo under a raised policy would show no refusal. */
const SESSION_CAP = 10_000n;

async function runDemo({ scenario, network }: Pick<(typeof DEMOS)[number], 'scenario' | 'network'>) {
  const policy = dataOf(await call('get_policy', { network }));
  const limits = { session_cap: String(smallest(BigInt(policy.session_cap), SESSION_CAP)) };
  return dataOf(await call('run_demo', { scenario, limits }));
}

const openSession = ({ session_id }: { session_id: string }) =>
  window.location.assign(`#sessions/${session_id}`);

interface DemoButtonsProps {
  onStart: (network: Network) => void;
  /** Gives each button a description beneath it. */
  explained?: boolean;
}

export function DemoButtons({ onStart, explained }: DemoButtonsProps) {
  const run = useMutation({ mutationFn: runDemo });
  return (
    <>
      <div className={explained ? 'demos' : 'row more-demos'}>
        {!explained && <span className="muted">Or a demo:</span>}
        {DEMOS.map(({ scenario, network, button, does }) => (
          <div key={scenario}>
            <Button
              small={!explained}
              title={does}
              busy={run.isPending && run.variables.scenario === scenario}
              onClick={() => {
                onStart(network);
                run.mutate(
                  { scenario, network },
                  { onSuccess: scenario === 'runway-demo' ? openSession : undefined },
                );
              }}
            >
              {button}
            </Button>
            {explained && <p>{does}</p>}
          </div>
        ))}
      </div>
      <ErrorNotice title="The demo did not finish" error={run.error} />
    </>
  );
}
