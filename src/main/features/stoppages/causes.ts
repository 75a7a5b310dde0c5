// For each kind of refusal: whether its cause still stands, and what cures it.
import { formatUsdc } from '../../../shared/amount.ts';
import { chainArguments, chainKey, chainOf, chainsOn, isPublic, refOf } from '../../../shared/networks.ts';
import { routes } from '../../../shared/routes.ts';
import { money, PLACES } from '../../../shared/words.ts';
import type { Keyring } from '../../core/custody/keyring.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import type { Agent, Purchase } from '../../core/ledger/records.ts';
import { viewSession } from '../spending/session-views.ts';
import { capCause, perCallCause } from './caps.ts';
import type { Funds, FundsFor } from './funds.ts';
import type { Refused } from './projection.ts';
import type { Cause } from './views.ts';

export interface CauseParts {
  ledger: Ledger;
  keyring: Keyring;
  fundsFor: FundsFor;
}

interface RefusalContext extends Refused {
  /** The agent, and then its ancestors. */
  lineage: Agent[];
  purchase: Purchase | undefined;
  now: number;
}

const EXTENSION_HOURS = 12;

/** A child's time is for its parent to set, so only that of the agent at the top is the operator's concern. */
function expiry({ lineage, now }: RefusalContext): Cause | null {
  const { name, expires_at = null } = lineage.at(-1) ?? {};
  if (expires_at === null || expires_at > now) return null;
  return {
    id: `expired/${name}/${expires_at}`,
    title: `The time of ${name} ran out while it was working`,
    body: 'Its token has expired, and it is still asking.',
    cure: {
      label: `Give it ${EXTENSION_HOURS} more hours`,
      operation: 'set_agent',
      input: { name, for: `${EXTENSION_HOURS}h` },
      command: `governor agent set ${name} --for ${EXTENSION_HOURS}h`,
    },
  };
}

function missingGrant({ lineage, network }: RefusalContext): Cause | null {
  const agent = network && lineage.findLast(({ networks }) => !networks.includes(network));
  if (!agent) return null;
  return {
    id: `ungranted/${network}/${agent.name}`,
    title: `${agent.name} may not pay ${PLACES[network]}`,
    body: 'It asked for a network that it was not given.',
    cure: {
      label: 'Review the agent',
      route: routes.agents,
      command: `governor agent set ${agent.name} --networks ${[...agent.networks, network].join()}`,
    },
  };
}

async function changedPolicy({ session_id }: RefusalContext, { ledger }: CauseParts): Promise<Cause | null> {
  if (session_id === null || !viewSession(await ledger.sessionState(session_id)).policy_changed) return null;
  return {
    id: `policy/${session_id}`,
    title: `A change of policy is holding up session ${session_id}`,
    body: 'It began under other caps, and goes on once you accept the present ones for it.',
    cure: {
      label: 'Accept the policy',
      operation: 'accept_policy',
      input: { session_id },
      command: `governor session accept-policy ${session_id}`,
    },
  };
}

/** An agent's own guards are its own affair. */
async function refusingGuard({ purchase }: RefusalContext, { ledger }: CauseParts): Promise<Cause | null> {
  const { guards, changed_seq } = await ledger.guards(null);
  const found = guards.find(({ name }) => purchase?.reason?.startsWith(`The operator's guard "${name}"`));
  if (!found || !purchase || changed_seq > purchase.seq) return null;
  return {
    id: `guard/${found.name}/${found.seq}`,
    title: `The guard ${found.name} is refusing purchases`,
    body: purchase.reason ?? '',
    cure: { label: 'Review the guard', route: routes.rules, command: 'governor guard list' },
  };
}

async function lockedWallet(
  { network }: RefusalContext,
  { ledger, keyring }: CauseParts,
): Promise<Cause | null> {
  if (!network || keyring.isUnlocked() || !(await ledger.readyNetworks()).includes(network)) return null;
  return {
    id: `locked/${network}`,
    title: `The wallet is locked, and agents cannot pay ${PLACES[network]}`,
    body: 'Every purchase is refused until you unlock it.',
    cure: { label: 'Unlock', route: 'wallet', command: 'governor wallet unlock' },
  };
}

/** The first of the chains that the seller takes, if none of them has been set up since. */
async function chainThatIsOff({ network, reason }: Purchase, ledger: Ledger): Promise<Cause | null> {
  if (!isPublic(network)) return null;
  const setups = await ledger.networkSetups(network);
  const named = chainsOn(network).filter(({ title }) =>
    new RegExp(`${title} (is off|has no wallet)`).test(reason ?? ''),
  );
  const [chain] = named;
  if (
    !chain ||
    setups.some((one) => one.enabled && one.wallet && named.some(({ name }) => name === one.chain))
  )
    return null;
  return {
    id: `off/${network}/${chain.name}`,
    title: `A seller asks to be paid on ${chain.title}`,
    body: 'That chain is off, or has no wallet.',
    cure: {
      label: 'Set it up',
      route: 'wallet',
      command: `governor network enable ${chainArguments(refOf(chain))}`,
    },
  };
}

/** A price by use needs an allowance, whose fee the wallet pays. A hundred-thousandth of a coin is about the least that will do. */
function missingFee({ metered }: Purchase, funds: Funds): Cause | null {
  const { title, coin } = chainOf(funds);
  if (!metered || funds.native >= 10n ** BigInt(coin.decimals - 5)) return null;
  return {
    id: `fee/${chainKey(funds)}`,
    title: `The ${title} wallet needs a little ${coin.symbol}`,
    body: `A seller charges by use, which takes one small fee from the wallet. Send ${coin.symbol} to ${funds.wallet}.`,
    cure: { label: 'Add funds', route: 'wallet', command: `governor wallet show ${chainArguments(funds)}` },
  };
}

/** Trouble with a node has a notice of its own, and a seller who cannot be paid is not the operator's to cure. */
async function missingSetup(
  { network, purchase }: RefusalContext,
  { ledger, fundsFor }: CauseParts,
): Promise<Cause | null> {
  if (network === null || network === 'sandbox') return null;
  if (isPublic(network) && !(await ledger.readyNetworks()).includes(network)) {
    return {
      id: `off/${network}`,
      title: `Agents cannot pay ${PLACES[network]}`,
      body: 'That network is off, or has no wallet.',
      cure: { label: 'Set it up', route: 'wallet', command: `governor network enable ${network}` },
    };
  }
  const funds = purchase?.amount ? await fundsFor(network, purchase.reason ?? '') : undefined;
  if (!purchase || !funds) return purchase ? chainThatIsOff(purchase, ledger) : null;
  if (funds.usdc >= purchase.amount) return missingFee(purchase, funds);
  return {
    id: `funds/${chainKey(funds)}`,
    title: `The ${chainOf(funds).title} wallet has run out`,
    body: `It holds ${money(funds.usdc, network)}, and a purchase needs ${formatUsdc(purchase.amount)}. Send USDC to ${funds.wallet}.`,
    cure: { label: 'Add funds', route: 'wallet', command: `governor wallet show ${chainArguments(funds)}` },
  };
}

async function stuckHolds(
  { lineage, purchase }: RefusalContext,
  { ledger }: CauseParts,
): Promise<Cause | null> {
  const name = lineage.at(-1)?.name;
  if (!purchase || !(await ledger.refusalByStuckHolds(purchase))) return null;
  const ending =
    purchase.network === 'sandbox'
      ? 'Revoking it frees its simulated holds.'
      : 'Each ends when the chain has spoken, or when you decide it or book it as spent.';
  return {
    id: `unresolved/${purchase.network}/${name}`,
    title: `${name} has too many unresolved purchases`,
    body: `They hold a quarter or more of a cap that all agents share, so it may buy no more under that cap. ${ending}`,
    cure: { label: 'Review the agent', route: routes.agents, command: 'governor holds list' },
  };
}

type FindCause = (refusal: RefusalContext, parts: CauseParts) => Cause | null | Promise<Cause | null>;

const CAUSES: Record<string, FindCause> = {
  NETWORK_NOT_GRANTED: missingGrant,
  POLICY_CHANGED: changedPolicy,
  RULE_DENIED: refusingGuard,
  TOO_MANY_UNRESOLVED: stuckHolds,
  WALLET_LOCKED: lockedWallet,
  PAYMENT_SETUP_REQUIRED: missingSetup,
};

async function lineageOf(ledger: Ledger, name: string | null): Promise<Agent[]> {
  const agent = name === null ? undefined : await ledger.findAgent(name);
  return agent ? [agent, ...(await lineageOf(ledger, agent.parent))] : [];
}

/** Null once it is cured, or once its agent or session has ended for good. */
export async function causeOf(refused: Refused, now: number, parts: CauseParts): Promise<Cause | null> {
  const { ledger } = parts;
  const { code, agent_id, session_id, attempt_id, at } = refused;
  const lineage = await lineageOf(ledger, agent_id);
  // A demo is refused on purpose, and a suspended agent has a notice of its own.
  if (lineage.some((one) => one.kind === 'demo' || (one.revoked_at ?? one.suspended_at) !== null))
    return null;
  const status = session_id && (await ledger.findSession(session_id))?.status;
  if (status === 'STOPPED' || (status === 'COMPLETED' && code === 'SESSION_CAP_EXCEEDED')) return null;

  const purchase = attempt_id === null ? undefined : await ledger.findPurchase(attempt_id);
  const context = { ...refused, lineage, purchase, now };
  if (code === 'AGENT_EXPIRED') return expiry(context);
  if (lineage.some(({ expires_at }) => expires_at !== null && expires_at <= now)) return null;
  const findCause = CAUSES[code];
  if (findCause) return findCause(context, parts);
  if (!purchase) return null;
  return code === 'PER_CALL_CAP_EXCEEDED'
    ? perCallCause(ledger, purchase, lineage)
    : capCause(ledger, purchase, lineage, now - at);
}
