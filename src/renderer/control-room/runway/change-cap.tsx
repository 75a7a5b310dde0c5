import { useState } from 'react';
import { formatUsdc } from '../../../shared/amount.ts';
import { OperationDialog } from '../../ui/dialog.tsx';
import { UsdcField } from '../../ui/fields.tsx';
import { Facts } from '../../ui/layout.tsx';
import { NetworkName } from '../../ui/network.tsx';
import type { Session } from '../runs/session.ts';

interface ChangeCapProps {
  session: Session;
  suggested?: string;
}

export function ChangeCap({ session, suggested = session.budget.session_cap }: ChangeCapProps) {
  const { session_id, network, budget } = session;
  const [cap, setCap] = useState<string | null>(suggested);
  const used = formatUsdc(BigInt(budget.settled) + BigInt(budget.held));
  return (
    <OperationDialog
      title="Change this session's cap"
      does="Save cap"
      operation="set_session_cap"
      input={cap ? { session_id, session_cap: cap } : null}
    >
      <Facts facts={{ Network: <NetworkName network={network} />, 'Settled or held': `${used} USDC` }} />
      <UsdcField
        required
        label="Session cap"
        hint="The daily caps above it still apply."
        initial={suggested}
        error={cap === '0' ? 'To let it spend nothing, stop it.' : null}
        onChange={setCap}
      />
    </OperationDialog>
  );
}
