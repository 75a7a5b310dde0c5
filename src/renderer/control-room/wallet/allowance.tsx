import { useState } from 'react';
import { chainOf, type ChainRef, isPublic } from '../../../shared/networks.ts';
import { usePayment } from '../../client/operations.ts';
import { Button } from '../../ui/button.tsx';
import { ActionDialog } from '../../ui/dialog.tsx';
import { Stat, Usdc } from '../../ui/figures.tsx';
import { Facts } from '../../ui/layout.tsx';
import { ChainName } from '../../ui/network-name.tsx';
import { usePassphrase } from '../../ui/passphrase-fields.tsx';
import type { ChainDialogProps } from './network-dialogs.tsx';
import { TransferOutcome } from './transfers.tsx';

function Revoke({ on, onClose }: ChainDialogProps) {
  const revoke = usePayment('revoke_allowance');
  const [passphrase, field] = usePassphrase();
  if (revoke.data) return <TransferOutcome transfer={revoke.data} onClose={onClose} />;
  return (
    <ActionDialog
      title="Revoke the allowance"
      does="Revoke"
      action={revoke}
      onClose={onClose}
      onSubmit={() => revoke.mutate({ ...on, passphrase })}
    >
      <Facts
        facts={{
          Network: <ChainName {...on} />,
          Cost: `A small fee in ${chainOf(on).coin.symbol}, from this wallet`,
        }}
      />
      <p>
        Sellers that charge by use need it to collect. The next such purchase grants a new one, so freeze
        spending first if you want no more.
      </p>
      {field}
    </ActionDialog>
  );
}

/** Shown only while there is one. */
export function Allowance({ on: { network, chain }, amount }: { on: ChainRef; amount: string }) {
  const [isRevoking, setRevoking] = useState(false);
  const note = (
    <>
      For sellers that charge by use. Each also needs a signed payment.{' '}
      {isPublic(network) && (
        <Button look="link" onClick={() => setRevoking(true)}>
          Revoke it
        </Button>
      )}
    </>
  );
  return (
    <>
      {isRevoking && isPublic(network) && (
        <Revoke on={{ network, chain }} onClose={() => setRevoking(false)} />
      )}
      {amount !== '0' && (
        <Stat label="Allowance" note={note}>
          <Usdc atomic={amount} />
        </Stat>
      )}
    </>
  );
}
