import { useState } from 'react';
import { formatUsdc } from '../../../shared/amount.ts';
import { count } from '../../../shared/words.ts';
import type { Output } from '../../client/operations.ts';
import { useUnsaved } from '../../client/unsaved.ts';
import { Button } from '../../ui/button.tsx';
import { OperationDialog, useDialog } from '../../ui/dialog.tsx';
import { TextField, UsdcField } from '../../ui/fields.tsx';
import { Form } from '../../ui/form.tsx';
import { Facts } from '../../ui/layout.tsx';
import { NetworkName } from '../../ui/network.tsx';
import { Notice } from '../../ui/notice.tsx';
import { changedLimits, changeFacts, LIMIT_FIELDS, LIMITS, type Limits } from './limits.tsx';

interface EditorProps {
  policy: Output<'get_policy'>;
  onSaved: () => void;
}

function Review({ policy, draft, onSaved }: EditorProps & { draft: Limits }) {
  const { network } = policy;
  // Only what was edited is sent, so that a change made elsewhere meanwhile is kept.
  const edits = Object.fromEntries(changedLimits(policy, draft).map((name) => [name, draft[name]]));
  const neverAsks =
    draft.approval_above !== null && BigInt(draft.approval_above) >= BigInt(draft.per_call_cap);
  return (
    <OperationDialog
      title="Save these changes?"
      does="Save policy"
      operation="set_policy"
      onDone={onSaved}
      input={{ network, ...edits }}
    >
      <Facts facts={{ Network: <NetworkName network={network} />, ...changeFacts(policy, draft) }} />
      {neverAsks && (
        <Notice tone="warning" title="You will never be asked">
          A purchase above the per-call cap of {formatUsdc(draft.per_call_cap)} USDC is refused outright,
          unless its agent has a budget. Raise that cap, or ask above a lower amount.
        </Notice>
      )}
      <p className="muted">They apply at once. Open sessions keep their own cap.</p>
    </OperationDialog>
  );
}

export function PolicyEditor({ policy, onSaved }: EditorProps) {
  const [draft, setDraft] = useState<Limits>(policy);
  const [review, reviewDialog] = useDialog(<Review policy={policy} draft={draft} onSaved={onSaved} />);
  const changes = changedLimits(policy, draft).length;
  useUnsaved('The change to these caps', changes > 0);
  return (
    <Form onSubmit={() => changes > 0 && review()}>
      <div className="limits">
        {LIMIT_FIELDS.map((name) => (
          <UsdcField
            key={name}
            {...LIMITS[name]}
            required={name !== 'approval_above' && name !== 'wallet_monthly_cap'}
            initial={policy[name]}
            onChange={(atomic) => setDraft({ ...draft, [name]: atomic })}
          />
        ))}
        <TextField
          required
          label="Time zone"
          hint={`Where a month begins and ends. This computer is in ${new Intl.DateTimeFormat().resolvedOptions().timeZone}.`}
          value={draft.time_zone}
          onChange={(time_zone) => setDraft({ ...draft, time_zone })}
        />
      </div>
      <div className="row">
        <Button look={changes > 0 ? 'primary' : 'plain'} type="submit">
          Review changes
        </Button>
        <output className="muted">
          {changes === 0 ? 'No changes to save' : `${count(changes, 'change')} not saved`}
        </output>
      </div>
      {reviewDialog}
    </Form>
  );
}
