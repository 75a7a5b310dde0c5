import { useState } from 'react';
import { count } from '../../../shared/words.ts';
import { Button } from '../../ui/button.tsx';
import { Copyable } from '../../ui/copy.tsx';
import { DialogButton } from '../../ui/dialog.tsx';
import { Card } from '../../ui/layout.tsx';
import { OutsideLink } from '../../ui/outside-link.tsx';
import { useShop, useStatus, type NetworkSetup, type Status } from '../shop.tsx';
import { ExportKey, OpenTokenAccount } from '../wallet/dialogs.tsx';
import { Check, type CheckProps } from './check.tsx';
import { ChooseListener, exposureOf } from './listener.tsx';
import { ChooseServers } from './servers.tsx';

const problemIn = ({ problems }: Status, code: string) => problems.find((one) => one.code === code)?.message;

function serverChecks(status: Status, stored: NetworkSetup | undefined): CheckProps[] {
  const servers = [
    ['RPC node', 'RPC_UNAVAILABLE', stored?.rpc_origin ?? 'The local chain'],
    ['Facilitator', 'FACILITATOR_UNAVAILABLE', stored?.facilitator_origin ?? 'The local facilitator'],
  ] as const;
  return servers.map(([title, code, name]) => ({
    title,
    state: problemIn(status, code) ? 'needed' : 'done',
    children: problemIn(status, code) ?? `${name} answers.`,
    actions: stored && (
      <DialogButton small dialog={(close) => <ChooseServers network={stored.network} onClose={close} />}>
        Change<span className="visually-hidden"> the {title}</span>
      </DialogButton>
    ),
  }));
}

function accountCheck(status: Status, onOpen: () => void): CheckProps {
  const { balances, network, address } = status;
  const title = 'USDC account';
  if (!balances.known)
    return { title, state: 'unknown', children: 'It cannot be read until the node answers.' };
  if (balances.usdc !== null) {
    const frozen = problemIn(status, 'TOKEN_ACCOUNT_FROZEN');
    return {
      title,
      state: frozen ? 'needed' : 'done',
      children: frozen ?? 'It is open, so the wallet can be paid.',
    };
  }
  if (balances.native !== '0') {
    const actions = (
      <Button small look="primary" aria-haspopup="dialog" onClick={onOpen}>
        Open the account
      </Button>
    );
    return {
      title,
      state: 'needed',
      actions,
      children: "A buyer's payment cannot open it. You can, for about 0.002 SOL.",
    };
  }
  const children = (
    <>
      <p>Send this wallet any amount of USDC, which opens it. Or send 0.003 SOL, and open it here.</p>
      <Copyable text={address} what="the vendor's address" />
      {network === 'devnet' && (
        <div className="row">
          <OutsideLink url="https://faucet.circle.com/">Test USDC</OutsideLink>
          <OutsideLink url="https://faucet.solana.com/">Test SOL</OutsideLink>
        </div>
      )}
    </>
  );
  return { title, state: 'needed', children };
}

function productCheck({ products }: Status): CheckProps {
  return {
    title: 'Products',
    state: products.length === 0 ? 'needed' : 'done',
    children:
      products.length === 0
        ? 'None is sold on this network yet.'
        : `${count(products.length, 'product')} on sale.`,
    actions: <a href="#products">Go to Products</a>,
  };
}

function listenerCheck(status: Status, stored: NetworkSetup | undefined): CheckProps {
  const problem = problemIn(status, 'NOT_LISTENING');
  const isHidden = stored !== undefined && exposureOf(stored) === 'loopback';
  return {
    title: 'Public URL',
    state: problem ? 'needed' : isHidden ? 'advised' : 'done',
    children:
      problem ??
      (isHidden || !stored
        ? `Only this machine can reach ${status.url}.`
        : `Buyers use ${status.url}. Try it from another machine.`),
    actions: stored && (
      <DialogButton small dialog={(close) => <ChooseListener stored={stored} onClose={close} />}>
        Change<span className="visually-hidden"> the public URL</span>
      </DialogButton>
    ),
  };
}

function keyCheck({ network, key_exported }: NetworkSetup): CheckProps {
  return {
    title: 'A copy of the key',
    state: key_exported ? 'done' : 'advised',
    children: key_exported
      ? 'It has been exported.'
      : 'If this disk or the passphrase is lost, so is the money in the wallet.',
    actions: (
      <DialogButton small dialog={(close) => <ExportKey network={network} onClose={close} />}>
        Back up the key
      </DialogButton>
    ),
  };
}

export function Readiness({ status, onlyFaults }: { status: Status; onlyFaults?: boolean }) {
  const { networkSetup: stored } = useShop();
  const { refetch } = useStatus();
  const [checking, setChecking] = useState(false);
  const [opening, setOpening] = useState(false);
  const checks = [
    ...serverChecks(status, stored),
    accountCheck(status, () => setOpening(true)),
    productCheck(status),
    listenerCheck(status, stored),
    ...(stored ? [keyCheck(stored)] : []),
  ];
  function checkAgain() {
    setChecking(true);
    void refetch().finally(() => setChecking(false));
  }
  const again = (
    <Button small busy={checking} onClick={checkAgain}>
      Check again
    </Button>
  );
  return (
    <Card title={onlyFaults ? 'Before buyers can pay' : 'Readiness'} actions={again}>
      {checks
        .filter(({ state }) => !onlyFaults || state !== 'done')
        .map((check) => (
          <Check key={check.title} {...check} />
        ))}
      {opening && <OpenTokenAccount onClose={() => setOpening(false)} />}
    </Card>
  );
}
