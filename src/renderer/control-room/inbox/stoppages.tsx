import { useQuery } from '@tanstack/react-query';
import { useState } from 'react';
import { formatUsdc } from '../../../shared/amount.ts';
import { explain } from '../../../shared/explain.ts';
import { routes } from '../../../shared/routes.ts';
import { type Input, operationQuery, type Output, useAction } from '../../client/operations.ts';
import { Button } from '../../ui/button.tsx';
import { DialogButton, OperationDialog } from '../../ui/dialog.tsx';
import { UsdcField } from '../../ui/fields.tsx';
import { Time } from '../../ui/figures.tsx';
import { Card, Facts } from '../../ui/layout.tsx';
import { NetworkName } from '../../ui/network-name.tsx';
import { ErrorNotice } from '../../ui/notice.tsx';

type Stoppage = Output<'get_attention'>['stoppages'][number];
type Operation = NonNullable<Stoppage['cure']['operation']>;

const MOST_AGENTS_NAMED = 10;
/** A deposit or the passing of time can cure a stoppage, and neither changes the ledger. */
const RECHECK_MS = 5_000;

function CureDialog({
  stoppage,
  operation,
  onClose,
}: {
  stoppage: Stoppage;
  operation: Operation;
  onClose: () => void;
}) {
  const { network, body, cure } = stoppage;
  const { label, input, raises } = cure;
  const [amount, setAmount] = useState(raises?.suggested ?? null);
  const isRaised = !raises || (amount !== null && BigInt(amount) > BigInt(raises.cap));
  const whole = { ...input, ...(raises && { [raises.field]: amount }) } as Input<Operation>;
  return (
    <OperationDialog
      title={`${label}?`}
      does={label}
      operation={operation}
      input={isRaised ? whole : null}
      onClose={onClose}
    >
      <p>
        {stoppage.title}. {explain(body).words}
      </p>
      <Facts facts={{ Network: network && <NetworkName network={network} /> }} />
      {raises && (
        <UsdcField
          required
          label={raises.field === 'budget' ? 'New budget' : 'New cap'}
          hint={
            operation === 'set_policy'
              ? `It is ${formatUsdc(raises.cap)} USDC now. It is the policy's, so it is raised for every agent on this network.`
              : `It is ${formatUsdc(raises.cap)} USDC now. What has been spent counts against the new amount.`
          }
          initial={raises.suggested}
          error={isRaised || amount === null ? null : `Give more than ${formatUsdc(raises.cap)}.`}
          onChange={setAmount}
        />
      )}
    </OperationDialog>
  );
}

function Item({ stoppage }: { stoppage: Stoppage }) {
  const { id, title, body, agents, refused_at, attempt_id, cure } = stoppage;
  const { label, operation, route } = cure;
  const dismiss = useAction('dismiss_stoppage');
  const more = agents.length - MOST_AGENTS_NAMED;
  const when = <Time at={refused_at} />;
  return (
    <li className="stack">
      <h3>{title}</h3>
      <p>{explain(body).words}</p>
      <Facts
        facts={{
          Stopped: `${agents.slice(0, MOST_AGENTS_NAMED).join(', ')}${more > 0 ? ` and ${more} more` : ''}`,
          Refused: attempt_id ? <a href={`#${routes.purchase(attempt_id)}`}>{when}</a> : when,
        }}
      />
      <div className="row">
        {operation ? (
          <DialogButton
            look="primary"
            dialog={(close) => <CureDialog stoppage={stoppage} operation={operation} onClose={close} />}
          >
            {label}
          </DialogButton>
        ) : (
          <a className="button primary" href={`#${route}`}>
            {label}
          </a>
        )}
        <Button busy={dismiss.isPending} onClick={() => dismiss.mutate({ id })}>
          Leave it stopped
        </Button>
      </div>
      <ErrorNotice error={dismiss.error} />
    </li>
  );
}

export function Stoppages({ stoppages }: { stoppages: Stoppage[] }) {
  // A locked wallet has its own notice, whether or not it has stopped an agent.
  const shown = stoppages.filter(({ code }) => code !== 'WALLET_LOCKED');
  useQuery({ ...operationQuery('get_attention', {}), refetchInterval: shown.length > 0 && RECHECK_MS });
  if (shown.length === 0) return null;
  return (
    <Card title="Stopping your agents" flush>
      <ol className="inbox divided">
        {shown.map((stoppage) => (
          <Item key={stoppage.id} stoppage={stoppage} />
        ))}
      </ol>
    </Card>
  );
}
