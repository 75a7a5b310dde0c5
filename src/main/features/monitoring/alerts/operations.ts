// How full each cap is. The read is bounded, so a tray can repeat it under any load.
import { z } from 'zod';
import { amount, amountText } from '../../../../shared/amount.ts';
import { networkName, NETWORKS } from '../../../../shared/networks.ts';
import { ok } from '../../../../shared/reply.ts';
import type { AccountState, SessionState } from '../../../core/ledger/inputs.ts';
import { accountKey, walletAccount } from '../../../core/ledger/keys.ts';
import type { Ledger } from '../../../core/ledger/ledger.ts';
import type { Account, Session } from '../../../core/ledger/records.ts';
import { DAY } from '../../../core/ledger/rolling-window.ts';
import { operationNeeding } from '../../../platform/operations/operation.ts';
import { lastSeen, undeclared } from '../../governance/drift.ts';
import { vocabularyOf } from '../../governance/schema/declaration.ts';
import { currentVersion } from '../../governance/schema/versions.ts';
import type { Logic } from '../../logic/logic.ts';
import { providersIn } from '../../models/providers.ts';
import { forecastOf } from '../../runway/budget-and-runway.ts';
import { capId } from '../../stoppages/caps.ts';
import type { Stoppages } from '../../stoppages/stoppages.ts';

const operation = operationNeeding<{ ledger: Ledger; logic: Logic; stoppages: Stoppages }>();

const LATEST_PURCHASES = 50;
const MOST_NEW_PURCHASES = 1000;
const MOST_SPENDERS = 200;

const gaugeView = z.object({
  id: z.string().describe('That of its stoppage, while it is refusing'),
  scope: z.enum(['wallet', 'agent', 'payee', 'session']),
  period: z.enum(['total', 'month', 'day']),
  network: networkName,
  name: z.string().describe("The agent's or session's name, the payee's address, or the wallet's network"),
  cap: amount,
  used: amount.describe('Settled and held, but for the holds of model calls'),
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
function gaugesOf({ account, limits }: AccountState, refusingIds: Set<string>): Gauge[] {
  const { kind: scope, network, name } = account;
  if (scope === 'permit' || scope === 'host') return [];
  return limits.flatMap(({ period, cap, ...limit }) => {
    const used = limit.used - limit.modelHeld;
    const id = capId(account, period, cap);
    const refusing = refusingIds.has(id);
    const isInUse = scope === 'wallet' || used > 0n || refusing;
    return period !== 'minute' && isInUse ? [{ id, scope, period, network, name, cap, used, refusing }] : [];
  });
}

/** A child's budget is meant to be used up, and counts in its ancestors'. One whose agent has ended is history. */
async function isWatched(ledger: Ledger, { scope, period, name }: Gauge, now: number): Promise<boolean> {
  if (scope !== 'agent' || period !== 'total') return true;
  const { parent, revoked_at, expires_at } = await ledger.agent(name);
  return parent === null && revoked_at === null && (expires_at ?? Infinity) > now;
}

/** The wallets, the biggest spenders and payees, and these sessions with the budgets that they draw on. */
async function accountsToWatch(ledger: Ledger, sessions: Session[]): Promise<Account[]> {
  const lists = NETWORKS.flatMap((network) =>
    (['agent', 'payee'] as const).map((kind) => ledger.lists.accounts(kind, network, MOST_SPENDERS)),
  );
  const spenders = (await Promise.all(lists)).flat();
  const agents = await Promise.all(sessions.map(({ agent_id }) => ledger.agent(agent_id)));
  // A network with a model provider has caps to watch, even with no wallet.
  const withModels = (await providersIn(ledger)).map(({ network }) => network);
  const accounts = [
    ...[...new Set([...(await ledger.readyNetworks()), ...withModels])].map(walletAccount),
    ...spenders,
    ...sessions.map(({ agent_id, network }, index): Account => ({
      kind: 'agent',
      network,
      name: agents[index]?.root ?? agent_id,
    })),
    // A demo fills its session's cap on purpose, partly with a hold that it leaves open.
    ...sessions
      .filter((_session, index) => agents[index]?.kind !== 'demo')
      .map(({ id, network }): Account => ({ kind: 'session', network, name: id })),
  ];
  return [...new Map(accounts.map((account) => [accountKey(account), account])).values()];
}

function runwayWarning(sessionState: SessionState) {
  const { state, shortfall } = forecastOf(sessionState).runway;
  if (state !== 'TIGHT' && state !== 'SHORTFALL') return [];
  const { id: session_id, agent_id, network } = sessionState.session;
  return [{ session_id, agent_id, network, shortfall: state === 'SHORTFALL' ? shortfall : null }];
}

/** From the last checks, without counting each context's facts as get_governance does. */
async function lastDrift(logic: Logic) {
  const version = await currentVersion(logic);
  if (!version) return [];
  const vocabulary = vocabularyOf(version.declaration);
  return [...(await lastSeen(logic))].flatMap(([context_id, { drift }]) => {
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
    async run({ after }, { ledger, logic, stoppages }) {
      const latest = await ledger.lists.purchases({}, { before: undefined, limit: LATEST_PURCHASES });
      const leavesGap = after !== undefined && after < (latest[LATEST_PURCHASES - 1]?.seq ?? 0);
      const earlier = leavesGap ? await ledger.lists.purchases({}, { after, limit: MOST_NEW_PURCHASES }) : [];
      const now = await ledger.now();
      const recent = [...latest, ...earlier].filter(({ created_at }) => created_at > now - DAY.spanMs);
      const states = await ledger.sessionStates([...new Set(recent.map(({ session_id }) => session_id))]);
      const active = states.filter(({ session }) => !['COMPLETED', 'STOPPED'].includes(session.status));
      const accounts = await ledger.accountStates(
        await accountsToWatch(
          ledger,
          active.map(({ session }) => session),
        ),
      );
      const refusing = await stoppages.list(({ code }) => code.endsWith('_EXCEEDED'));
      const refusingIds = new Set(refusing.map(({ id }) => id));
      const all = accounts.flatMap((account) => gaugesOf(account, refusingIds));
      const watched = await Promise.all(all.map((gauge) => isWatched(ledger, gauge, now)));
      const gauges = all.filter((_gauge, index) => watched[index]);
      return ok(
        gaugesView.encode({
          next: latest[0]?.seq ?? 0,
          gauges,
          strained: active.flatMap(runwayWarning),
          drift: await lastDrift(logic),
        }),
      );
    },
  }),
];
