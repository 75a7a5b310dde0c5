import { useState } from 'react';
import { MAX_PAGE } from '../../../shared/fields.ts';
import { type Input, useAction, useOperation } from '../../client/operations.ts';
import { ActionDialog, useCloseDialog } from '../../ui/dialog.tsx';
import { ExpiryField } from '../../ui/expiry-field.tsx';
import { Checkbox, Checkboxes, NameField, TextField, UsdcField } from '../../ui/fields.tsx';
import { Facts } from '../../ui/layout.tsx';
import { NetworkName } from '../../ui/network.tsx';
import { Notice } from '../../ui/notice.tsx';
import { AboveCap } from './above-cap.tsx';

export type PermitInput = Input<'add_permit'>;

function nameFor(match: string): string {
  const url = URL.parse(match);
  const words = (url ? url.host + url.pathname : '').match(/[a-z0-9]+/gi) ?? [];
  return match === '*' ? 'any-seller' : words.join('-').slice(0, 64);
}

function AgentChoice({ chosen, onChange }: { chosen: string[]; onChange: (chosen: string[]) => void }) {
  const agents = useOperation('list_agents', { root: null, limit: MAX_PAGE }).data?.agents ?? [];
  const names = agents.filter(({ revoked_at, parent }) => !revoked_at && !parent).map(({ name }) => name);
  return (
    <div className="row quoted">
      <Checkboxes options={[...new Set([...names, ...chosen])]} value={chosen} onChange={onChange} />
      {chosen.length === 0 && <span className="muted">With none ticked, no agent can use it.</span>}
    </div>
  );
}

interface PermitDialogProps {
  /** What the form starts with. */
  initial: Pick<PermitInput, 'network'> & Partial<PermitInput>;
  /** It changes the permit that `initial` names. */
  isEdit?: boolean;
}

export function PermitDialog({ initial, isEdit }: PermitDialogProps) {
  const add = useAction('add_permit', useCloseDialog());
  const [terms, setTerms] = useState(initial);
  const edit = (change: Partial<PermitInput>) => setTerms({ ...terms, ...change });
  const { network, max_amount, agents } = terms;
  const match = terms.match?.trim() ?? '';
  const permit_id = terms.permit_id?.trim() ?? nameFor(match);
  const replaced = useOperation('list_permits', { network }).data?.permits.find(
    (permit) => permit.permit_id === permit_id,
  );
  const pay_to = terms.pay_to?.trim() || null;

  return (
    <ActionDialog
      title={isEdit ? `Edit the permit ${permit_id}` : 'Add a permit'}
      does={isEdit ? 'Save permit' : 'Add permit'}
      action={add}
      onSubmit={() => max_amount && add.mutate({ ...terms, permit_id, match, max_amount, pay_to })}
    >
      <TextField
        label="URLs that agents may buy"
        hint="An origin, or a URL whose path ends in *. A lone * is any public seller."
        placeholder="https://api.example.com/v1/*"
        value={terms.match ?? ''}
        error={match === '*' || URL.canParse(match) ? null : 'Start it with https://, or type * alone.'}
        onChange={(typed) => edit({ match: typed })}
      />
      <div className="fields">
        <UsdcField
          required
          label="Price ceiling"
          hint="A higher price is refused."
          initial={initial.max_amount}
          error={max_amount === '0' ? 'Type an amount above zero.' : null}
          onChange={(atomic) => edit({ max_amount: atomic ?? undefined })}
        />
        <UsdcField
          label="Daily cap"
          hint="In any 24 hours. Empty for none."
          initial={initial.daily_cap}
          onChange={(daily_cap) => edit({ daily_cap })}
        />
        <NameField
          hint="Purchases are recorded under it."
          readOnly={isEdit}
          value={terms.permit_id ?? permit_id}
          onChange={(typed) => edit({ permit_id: typed })}
        />
      </div>
      <TextField
        label="Payee"
        hint="The only address that may be paid. Leave it empty for whichever the seller names."
        value={terms.pay_to ?? ''}
        onChange={(typed) => edit({ pay_to: typed })}
      />
      <ExpiryField initial={initial.expires_at} onChange={(expires_at) => edit({ expires_at })} />
      <Checkbox checked={Boolean(agents)} onChange={(isLimited) => edit({ agents: isLimited ? [] : null })}>
        Only for some agents, and their sub-agents
      </Checkbox>
      {agents && <AgentChoice chosen={agents} onChange={(chosen) => edit({ agents: chosen })} />}
      <Facts facts={{ Network: <NetworkName network={network} /> }} />
      {match === '*' && (
        <Notice tone="warning" title="Agents can then send anything to any public site">
          Caps bound what they spend, but not what they disclose.
        </Notice>
      )}
      {replaced && !isEdit && !add.isPending && (
        <Notice tone="warning" title={`This replaces ${permit_id}`}>
          That permit now covers {replaced.match}.
        </Notice>
      )}
      {max_amount && <AboveCap network={network} price={max_amount} refused="Purchases at that price" />}
    </ActionDialog>
  );
}
