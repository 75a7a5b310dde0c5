// The alerts, and their wording.
import { formatUsdc } from '../../../../shared/amount.ts';
import type { Place } from '../../../../shared/bridge.ts';
import type { Network } from '../../../../shared/networks.ts';
import type { AlertKind } from '../../../../shared/preferences.ts';
import { routes, vendorRoutes } from '../../../../shared/routes.ts';
import { shortAddress } from '../../../../shared/words.ts';
import type { PaidOrder } from '../../vendor/views.ts';
import { fullness, type Gauge, percentUsed, type Snapshot } from './snapshot.ts';

/** The title holds only our words and checked names. The body may quote an agent or a seller. */
export interface Message {
  title: string;
  body: string;
  place: Place;
}

export interface Alert extends Message {
  kind: AlertKind;
  /** The conditions that it reports. The alert is new if any of them has not been shown before. */
  keys: string[];
  /** A later alert on the same subject takes its place, if it has not been shown yet. */
  subject: string;
  /** For a cap: how full it is. */
  percent?: number;
}

export const inControlRoom = (route: string): Place => ({ window: 'control-room', route });
export const INBOX = inControlRoom(routes.inbox);

const MONEY: Record<Network, string> = {
  sandbox: 'in the sandbox',
  local: 'on the local chain',
  devnet: 'on Devnet',
  mainnet: 'on Mainnet (real money)',
};

export const money = (atomic: bigint | string, network: Network) =>
  `${formatUsdc(atomic)} USDC ${MONEY[network]}`;

export const leftOf = ({ cap, used }: Gauge) => (used < cap ? cap - used : 0n);

/** The subject includes the cap's amount, so that a raised cap alerts again. */
export const capSubject = ({ scope, network, name, cap }: Gauge) =>
  `${scope === 'session' ? 'session_cap' : 'daily_cap'}/${scope}/${network}/${name}/${cap}`;

function capAlert(gauge: Gauge, thresholds: number[]): Alert[] {
  const { scope, name, network, cap, refusing } = gauge;
  const reached = thresholds.filter((threshold) => fullness(gauge) >= threshold);
  if (reached.length === 0) return [];

  const [whose, route] = {
    wallet: ["The wallet's 24-hour cap", routes.overview] as const,
    agent: [`The 24-hour cap of ${name}`, routes.overview] as const,
    payee: [`The 24-hour cap for payee ${shortAddress(name)}`, 'policy'] as const,
    session: [`The cap of session ${name}`, routes.session(name)] as const,
  }[scope];
  const [subject, percent] = [capSubject(gauge), Math.min(100, percentUsed(gauge))];
  return [
    {
      kind: scope === 'session' ? 'session_cap' : 'daily_cap',
      subject,
      keys: reached.map((threshold) => `${subject}@${threshold}`),
      percent,
      title: refusing ? `${whose} is refusing purchases` : `${whose} is ${percent}% used`,
      body: `${formatUsdc(leftOf(gauge))} is left of ${money(cap, network)}.`,
      place: inControlRoom(route),
    },
  ];
}

const once = (kind: AlertKind, id: string, message: Message): Alert => {
  const subject = `${kind}/${id}`;
  return { kind, subject, keys: [subject], ...message };
};

const purchaseWords = ({ agent_id, service_id, amount, network }: Snapshot['approvals'][number]) =>
  `${agent_id}: ${service_id} for ${money(amount, network)}.`;

const NODE_STOPS = { payments: 'Agents cannot pay', scan: 'The check of the wallet is behind' };

/** Returns every alert that applies now, whether or not it has been shown. */
export function alertsIn(snapshot: Snapshot, thresholds: number[]): Alert[] {
  const { freeze, approvals, holds, undelivered, gauges, strained, drift } = snapshot;
  return [
    // The operator already knows of a freeze that they or their restore caused.
    ...(freeze?.reasons ?? [])
      .filter(({ cause }) => cause !== 'operator' && cause !== 'restore')
      .map(({ since, reason }) =>
        once('alarm', since, { title: 'Governor froze all spending', body: reason, place: INBOX }),
      ),
    ...snapshot.node_problems.map(({ network, stops, since, reason }) =>
      once('alarm', `node/${network}/${stops}/${since}`, {
        title: `${NODE_STOPS[stops]} ${MONEY[network]}`,
        body: reason,
        place: INBOX,
      }),
    ),
    ...approvals.map((purchase) =>
      once('approval', purchase.attempt_id, {
        title: 'A purchase needs your approval',
        body: purchaseWords(purchase),
        place: INBOX,
      }),
    ),
    ...holds.map((hold) =>
      once('hold', hold.attempt_id, {
        title: 'A payment is unresolved, and its funds stay held',
        body: `${purchaseWords(hold)} ${hold.why_open}`,
        place: INBOX,
      }),
    ),
    ...undelivered.map((purchase) =>
      once('hold', `undelivered/${purchase.attempt_id}`, {
        title: 'A purchase was paid for and not delivered',
        body: `${purchaseWords(purchase)} ${purchase.reason ?? ''}`,
        place: INBOX,
      }),
    ),
    ...gauges.flatMap((gauge) => capAlert(gauge, thresholds)),
    ...strained.flatMap(({ session_id, agent_id, network, shortfall }) =>
      shortfall === null
        ? []
        : once('shortfall', session_id, {
            title: `Session ${session_id} will run short`,
            body: `${agent_id} may need ${money(shortfall, network)} more than its cap to finish its tasks.`,
            place: inControlRoom(routes.session(session_id)),
          }),
    ),
    ...drift.map(({ context_id, names }): Alert => ({
      kind: 'drift',
      subject: `drift/${context_id}`,
      keys: names.map((name) => `drift/${context_id}/${name}`),
      title: 'Facts have drifted from the schema',
      body: `${context_id} uses what is not declared: ${names.join(', ')}`,
      place: inControlRoom(routes.schema),
    })),
  ];
}

export function orderAlert({ order_id, product_id, amount, network, status }: PaidOrder): Alert {
  return once('order', order_id, {
    title: status === 'SETTLED' ? 'You made a sale' : 'An order was paid for, and its job failed',
    body: `${product_id} for ${money(amount, network)}.`,
    place: { window: 'vendor-console', route: vendorRoutes.order({ order_id, network }) },
  });
}

const MANY: Record<AlertKind, string> = {
  alarm: 'alarms',
  approval: 'purchases need your approval',
  hold: 'payments need a look',
  daily_cap: '24-hour caps are filling',
  session_cap: 'sessions are filling their caps',
  shortfall: 'sessions will run short',
  drift: 'contexts have drifted from the schema',
  order: 'orders were paid',
};

/** Sums up many alerts in one message. It links to the page that lists them, or to that of the most urgent. */
export function summaryOf(alerts: [Alert, ...Alert[]]): Message {
  const [first] = alerts;
  const groups = [...Map.groupBy(alerts, ({ kind }) => kind)];
  const lines = groups.map(([kind, [one, ...more]]) =>
    one && more.length === 0 ? one.title : `${more.length + 1} ${MANY[kind]}`,
  );
  const place = { ...first.place, route: first.place.route?.replace(/\/.*/, '') };
  if (groups.length > 1)
    return { title: `${alerts.length} things to look at`, body: lines.join('. '), place };
  return {
    title: lines.join(),
    body: `Among them: ${first.kind.endsWith('cap') ? first.title : first.body}`,
    place,
  };
}
