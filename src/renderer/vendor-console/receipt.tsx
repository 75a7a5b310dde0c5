import { type ChainRef, explorerUrl } from '../../shared/networks.ts';
import { Copyable } from '../ui/copy.tsx';
import { OutsideLink } from '../ui/outside-link.tsx';

/** A transaction's id, with its explorer where the network has one. */
export function Receipt({ on, id }: { on: ChainRef; id: string }) {
  const url = explorerUrl(on.network, 'tx', id, on.chain);
  return (
    <>
      <Copyable text={id} what="the transaction's id" />
      {url && <OutsideLink url={url}>See it in the explorer</OutsideLink>}
    </>
  );
}
