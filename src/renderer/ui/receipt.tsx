import { explorerUrl, type Network } from '../../shared/networks.ts';
import { CopyButton } from './copy.tsx';
import { OutsideLink } from './outside-link.tsx';

interface ReceiptProps {
  network: Network;
  chain: string | null;
  receipt: string | null;
}

/** A transaction's id, with its explorer where the network has one. */
export function Receipt({ network, chain, receipt }: ReceiptProps) {
  if (!receipt) return null;
  const url = explorerUrl(network, 'tx', receipt, chain);
  return (
    <>
      <span>{receipt}</span> <CopyButton text={receipt} what="the receipt" />{' '}
      {url && <OutsideLink url={url}>Explorer</OutsideLink>}
    </>
  );
}
