// The two steps of a withdrawal, for the buyer's wallets and the vendor's.
import { useMutation } from '@tanstack/react-query';
import { useState, type ComponentProps, type ReactNode } from 'react';
import { parseCoin, parseUsdc } from '../../shared/amount.ts';
import { type Asset, type Chain, chainOf, type ChainRef } from '../../shared/networks.ts';
import { isRecent, isSamePurpose } from '../../shared/withdrawal.ts';
import { Choice } from './choice.tsx';
import { ActionDialog } from './dialog.tsx';
import { readAmount, TextField, useTexts } from './fields.tsx';
import { Time } from './figures.tsx';
import { Facts } from './layout.tsx';
import { ChainName } from './network.tsx';
import { Notice } from './notice.tsx';
import { amountOf } from './transfer.tsx';

const isEvm = ({ family }: Chain) => family === 'evm';

const isAddressOn = (chain: Chain, text: string) =>
  (isEvm(chain) ? /^0x[0-9a-fA-F]{40}$/ : /^[1-9A-HJ-NP-Za-km-z]{32,44}$/).test(text);

function feeOf(chain: Chain, asset: Asset): string {
  const { symbol } = chain.coin;
  if (isEvm(chain))
    return asset === 'usdc'
      ? `A little ${symbol}. If the wallet has none, its facilitator pays`
      : `A little ${symbol}, on top of the amount`;
  return asset === 'usdc'
    ? '0.000005 SOL, and about 0.002 more if the recipient has no USDC account'
    : '0.000005 SOL';
}

interface Withdrawal {
  asset: Asset;
  to: string;
  amount: string;
}

interface Sent {
  kind: string;
  destination: string;
  amount: string;
  status: string;
  created_at: string;
}

/** A withdrawal as it goes to review. Its key lets Send be pressed again after an answer that never came. */
interface Reviewed extends Withdrawal {
  idempotency_key: string;
}

export interface ReviewStep {
  withdrawal: Reviewed;
  /** The same withdrawal, if it was sent within the hour. */
  earlier: Sent | undefined;
  onBack: () => void;
}

type ReviewProps = Omit<ComponentProps<typeof ActionDialog>, 'title' | 'does'> & ReviewStep & ChainRef;

export function WithdrawalReview({ network, chain, withdrawal, earlier, children, ...dialog }: ReviewProps) {
  const amount = amountOf(withdrawal.asset, withdrawal.amount);
  const row = chainOf({ network, chain });
  const again = earlier ? ' again' : '';
  return (
    <ActionDialog danger title={`Send this${again}?`} does={`Send ${amount}${again}`} {...dialog}>
      {earlier && (
        <Notice tone="bad" title="You have already sent this">
          The same amount was sent to this address at <Time at={earlier.created_at} />. Going on sends it a
          second time.
        </Notice>
      )}
      <Facts
        facts={{
          Amount: <strong>{amount}</strong>,
          To: <strong>{withdrawal.to}</strong>,
          Network: <ChainName network={network} chain={chain} />,
          Fee: feeOf(row, withdrawal.asset),
        }}
      />
      <Notice tone="warning">
        Check the whole address, and that its owner takes {withdrawal.asset.toUpperCase()} on {row.title}. A
        transfer cannot be undone.
      </Notice>
      {children}
    </ActionDialog>
  );
}

interface FormProps extends ChainRef {
  balances: { usdc: string; native: string } | null | undefined;
  /** The wallet's latest transfers, newest first. */
  readTransfers: () => Promise<{ transfers: Sent[] }>;
  /** The second step. */
  review: (step: ReviewStep) => ReactNode;
}

export function WithdrawalForm({ network, chain, balances, readTransfers, review }: FormProps) {
  const row = chainOf({ network, chain });
  const comparable = (address: string) => (isEvm(row) ? address.toLowerCase() : address);
  const [asset, setAsset] = useState<Asset>('usdc');
  const [typed, bind] = useTexts({ to: '', amount: '' });
  const start = useMutation({
    async mutationFn(withdrawal: Withdrawal) {
      const purpose = {
        kind: withdrawal.asset,
        destination: comparable(withdrawal.to),
        amount: withdrawal.amount,
      };
      const earlier = (await readTransfers()).transfers.find(
        ({ kind, destination, amount, status, created_at }) =>
          status !== 'RELEASED' &&
          isSamePurpose({ kind, destination: comparable(destination), amount }, purpose) &&
          isRecent(Date.parse(created_at), Date.now()),
      );
      return { withdrawal: { ...withdrawal, idempotency_key: crypto.randomUUID() }, earlier };
    },
  });

  const to = typed.to.trim();
  const { atomic, error } = readAmount(typed.amount, (text) =>
    asset === 'usdc' ? parseUsdc(text) : parseCoin(text, row.coin),
  );
  if (start.data) return review({ ...start.data, onBack: start.reset });

  const held = asset === 'usdc' ? balances?.usdc : balances?.native;
  const holding = held && `The wallet holds ${amountOf(asset, held)}.`;
  const sizeFault =
    !atomic || atomic === '0'
      ? 'Type an amount above zero.'
      : held && BigInt(atomic) > BigInt(held)
        ? `That is too much. ${holding}`
        : null;
  return (
    <ActionDialog
      title="Withdraw"
      does="Review"
      action={start}
      onSubmit={() => start.mutate({ asset, to, amount: atomic ?? '0' })}
    >
      <Facts
        facts={{
          Network: <ChainName network={network} chain={chain} />,
          Asset: (
            <Choice
              label="Asset"
              options={['usdc', row.coin.asset]}
              nameOf={(name) => name.toUpperCase()}
              value={asset}
              onChange={setAsset}
            />
          ),
        }}
      />
      <TextField
        label="To"
        hint={`The recipient's wallet address on ${row.title}.`}
        error={isAddressOn(row, to) ? null : `That is not an address on ${row.title}.`}
        {...bind('to')}
      />
      <TextField
        label="Amount"
        inputMode="decimal"
        unit={asset.toUpperCase()}
        hint={holding}
        error={error ?? sizeFault}
        {...bind('amount')}
      />
    </ActionDialog>
  );
}
