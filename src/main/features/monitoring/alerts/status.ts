// The summary that the tray shows.
import { formatUsdc } from '../../../../shared/amount.ts';
import type { Place } from '../../../../shared/bridge.ts';
import { isPublic } from '../../../../shared/networks.ts';
import { routes } from '../../../../shared/routes.ts';
import { count, money } from '../../../../shared/words.ts';
import { PERIOD_NAMES } from '../../stoppages/caps.ts';
import { INBOX, inControlRoom, leftOf } from './alerts.ts';
import { fullness, type Snapshot } from './snapshot.ts';

export type State = 'fine' | 'tight' | 'needs-you' | 'locked' | 'frozen';

export interface Line {
  label: string;
  place: Place;
}

export interface Status {
  state: State;
  headline: Line;
  budgets: Line[];
  approvals: Line[];
}

const TIGHT_PERCENT = 80;
const MOST_APPROVALS = 5;

function headlineOf(snapshot: Snapshot): [State, string, Place] {
  const { freeze, drift, stalled, locked_wallets, gauges, strained } = snapshot;
  // This matches the count in the window's sidebar. A lock or a shortfall by itself has its own icon.
  const shortfalls = strained.filter(({ shortfall }) => shortfall !== null);
  const needs = snapshot.count + stalled.length + shortfalls.length + Math.min(drift.length, 1);
  const [session] = strained;
  if (freeze) return ['frozen', 'Spending is frozen', INBOX];
  if (snapshot.count > locked_wallets.length || drift.length > 0 || stalled.length > 0)
    return ['needs-you', `${count(needs, 'thing')} ${needs === 1 ? 'needs' : 'need'} you`, INBOX];
  if (locked_wallets.length > 0) return ['locked', 'The wallet is locked', inControlRoom('wallet')];
  const tight = gauges.find((gauge) => gauge.scope !== 'session' && fullness(gauge) >= TIGHT_PERCENT);
  if (tight)
    return ['tight', `A ${PERIOD_NAMES[tight.period]} is running out`, inControlRoom(routes.overview)];
  if (session) return ['tight', 'A session may run short', inControlRoom(routes.session(session.session_id))];
  return ['fine', 'All is well', inControlRoom(routes.overview)];
}

export function statusOf(snapshot: Snapshot): Status {
  const [state, label, place] = headlineOf(snapshot);
  // Real money is listed first. Play money is listed only when it is in use or there is nothing else.
  const wallets = snapshot.gauges
    .filter(({ scope, period }) => scope === 'wallet' && period === 'day')
    .toReversed();
  const inUse = wallets.filter(({ network, used }) => isPublic(network) || used > 0n);
  const unlisted = snapshot.approvals.length - MOST_APPROVALS;
  return {
    state,
    headline: { label, place },
    budgets: (inUse.length > 0 ? inUse : wallets).map((wallet) => ({
      label: `${formatUsdc(leftOf(wallet))} left of ${money(wallet.cap, wallet.network)}`,
      place: inControlRoom(routes.overview),
    })),
    approvals: [
      ...snapshot.approvals
        .slice(0, MOST_APPROVALS)
        .map(
          ({ agent_id, service_id, amount, network }) =>
            `${agent_id}: ${service_id}, ${money(amount, network)}…`,
        ),
      ...(unlisted > 0 ? [`${unlisted} more…`] : []),
    ].map((text) => ({ label: text, place: INBOX })),
  };
}

const REMOTE_FAILURES = new Map<unknown, string>([
  ['APP_UNREACHABLE', 'The server cannot be reached'],
  ['UNAUTHENTICATED', 'Sign in to the server'],
]);

/** Figures that could not be refreshed are not shown. */
export function unknownStatus(error: unknown): Status {
  const label =
    REMOTE_FAILURES.get(error instanceof Error && error.cause) ?? 'Governor cannot read its ledger';
  return {
    state: 'needs-you',
    headline: { label, place: inControlRoom(routes.overview) },
    budgets: [],
    approvals: [],
  };
}
