import { useMutation } from '@tanstack/react-query';
import { useState } from 'react';
import { formatUsdc } from '../../../shared/amount.ts';
import { hasCode } from '../../../shared/errors.ts';
import { DEFAULT_CHAIN, type PublicChainRef } from '../../../shared/networks.ts';
import { call, dataOf, usePayment, saveAs } from '../../client/operations.ts';
import { ActionDialog, DoneDialog } from '../../ui/dialog.tsx';
import { Checkbox } from '../../ui/fields.tsx';
import { Notice } from '../../ui/notice.tsx';
import { TransferOutcome } from '../../ui/transfer.tsx';
import { WithdrawalForm, WithdrawalReview, type ReviewStep } from '../../ui/withdrawal.tsx';
import { usePassphraseIfSet, useShop, type ChainStatus } from '../shop.tsx';

function Review({ wallet, ...step }: ReviewStep & { wallet: ChainStatus }) {
  const { network } = useShop();
  const { chain, balances, refunds_due } = wallet;
  const { withdrawal } = step;
  const send = usePayment('vendor_withdraw');
  const [passphrase, field] = usePassphraseIfSet();
  const [include_owed, setIncludeOwed] = useState(false);
  const wasRefused = hasCode(send.error, 'REFUNDS_OWED');
  if (send.data) return <TransferOutcome transfer={send.data} />;
  const takesOwed =
    withdrawal.asset === 'usdc' &&
    balances.known &&
    refunds_due !== '0' &&
    BigInt(balances.usdc ?? 0) - BigInt(withdrawal.amount) < BigInt(refunds_due);
  return (
    <WithdrawalReview
      {...step}
      network={network}
      chain={chain}
      action={send}
      onSubmit={() => send.mutate({ ...withdrawal, network, chain, include_owed, passphrase })}
    >
      {takesOwed && (
        <Notice tone="warning">
          This leaves too little for the {formatUsdc(refunds_due)} USDC that you owe in refunds.
        </Notice>
      )}
      {(takesOwed || wasRefused || include_owed) && (
        <Checkbox checked={include_owed} onChange={setIncludeOwed}>
          Include what is owed to buyers
        </Checkbox>
      )}
      {field}
    </WithdrawalReview>
  );
}

export function Withdraw({ wallet }: { wallet: ChainStatus }) {
  const { network } = useShop();
  const { chain, balances } = wallet;
  async function readTransfers() {
    const { transfers } = dataOf(await call('vendor_transfers', { network }));
    return { transfers: transfers.filter((transfer) => transfer.chain === chain) };
  }
  return (
    <WithdrawalForm
      network={network}
      chain={chain}
      balances={balances.known ? { usdc: balances.usdc ?? '0', native: balances.native } : null}
      readTransfers={readTransfers}
      review={(step) => <Review {...step} wallet={wallet} />}
    />
  );
}

export function OpenTokenAccount() {
  const { network } = useShop();
  const open = usePayment('vendor_open_token_account');
  const [passphrase, field] = usePassphraseIfSet();
  if (open.data) return <TransferOutcome transfer={open.data} />;
  return (
    <ActionDialog
      title="Open the USDC account"
      does="Open it"
      action={open}
      onSubmit={() => open.mutate({ network, passphrase })}
    >
      <p>Buyers pay into this account. Opening it takes about 0.002 SOL from the wallet, once.</p>
      {field}
    </ActionDialog>
  );
}

export function ExportKey({ network, chain }: PublicChainRef) {
  const isSolana = chain === DEFAULT_CHAIN;
  const fileName = isSolana ? `vendor-${network}.json` : `vendor-${network}-${chain}.txt`;
  const [passphrase, field] = usePassphraseIfSet();
  const save = useMutation({
    mutationFn: () => saveAs('vendor_export_key', { network, chain, passphrase }, fileName),
  });
  if (save.data)
    return (
      <DoneDialog title="The key is saved">
        <Notice tone="good">It is in {save.data.path}. Move it somewhere safe, off this machine.</Notice>
      </DoneDialog>
    );
  return (
    <ActionDialog title="Back up the key" does="Choose a file" action={save} onSubmit={() => save.mutate()}>
      <Notice tone="warning">
        The file is {isSolana ? 'a Solana CLI keypair' : 'a key as MetaMask imports it'}, and is not
        encrypted. Whoever reads it has the wallet.
      </Notice>
      {field}
    </ActionDialog>
  );
}
