import { useState } from 'react';
import { useOperation } from '../../client/operations.ts';
import { Button } from '../../ui/button.tsx';
import { Loaded } from '../../ui/states.tsx';
import type { Attempt } from './outcome.tsx';

/** The ledger cuts a preview at this length. */
const PREVIEW_CHARACTERS = 120;

function WholeInput({ attempt_id }: Pick<Attempt, 'attempt_id'>) {
  const query = useOperation('get_purchase_input', { attempt_id });
  return <Loaded query={query}>{({ input }) => <pre className="quoted">{input}</pre>}</Loaded>;
}

export function PurchaseInput({ attempt: { attempt_id, input_preview, is_request } }: { attempt: Attempt }) {
  const [open, setOpen] = useState(false);
  if (is_request) {
    return (
      <>
        {input_preview}
        <div className="muted">
          Its query, headers and body are not stored, since they may hold the agent's keys.
        </div>
      </>
    );
  }
  return (
    <>
      {input_preview}
      {input_preview.length >= PREVIEW_CHARACTERS && '…'}{' '}
      <Button look="link" aria-expanded={open} onClick={() => setOpen(!open)}>
        {open ? 'Hide' : 'Show in full'}
      </Button>
      {open && <WholeInput attempt_id={attempt_id} />}
    </>
  );
}
