// The alerts, and their wording.
import { formatUsdc } from '../../../../shared/amount.ts';
import type { Place } from '../../../../shared/bridge.ts';
import { chainKey, chainOn } from '../../../../shared/networks.ts';
import type { AlertKind, AlertPreferences } from '../../../../shared/preferences.ts';
import { routes, vendorRoutes } from '../../../../shared/routes.ts';
import { money } from '../../../../shared/words.ts';
import { capName } from '../../stoppages/caps.ts';
import type { Stoppage } from '../../stoppages/views.ts';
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
  /** For a cap: the highest threshold that it has reached. */
  threshold?: number;
  /** What deals with it, for an operator who has no window. */
  command?: string;
}

export const inControlRoom = (route: string): Place => ({ window: 'control-room', route });
export const INBOX = inControlRoom(routes.inbox);

export const leftOf = ({ cap, used }: Gauge) => (used < cap ? cap - used : 0n);

const kindOf = ({ scope, period }: Gauge) =>
  scope === 'session' ? 'session_cap' : period === 'total' ? 'budget' : 'daily_cap';

/** The subject includes the cap's amount, so that a raised cap alerts again. */
export function capSubject(gauge: Gauge): string {
  const { scope, period, network, name, cap } = gauge;
  return `${kindOf(gauge)}/${scope}${period === 'month' ? '-month' : ''}/${network}/${name}/${cap}`;
}

function capAlert(gauge: Gauge, thresholds: number[]): Alert[] {
  const { scope, period, name, network, cap, refusing } = gauge;
  const reached = thresholds.filter((threshold) => fullness(gauge) >= threshold);
  if (reached.length === 0) return [];

  const route = {
    wallet: routes.overview,
    agent: routes.overview,
    payee: 'policy',
    session: routes.session(name),
  }[scope];
  const whose = capName({ kind: scope, network, name }, period);
  const [subject, percent] = [capSubject(gauge), Math.min(100, percentUsed(gauge))];
  return [
    {
      kind: kindOf(gauge),
      subject,
      keys: reached.map((threshold) => `${subject}@${threshold}`),
      percent,
      threshold: Math.max(...reached),
      title: refusing ? `${whose} is refusing purchases` : `${whose} is ${percent}% used`,
      body: `${formatUsdc(leftOf(gauge))} is left of ${money(cap, network)}.`,
      place: inControlRoom(route),
    },
  ];
}

const MOST_AGENTS_NAMED = 3;

/** A cap that refuses counts as full, so its stoppage takes the place of its gauge's alert, and marks that as shown. */
function stoppageAlert({ id, code, title, body, agents, cure }: Stoppage, ofGauge?: Alert): Alert {
  const more = agents.length - MOST_AGENTS_NAMED;
  const named = `${agents.slice(0, MOST_AGENTS_NAMED).join(', ')}${more > 0 ? ` and ${more} more` : ''}`;
  // The minute's cap cures itself and fills again, which is news only once.
  const key = `${code === 'RATE_CAP_EXCEEDED' ? 'rate' : 'stopped'}/${id}`;
  return {
    ...(ofGauge ?? { subject: `stopped/${id}`, keys: [key] }),
    kind: 'stopped',
    title,
    body: `${body} It has stopped ${named}.`,
    command: cure.command,
    place: INBOX,
  };
}

function capAlerts({ gauges, stoppages }: Snapshot, { thresholds, muted }: AlertPreferences): Alert[] {
  const ofGauges = new Map(
    gauges.flatMap((gauge) => capAlert(gauge, thresholds).map((alert) => [gauge.id, alert])),
  );
  const stopped = stoppages.map((stoppage) => {
    const ofGauge = ofGauges.get(stoppage.id);
    if (!ofGauge || muted.includes(ofGauge.kind) || muted.includes('stopped')) return stoppageAlert(stoppage);
    ofGauges.delete(stoppage.id);
    return stoppageAlert(stoppage, ofGauge);
  });
  return [...stopped, ...ofGauges.values()];
}

const alertOn = (kind: AlertKind, id: string, message: Message & Pick<Alert, 'command'>): Alert => {
  const subject = `${kind}/${id}`;
  return { kind, subject, keys: [subject], ...message };
};

const purchaseWords = ({ agent_id, service_id, amount, network }: Snapshot['approvals'][number]) =>
  `${agent_id}: ${service_id} for ${money(amount, network)}.`;

const NODE_PROBLEM_TITLES = { payments: 'Agents cannot pay', scan: 'The check of the wallet is behind' };

/** Returns every alert that applies now, whether or not it has been shown. */
export function alertsIn(snapshot: Snapshot, preferences: AlertPreferences): Alert[] {
  const { freeze, approvals, holds, undelivered, notices, strained, drift } = snapshot;
  return [
    // The operator already knows of a freeze that they or their restore caused.
    ...(freeze?.reasons ?? [])
      .filter(({ cause }) => cause !== 'operator' && cause !== 'restore')
      .map(({ since, reason }) =>
        alertOn('alarm', since, { title: 'Governor froze all spending', body: reason, place: INBOX }),
      ),
    ...snapshot.node_problems.map(({ network, chain, stops, since, reason }) =>
      alertOn('alarm', `node/${chainKey({ network, chain })}/${stops}/${since}`, {
        title: `${NODE_PROBLEM_TITLES[stops]} on ${chainOn(network, chain).title}`,
        body: reason,
        place: INBOX,
      }),
    ),
    ...approvals.map((purchase) =>
      alertOn('approval', purchase.attempt_id, {
        title: 'A purchase needs your approval',
        body: purchaseWords(purchase),
        command: `governor approvals decide ${purchase.attempt_id} approve`,
        place: INBOX,
      }),
    ),
    ...holds.map((hold) =>
      alertOn('hold', hold.attempt_id, {
        title: 'A payment is unresolved, and its funds stay held',
        body: `${purchaseWords(hold)} ${hold.why_open}`,
        place: INBOX,
      }),
    ),
    ...undelivered.map((purchase) =>
      alertOn('hold', `${purchase.refund ? 'refunded' : 'undelivered'}/${purchase.attempt_id}`, {
        title: purchase.refund ? 'A purchase was refunded' : 'A purchase was paid for and not delivered',
        body: `${purchaseWords(purchase)} ${purchase.reason ?? ''}`,
        place: INBOX,
      }),
    ),
    ...capAlerts(snapshot, preferences),
    ...notices.map(({ kind, id, title, body }) => alertOn(kind, id, { title, body, place: INBOX })),
    ...strained.flatMap(({ session_id, agent_id, network, shortfall }) =>
      shortfall === null
        ? []
        : alertOn('shortfall', session_id, {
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
  return alertOn('order', order_id, {
    title: status === 'SETTLED' ? 'You made a sale' : 'An order was paid for, and its job failed',
    body: `${product_id} for ${money(amount, network)}.`,
    place: { window: 'vendor-console', route: vendorRoutes.order({ order_id, network }) },
  });
}

const PLURALS: Record<AlertKind, string> = {
  alarm: 'alarms',
  approval: 'purchases need your approval',
  stopped: 'things are stopping agents',
  hold: 'payments need a look',
  disk: 'agents have used up their share of disk',
  budget: 'budgets are running out',
  daily_cap: 'caps are filling',
  session_cap: 'sessions are filling their caps',
  shortfall: 'sessions will run short',
  drift: 'contexts have drifted from the schema',
  asked: 'sellers were asked for and refused',
  model: 'model calls need a look',
  webhook: 'webhooks are failing',
  share: 'agents keep passing their share',
  order: 'orders were paid',
};

/** Sums up many alerts in one message. It links to the page that lists them, or to that of the most urgent. */
export function summaryOf(alerts: [Alert, ...Alert[]]): Message {
  const [first] = alerts;
  const groups = [...Map.groupBy(alerts, ({ kind }) => kind)];
  const lines = groups.map(([kind, [one, ...more]]) =>
    one && more.length === 0 ? one.title : `${more.length + 1} ${PLURALS[kind]}`,
  );
  const place = { ...first.place, route: first.place.route?.replace(/\/.*/, '') };
  if (groups.length > 1)
    return { title: `${alerts.length} things to look at`, body: lines.join('. '), place };
  return {
    title: lines.join(),
    body: `Among them: ${first.kind === 'stopped' || first.percent !== undefined ? first.title : first.body}`,
    place,
  };
}
