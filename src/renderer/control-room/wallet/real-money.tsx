// Each step is read from the ledger and the chain, so the guide goes on where it was left, even after a restart.
import { type ReactNode, useState } from 'react';
import { MAX_PAGE } from '../../../shared/fields.ts';
import { chainOf, isRealMoney, PUBLIC_NETWORKS, type PublicNetwork } from '../../../shared/networks.ts';
import { askPassphrase } from '../../client/authority.ts';
import { useOperation } from '../../client/operations.ts';
import { Badge } from '../../ui/badge.tsx';
import { Button } from '../../ui/button.tsx';
import { Choice } from '../../ui/choice.tsx';
import { DialogButton } from '../../ui/dialog.tsx';
import { Page, Setting } from '../../ui/layout.tsx';
import { IsolationOffer } from '../settings/isolation.tsx';
import { NetworkChoice, NetworkNote } from '../../ui/network.tsx';
import { Notice } from '../../ui/notice.tsx';
import { Loaded } from '../../ui/states.tsx';
import { BudgetFlow } from '../agents/budget-flow.tsx';
import { hasEnded } from '../agents/tree.ts';
import { UnlockButton } from '../authority/status-bar.tsx';
import { rememberNetwork, type Setup, setupsIn } from '../networks.tsx';
import { PermitDialog } from '../sellers/permit-dialog.tsx';
import { Balances } from './balances.tsx';
import { BackUpPrompt } from './keys.tsx';
import { NewWalletButtons } from './network-card.tsx';
import { EnableNetwork } from './network-dialogs.tsx';

/** Nothing announces a deposit. */
const DEPOSIT_CHECK_MS = 10_000;

interface Step {
  title: string;
  isDone: boolean;
  /** Later steps can be taken while this one is not done. */
  canWait?: boolean;
  /** Its body has something to say once it is done. */
  staysOpen?: boolean;
  body: ReactNode;
}

function StepList({ steps }: { steps: Step[] }) {
  const current = steps.findIndex(({ isDone }) => !isDone);
  const blocker = steps.findIndex(({ isDone, canWait }) => !isDone && !canWait);
  return (
    <ol className="card guide divided" aria-label="Steps">
      {steps.map(({ title, isDone, staysOpen, body }, index) => {
        const isReached = blocker === -1 || index <= blocker;
        return (
          <li key={title} className="stack" aria-current={index === current ? 'step' : undefined}>
            <div className="row">
              <h2 className={isReached ? undefined : 'muted'}>
                {index + 1}. {title}
              </h2>
              {isDone && <Badge tone="good">Done</Badge>}
            </div>
            {/* It stays mounted, because a dialog of its own may still have a token to show. */}
            {isReached && (
              <div className="stack" hidden={isDone && !staysOpen}>
                {body}
              </div>
            )}
          </li>
        );
      })}
    </ol>
  );
}

/** A button, with the sentences that say what it is for. */
function dialogStep(label: string, dialog: ReactNode, about: ReactNode) {
  return (
    <Setting
      actions={
        <DialogButton look="primary" dialog={dialog}>
          {label}
        </DialogButton>
      }
    >
      {about}
    </Setting>
  );
}

function ChainSteps({ setup }: { setup: Setup }) {
  const { network, chain, enabled, wallet, backed_up } = setup;
  const on = { network, chain };
  const { title } = chainOf(on);
  const custody = useOperation('get_custody', {}).data;
  const { data: funds } = useOperation('get_wallet', on, {
    enabled: enabled && Boolean(wallet),
    refetchInterval: ({ state }) => Number(state.data?.balances?.usdc ?? 0) === 0 && DEPOSIT_CHECK_MS,
    throttleMs: DEPOSIT_CHECK_MS,
  });
  const permits = useOperation('list_permits', { network }).data?.permits ?? [];
  const services = useOperation('list_catalogue', { network }).data?.services ?? [];
  const { data: listed, dataUpdatedAt } = useOperation('list_agents', {
    kind: 'external',
    root: null,
    limit: MAX_PAGE,
  });
  // One that was added for its model calls has the network too, and was not meant to buy.
  const buyer = listed?.agents.find(
    (agent) =>
      agent.networks.includes(network) && agent.providers.length === 0 && !hasEnded(agent, dataUpdatedAt),
  );
  const steps: Step[] = [
    {
      title: 'Set a passphrase',
      isDone: custody?.passphrase_set === true,
      body: (
        <Setting
          actions={
            <Button look="primary" onClick={() => void askPassphrase('PASSPHRASE_NOT_SET')}>
              Set a passphrase
            </Button>
          }
        >
          It encrypts your keys, and from then on nobody can loosen a limit without it.
        </Setting>
      ),
    },
    {
      title: `Turn ${title} on`,
      isDone: enabled,
      body: dialogStep(
        `Turn ${title} on`,
        <EnableNetwork setup={setup} />,
        'Governor asks a node of this chain what was paid, so choose one that you trust.',
      ),
    },
    {
      title: 'Make a wallet',
      isDone: Boolean(wallet),
      body: (
        <Setting actions={<NewWalletButtons on={on} />}>A new one, used for nothing else, is safest.</Setting>
      ),
    },
    { title: 'Back it up', isDone: backed_up, staysOpen: true, body: <BackUpPrompt backedUp={backed_up} /> },
    {
      title: 'Put USDC in it',
      isDone: Number(funds?.balances?.usdc ?? 0) > 0,
      canWait: true,
      body: <Balances on={on} />,
    },
    {
      title: 'Permit a seller',
      isDone: services.length > 0 || permits.some(({ expired }) => !expired),
      canWait: true,
      body: dialogStep(
        'Add a permit',
        <PermitDialog initial={{ network }} />,
        'Governor pays no seller until you allow it. One that an agent asks for later appears under Needs you.',
      ),
    },
    {
      title: 'Give an agent a budget',
      isDone: buyer !== undefined,
      canWait: true,
      body: dialogStep(
        'Add an agent',
        <BudgetFlow network={network} />,
        'It gets a token of its own for this money. Agents that have play money stay as they are.',
      ),
    },
  ];
  const moreSellers = (
    <a className="button" href="#services" onClick={() => rememberNetwork(network)}>
      Choose more sellers
    </a>
  );
  return (
    <>
      {steps.every(({ isDone }) => isDone) &&
        (custody?.signing_unlocked ? (
          <Notice tone="good" title={`${buyer?.name} can now pay on ${title}`} action={moreSellers}>
            After Governor restarts, it pays nothing until the wallet is unlocked.
          </Notice>
        ) : (
          <Notice tone="warning" title="The wallet is locked" action={<UnlockButton />}>
            {buyer?.name} can pay once you unlock it.
          </Notice>
        ))}
      <StepList steps={steps} />
      {enabled && isRealMoney(network) && <IsolationOffer />}
    </>
  );
}

function Guide({ setups }: { setups: Setup[] }) {
  // It opens on the chain that is furthest along, and otherwise on Base, which most sellers take.
  const begun = setups.filter(({ enabled }) => enabled);
  const first = begun.find(({ network }) => isRealMoney(network)) ?? begun[0];
  const [network, setNetwork] = useState<PublicNetwork>(first?.network ?? 'devnet');
  const [chain, setChain] = useState(first?.chain ?? 'base');
  const offered = setups.filter((one) => one.network === network);
  const setup = offered.find((one) => one.chain === chain) ?? offered[0];
  if (!setup) return null;
  return (
    <>
      <div className="row">
        <NetworkChoice options={PUBLIC_NETWORKS} value={network} onChange={setNetwork} />
        <Choice
          label="Chain"
          options={offered.map((one) => one.chain)}
          nameOf={(name) => chainOf({ network, chain: name }).title}
          value={setup.chain}
          onChange={setChain}
        />
      </div>
      <p>
        <NetworkNote network={network} />{' '}
        {isRealMoney(network)
          ? 'Start with a small amount.'
          : 'Rehearse with it, then choose Real money and take the same steps.'}
      </p>
      <ChainSteps key={`${network}/${setup.chain}`} setup={setup} />
    </>
  );
}

export function RealMoneyGuide() {
  return (
    <Page title="Go to real money" summary={<a href="#wallet">All wallets</a>}>
      <Loaded query={useOperation('list_networks', {})}>
        {(listed) => <Guide setups={setupsIn(listed)} />}
      </Loaded>
    </Page>
  );
}
