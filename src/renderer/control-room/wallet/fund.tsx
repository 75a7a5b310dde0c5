import { useState } from 'react';
import { chainOf, type ChainRef } from '../../../shared/networks.ts';
import { DoneDialog, OperationDialog } from '../../ui/dialog.tsx';
import { Checkbox, TextField, UsdcField } from '../../ui/fields.tsx';
import { Usdc } from '../../ui/figures.tsx';
import { Notice } from '../../ui/notice.tsx';
import { useWallet } from './balances.tsx';

const USUAL_AMOUNT = '20000000';

/** Gives play money to the local wallet, or to any other address on its chain. */
export function FundWallet({ on }: { on: ChainRef }) {
  const { title, coin } = chainOf(on);
  const wallet = useWallet(on);
  const [typed, setTyped] = useState<string>();
  const [amount, setAmount] = useState<string | null>(USUAL_AMOUNT);
  const [with_coin, setWithCoin] = useState(false);
  const address = typed ?? wallet.data?.address ?? '';
  const added = ({ balance }: { balance: string }) => (
    <DoneDialog title="Play money added">
      <Notice tone="good">
        That address now holds <Usdc atomic={balance} />.
      </Notice>
    </DoneDialog>
  );
  return (
    <OperationDialog
      title={`Add play money on ${title}`}
      does="Add it"
      operation="fund_wallet"
      input={{ chain: on.chain, address, amount: amount ?? '0', with_coin }}
      onDone={() => void wallet.refetch()}
      result={added}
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
    </OperationDialog>
  );
}
