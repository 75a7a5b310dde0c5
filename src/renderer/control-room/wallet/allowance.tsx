import { chainOf, type ChainRef, isPublic, type PublicChainRef } from '../../../shared/networks.ts';
import { usePayment } from '../../client/operations.ts';
import { Button } from '../../ui/button.tsx';
import { ActionDialog, useDialog } from '../../ui/dialog.tsx';
import { Stat, Usdc } from '../../ui/figures.tsx';
import { Facts } from '../../ui/layout.tsx';
import { ChainName } from '../../ui/network.tsx';
import { usePassphrase } from '../../ui/passphrase-fields.tsx';
import { TransferOutcome } from '../../ui/transfer.tsx';

function Revoke({ on }: { on: PublicChainRef }) {
  const revoke = usePayment('revoke_allowance');
  const [passphrase, field] = usePassphrase();
  if (revoke.data) return <TransferOutcome transfer={revoke.data} />;
  return (
    <ActionDialog
      title="Revoke the allowance"
      does="Revoke"
      action={revoke}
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
  const [revoke, dialog] = useDialog(isPublic(network) && <Revoke on={{ network, chain }} />);
  const note = (
    <>
      For sellers that charge by use. Each also needs a signed payment.{' '}
      {isPublic(network) && (
        <Button look="link" onClick={revoke}>
          Revoke it
        </Button>
      )}
    </>
  );
  return (
    <>
      {dialog}
      {amount !== '0' && (
        <Stat label="Allowance" note={note}>
          <Usdc atomic={amount} />
        </Stat>
      )}
    </>
  );
}
