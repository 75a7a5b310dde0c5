// How full each cap is. The read is bounded, so a tray can repeat it under any load.
import { z } from 'zod';
import { amount, amountText, smallest } from '../../../../shared/amount.ts';
import { type Network, networkName, NETWORKS } from '../../../../shared/networks.ts';
import { ok } from '../../../../shared/reply.ts';
import type { Ledger } from '../../../core/ledger/ledger.ts';
import { type BooksView, existing } from '../../../core/ledger/rules/books.ts';
import { networkBar } from '../../../core/ledger/rules/controls.ts';
import { scopes } from '../../../core/ledger/rules/keys.ts';
import { policyOf } from '../../../core/ledger/rules/policy.ts';
import type { Purchase, Session, Totals } from '../../../core/ledger/records.ts';
import { DAY } from '../../../core/ledger/rules/rolling-window.ts';
import { sessionCapOf, usedIn } from '../../../core/ledger/rules/session-budget.ts';
import { standingOf } from '../../../core/ledger/rules/sessions.ts';
import { totalsOf, usedToday } from '../../../core/ledger/rules/totals.ts';
import { operationNeeding } from '../../../platform/operations/operation.ts';
import { lastSeen, undeclared } from '../../governance/drift.ts';
import { vocabularyOf } from '../../governance/schema/declaration.ts';
import { currentVersion } from '../../governance/schema/versions.ts';
import type { Logic } from '../../logic/logic.ts';

const operation = operationNeeding<{ ledger: Ledger; logic: Logic }>();

const LATEST_PURCHASES = 50;
const MOST_NEW_PURCHASES = 1000;
const MOST_SPENDERS = 200;

const gaugeView = z.object({
  scope: z.enum(['wallet', 'agent', 'payee', 'session']),
  network: networkName,
  name: z.string().describe("The agent's or session's name, the payee's address, or the wallet's network"),
  cap: amount,
  used: amount.describe('Settled and held. All caps but a session’s are for 24 hours'),
  refusing: z.boolean().describe('It lately refused a price that still does not fit'),
});
type Gauge = z.output<typeof gaugeView>;

export const gaugesView = z.object({
  next: z.int().describe('The `after` of the next call'),
  gauges: z.array(gaugeView),
  strained: z
    .array(
      z.object({
        session_id: z.string(),
        agent_id: z.string(),
        network: networkName,
        shortfall: amountText.nullable().describe('Null while it is only tight'),
      }),
    )
    .describe('Sessions whose Runway is tight or short'),
  drift: z.array(z.object({ context_id: z.string(), names: z.array(z.string()) })),
});

/** A cap is seldom spent to the last unit. It is full once it turns a purchase away. */
function smallestRefused(purchases: Purchase[]): Map<string, bigint> {
  const refused = new Map<string, bigint>();
  for (const { code, network, session_id, agent_id, pay_to, amount: price } of purchases) {
    const scope = {
      SESSION_CAP_EXCEEDED: scopes.session(session_id),
      AGENT_CAP_EXCEEDED: scopes.agent(network, agent_id),
      PAYEE_CAP_EXCEEDED: scopes.payee(network, pay_to ?? ''),
      WALLET_CAP_EXCEEDED: scopes.wallet(network),
    }[code];
    if (scope) refused.set(scope, smallest(price, refused.get(scope)));
  }
  return refused;
}

type Reading = Omit<Gauge, 'refusing'> & { key: string };

async function spendersOn(ledger: Ledger, network: Network) {
  const list = async (scope: 'agent' | 'payee') => {
    const prefix = scopes[scope](network, '');
    const rows = await ledger.lists.totals(prefix, MOST_SPENDERS);
    return rows.map(([key, totals]) => ({ scope, network, key, name: key.slice(prefix.length), totals }));
  };
  return (await Promise.all([list('agent'), list('payee')])).flat();
}

function walletReading(books: BooksView, network: Network): Reading {
  const key = scopes.wallet(network);
  const [cap, used] = [policyOf(books, network).wallet_daily_cap, usedToday(books, totalsOf(books, key))];
  return { key, scope: 'wallet', network, name: network, cap, used };
}

function spenderReading(
  books: BooksView,
  { totals, ...spender }: Omit<Reading, 'cap' | 'used'> & { totals: Totals },
): Reading {
  const policy = policyOf(books, spender.network);
  const cap =
    spender.scope === 'payee'
      ? policy.payee_daily_cap
      : smallest(policy.agent_daily_cap, books.get('agents', spender.name)?.daily_cap);
  return { ...spender, cap, used: usedToday(books, totals) };
}

function sessionReading(books: BooksView, session: Session): Reading {
  const { id, network } = session;
  const [cap, used] = [sessionCapOf(books, session), usedIn(books, session)];
  return { key: scopes.session(id), scope: 'session', network, name: id, cap, used };
}

function strainOn(books: BooksView, session: Session) {
  const { state, shortfall } = standingOf(books, session).runway;
  if (state !== 'TIGHT' && state !== 'SHORTFALL') return [];
  const { id: session_id, agent_id, network } = session;
  return [{ session_id, agent_id, network, shortfall: state === 'SHORTFALL' ? shortfall : null }];
}

/** From the last checks, without counting each context's facts as get_governance does. */
function standingDrift(logic: Logic) {
  const version = currentVersion(logic);
  if (!version) return [];
  const vocabulary = vocabularyOf(version.declaration);
  return [...lastSeen(logic)].flatMap(([context_id, { drift }]) => {
    const { types, relationships } = undeclared(drift, vocabulary);
    return types.length + relationships.length > 0
      ? [{ context_id, names: [...types, ...relationships] }]
      : [];
  });
}

export const alertOperations = [
  operation({
    name: 'get_gauges',
    description:
      'Gives how full each cap in use is, on every network, with the sessions that may run short and the drift last seen.',
    roles: ['operator'],
    effect: 'read',
    input: z.strictObject({
      after: z
        .int()
        .min(0)
        .optional()
        .describe('Covers each session that has bought since, as well as those of the latest purchases'),
    }),
    output: gaugesView,
    async run({ after }, { ledger, logic }) {
      const latest = await ledger.lists.purchases({}, { before: undefined, limit: LATEST_PURCHASES });
      const leavesGap = after !== undefined && after < (latest[LATEST_PURCHASES - 1]?.seq ?? 0);
      const earlier = leavesGap ? await ledger.lists.purchases({}, { after, limit: MOST_NEW_PURCHASES }) : [];
      const spenders = await Promise.all(NETWORKS.map((network) => spendersOn(ledger, network)));
      const drift = standingDrift(logic);

      return ledger.read((books) => {
        const recent = [...latest, ...earlier].filter(
          ({ created_at }) => created_at > books.now - DAY.spanMs,
        );
        const sessions = [...new Set(recent.map(({ session_id }) => session_id))]
          .map((id) => existing(books, 'sessions', id))
          .filter(({ status }) => !['COMPLETED', 'STOPPED'].includes(status));
        const refused = smallestRefused(recent);
        const gauges = [
          ...NETWORKS.filter((network) => !networkBar(books, network)).map((one) =>
            walletReading(books, one),
          ),
          ...spenders.flat().map((spender) => spenderReading(books, spender)),
          // A demo fills its session's cap on purpose, partly with a hold that it leaves open.
          ...sessions
            .filter(({ agent_id }) => books.get('agents', agent_id)?.kind !== 'demo')
            .map((session) => sessionReading(books, session)),
        ]
          .map(({ key, ...gauge }) => {
            const price = refused.get(key);
            return { ...gauge, refusing: price !== undefined && gauge.used + price > gauge.cap };
          })
          .filter(({ scope, used, refusing }) => scope === 'wallet' || used > 0n || refusing);
        const strained = sessions.flatMap((session) => strainOn(books, session));
        return ok(gaugesView.encode({ next: latest[0]?.seq ?? 0, gauges, strained, drift }));
      });
    },
  }),
];
