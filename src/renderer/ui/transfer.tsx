// A transfer out of a wallet, as both windows name it.
import type { ReactNode } from 'react';
import { formatCoin, formatUsdc } from '../../shared/amount.ts';
import { type Asset, COINS } from '../../shared/networks.ts';
import { Badge } from './badge.tsx';
import { DoneDialog } from './dialog.tsx';
import { Notice } from './notice.tsx';

const TRANSFER_STATES = {
  SETTLED: { tone: 'good', name: 'Sent' },
  AUTHORIZING: { tone: 'warning', name: 'Under way' },
  RELEASED: { tone: 'bad', name: 'Not sent' },
} as const;

export function amountOf(asset: Asset, amount: string): string {
  if (asset === 'usdc') return `${formatUsdc(amount)} USDC`;
  return `${formatCoin(amount, COINS[asset])} ${COINS[asset].symbol}`;
}

export function TransferBadge({ status }: { status: keyof typeof TRANSFER_STATES }) {
  const { tone, name } = TRANSFER_STATES[status];
  return <Badge tone={tone}>{name}</Badge>;
}

interface TransferDialogProps {
  status: keyof typeof TRANSFER_STATES;
  title: string;
  /** What to expect, shown only while it is under way. */
  advice: string;
  onClose: () => void;
  children: ReactNode;
}

export function TransferDialog({ status, title, advice, onClose, children }: TransferDialogProps) {
  const { tone, name } = TRANSFER_STATES[status];
  return (
    <DoneDialog title={name} onClose={onClose}>
      <Notice tone={tone} title={title}>
        {status === 'AUTHORIZING' && advice}
      </Notice>
      {children}
    </DoneDialog>
  );
}
