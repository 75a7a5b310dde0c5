import { useState } from 'react';
import { formatUsdc } from '../../../shared/amount.ts';
import { explain } from '../../../shared/explain.ts';
import { type Input, type Output, useOperation } from '../../client/operations.ts';
import { DialogButton, OperationDialog } from '../../ui/dialog.tsx';
import { UsdcField } from '../../ui/fields.tsx';
import { Time } from '../../ui/figures.tsx';
import { Facts } from '../../ui/layout.tsx';
import { NetworkName } from '../../ui/network.tsx';
import { OperationButton } from '../../ui/operation-button.tsx';
import { InboxList } from './item.tsx';

type Stoppage = Output<'get_attention'>['stoppages'][number];
type Operation = NonNullable<Stoppage['cure']['operation']>;

const MOST_AGENTS_NAMED = 10;
/** A deposit or the passing of time can cure a stoppage, and neither changes the ledger. */
const RECHECK_MS = 5_000;

function CureDialog({ stoppage, operation }: { stoppage: Stoppage; operation: Operation }) {
  const { network, body, cure } = stoppage;
  const { label, input, raises } = cure;
  const [amount, setAmount] = useState(raises?.suggested ?? null);
  const isRaised = !raises || (amount !== null && BigInt(amount) > BigInt(raises.cap));
  const whole = { ...input, ...(raises && { [raises.field]: amount }) } as Input<Operation>;
  return (
    <OperationDialog title={`${label}?`} does={label} operation={operation} input={isRaised ? whole : null}>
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
  const more = agents.length - MOST_AGENTS_NAMED;
  const when = <Time at={refused_at} />;
  return (
    <li className="stack">
      <h3>{title}</h3>
      <p>{explain(body).words}</p>
      <Facts
        facts={{
          Stopped: `${agents.slice(0, MOST_AGENTS_NAMED).join(', ')}${more > 0 ? ` and ${more} more` : ''}`,
          Refused: attempt_id ? <a href={`#purchases/${attempt_id}`}>{when}</a> : when,
        }}
      />
      <div className="row">
        {operation ? (
          <DialogButton look="primary" dialog={<CureDialog stoppage={stoppage} operation={operation} />}>
            {label}
          </DialogButton>
        ) : (
          <a className="button primary" href={`#${route}`}>
            {label}
          </a>
        )}
        <OperationButton operation="dismiss_stoppage" input={{ id }}>
          Leave it stopped
        </OperationButton>
      </div>
    </li>
  );
}

export function Stoppages({ stoppages }: { stoppages: Stoppage[] }) {
  // A locked wallet has its own notice, whether or not it has stopped an agent.
  const shown = stoppages.filter(({ code }) => code !== 'WALLET_LOCKED');
  useOperation('get_attention', {}, { refetchInterval: shown.length > 0 && RECHECK_MS });
  const items = shown.map((stoppage) => <Item key={stoppage.id} stoppage={stoppage} />);
  return <InboxList title="What is stopping your agents" items={items} />;
}
