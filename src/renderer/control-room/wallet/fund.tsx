import { useState } from 'react';
import { chainOf, type ChainRef } from '../../../shared/networks.ts';
import { useAction } from '../../client/operations.ts';
import { ActionDialog, DoneDialog } from '../../ui/dialog.tsx';
import { Checkbox, TextField, UsdcField } from '../../ui/fields.tsx';
import { Usdc } from '../../ui/figures.tsx';
import { Notice } from '../../ui/notice.tsx';
import { useWallet } from './balances.tsx';

const USUAL_AMOUNT = '20000000';

/** Gives play money to the local wallet, or to any other address on its chain. */
export function FundWallet({ on, onClose }: { on: ChainRef; onClose: () => void }) {
  const { title, coin } = chainOf(on);
  const wallet = useWallet(on);
  const fund = useAction('fund_wallet', () => void wallet.refetch());
  const [typed, setTyped] = useState<string>();
  const [amount, setAmount] = useState<string | null>(USUAL_AMOUNT);
  const [with_coin, setWithCoin] = useState(false);
  const address = typed ?? wallet.data?.address ?? '';
  if (fund.data)
    return (
      <DoneDialog title="Play money added" onClose={onClose}>
        <Notice tone="good">
          That address now holds <Usdc atomic={fund.data.balance} />.
        </Notice>
      </DoneDialog>
    );
  return (
    <ActionDialog
      title={`Add play money on ${title}`}
      does="Add it"
      action={fund}
      onClose={onClose}
      onSubmit={() => fund.mutate({ chain: on.chain, address, amount: amount ?? '0', with_coin })}
    >
      <TextField
        label="Address"
        hint="Governor's own wallet, or any other."
        value={address}
        onChange={setTyped}
      />
      <UsdcField required label="Amount" initial={USUAL_AMOUNT} onChange={setAmount} />
      <Checkbox checked={with_coin} onChange={setWithCoin}>
        Also add 1 {coin.symbol}, for fees
      </Checkbox>
    </ActionDialog>
  );
}
