import { useState } from 'react';
import { formatSol } from '../../../shared/amount.ts';
import { type Chain, chainOn, chainsOn, isPublic } from '../../../shared/networks.ts';
import { count } from '../../../shared/words.ts';
import { Button } from '../../ui/button.tsx';
import { Copyable } from '../../ui/copy.tsx';
import { DialogButton, useDialog } from '../../ui/dialog.tsx';
import { Card } from '../../ui/layout.tsx';
import { Explained } from '../../ui/notice.tsx';
import { OutsideLink } from '../../ui/outside-link.tsx';
import {
  type ChainSetup,
  type ChainStatus,
  useShop,
  useStatus,
  type NetworkSetup,
  type Status,
} from '../shop.tsx';
import { ExportKey, OpenTokenAccount } from '../wallet/dialogs.tsx';
import { Check, type CheckProps } from './check.tsx';
import { ChooseListener, exposureOf } from './listener.tsx';
import { ChooseServers } from './servers.tsx';

/** One fee, and the most that Solana has required a wallet to be left with. */
const LAMPORTS_FOR_A_REFUND = 895_880n;

function problemIn({ problems }: Status, code: string, chain?: string) {
  const problem = problems.find((one) => one.code === code && one.chain === chain);
  return (
    problem && (
      <p>
        <Explained message={problem.message} />
      </p>
    )
  );
}

function serverChecks(status: Status, chain: Chain, stored: ChainSetup | undefined): CheckProps[] {
  const { network } = status;
  const servers = [
    ['RPC node', 'RPC_UNAVAILABLE', stored?.rpc_origin ?? 'The local chain'],
    ['Facilitator', 'FACILITATOR_UNAVAILABLE', stored?.facilitator_origin ?? 'The local facilitator'],
  ] as const;
  return servers.map(([title, code, name]) => {
    const problem = problemIn(status, code, chain.name);
    return {
      title,
      state: problem ? 'needed' : 'done',
      children: problem ?? `${name} answers.`,
      actions: isPublic(network) && (
        <DialogButton
          small
          about={`the ${title} on ${chain.title}`}
          dialog={<ChooseServers network={network} chains={[chain]} />}
        >
          Change
        </DialogButton>
      ),
    };
  });
}

function accountCheck(
  status: Status,
  { chain, balances, address }: ChainStatus,
  onOpen: () => void,
): CheckProps {
  const { network } = status;
  const title = 'USDC account';
  if (!balances.known)
    return { title, state: 'unknown', children: 'It cannot be read until the node answers.' };
  if (balances.usdc !== null) {
    const frozen = problemIn(status, 'TOKEN_ACCOUNT_FROZEN', chain);
    return { title, state: frozen ? 'needed' : 'done', children: frozen ?? 'The wallet can be paid.' };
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
      <p>
        Send this wallet any amount of USDC, which opens it. Or send 0.003 SOL and press Check again, to get a
        button that opens it.
      </p>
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

/** On the other chains, the facilitator pays for a wallet that cannot. */
function feeCheck({ network }: Status, { chain, balances, address }: ChainStatus): CheckProps[] {
  if (chainOn(network, chain).coin.asset !== 'sol' || !balances.known) return [];
  const title = 'SOL for refunds';
  const held = `The wallet holds ${formatSol(BigInt(balances.native))} SOL.`;
  if (BigInt(balances.native) >= LAMPORTS_FOR_A_REFUND) return [{ title, state: 'done', children: held }];
  const children = (
    <>
      <p>{held} Selling needs none, but refunds and withdrawals do. Send it 0.002 SOL.</p>
      <Copyable text={address} what="the address for SOL" />
      {network === 'devnet' && (
        <p>
          <OutsideLink url="https://faucet.solana.com/">Get test SOL</OutsideLink>
        </p>
      )}
    </>
  );
  return [{ title, state: 'advised', children }];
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
      <DialogButton about="the public URL" small dialog={<ChooseListener stored={stored} />}>
        Change
      </DialogButton>
    ),
  };
}

function keyCheck({ network }: NetworkSetup, { chain, key_exported }: ChainSetup): CheckProps {
  return {
    title: 'A copy of the key',
    state: key_exported ? 'done' : 'advised',
    children: key_exported
      ? 'It has been exported.'
      : 'If this disk or the passphrase is lost, so is the money in the wallet.',
    actions: (
      <DialogButton small dialog={<ExportKey network={network} chain={chain} />}>
        Back up the key
      </DialogButton>
    ),
  };
}

function moreChainsCheck({ network, chains }: NetworkSetup): CheckProps[] {
  const others = chainsOn(network).filter(({ name }) => !chains.some(({ chain }) => chain === name));
  if (others.length === 0) return [];
  const actions = (
    <DialogButton small dialog={<ChooseServers network={network} chains={others} />}>
      Add a chain
    </DialogButton>
  );
  const children = `The same URL can also take payments on ${others.map(({ title }) => title).join(', ')}.`;
  return [{ title: 'More chains', state: 'optional', children, actions }];
}

export function Readiness({ status, onlyFaults }: { status: Status; onlyFaults?: boolean }) {
  const { networkSetup: stored } = useShop();
  const { refetch } = useStatus();
  const [checking, setChecking] = useState(false);
  const [openAccount, dialog] = useDialog(<OpenTokenAccount />);
  const [faulted, setFaulted] = useState<string[]>([]);

  function chainChecks(wallet: ChainStatus): CheckProps[] {
    const chain = chainOn(status.network, wallet.chain);
    const ofChain = stored?.chains.find((one) => one.chain === wallet.chain);
    return [
      ...serverChecks(status, chain, ofChain),
      accountCheck(status, wallet, openAccount),
      ...feeCheck(status, wallet),
      ...(stored && ofChain ? [keyCheck(stored, ofChain)] : []),
    ].map((check) => ({ ...check, title: `${check.title} on ${chain.title}` }));
  }
  const checks = [
    productCheck(status),
    listenerCheck(status, stored),
    ...status.chains.flatMap(chainChecks),
    ...(stored && !onlyFaults ? moreChainsCheck(stored) : []),
  ];
  // A fault may end by itself while its dialog is being typed in, so its line stays until the page is left.
  const hasFault = status.problems.some(({ code }) => code !== 'PAUSED');
  const added = checks.filter(({ state, title }) => hasFault && state !== 'done' && !faulted.includes(title));
  if (added.length > 0) setFaulted([...faulted, ...added.map(({ title }) => title)]);
  if (onlyFaults && faulted.length === 0) return null;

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
    <Card
      title={
        !onlyFaults || !hasFault
          ? 'Readiness'
          : status.ready
            ? 'Some buyers cannot pay'
            : 'Before buyers can pay'
      }
      actions={again}
    >
      {checks
        .filter(({ title }) => !onlyFaults || faulted.includes(title))
        .map((check) => (
          <Check key={check.title} {...check} />
        ))}
      {dialog}
    </Card>
  );
}
