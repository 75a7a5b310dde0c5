// Turning the loop on and off, its gauges, and cached results.
import { z } from 'zod';
import { GovernorError } from '../../../../shared/errors.ts';
import { boundedText, MAX_PAGE, timeText } from '../../../../shared/fields.ts';
import { isPublic } from '../../../../shared/networks.ts';
import { ok } from '../../../../shared/reply.ts';
import { assertMaySteer } from '../../access/steering.ts';
import type { Ledger } from '../../../core/ledger/ledger.ts';
import { operationNeeding } from '../../../platform/operations/operation.ts';
import { measuredCostsOf } from '../../models/measured-costs.ts';
import { replyFor } from '../../spending/purchase-views.ts';
import { perceptOperations, perceptView, viewPercept } from '../polling/percept-operations.ts';
import { allowanceView, reflectionOperations, viewAllowance } from '../reflection/operations.ts';
import { agentIdField, agentMeant, assertMayRun, roles } from '../runtime/agents.ts';
import { summaryView, viewSummary } from '../scheduler/views.ts';
import type { Loop } from './loop.ts';
import { RESULTS_KEPT } from './result-cache.ts';
import { triggerOperations } from './trigger-operations.ts';
import { CREDITS_PER_HOUR, savingsView, sessionView, viewSavings, viewSession } from './views.ts';

const operation = operationNeeding<{ ledger: Ledger; loop: Loop }>();

const stalledView = z.object({
  kind: z.enum(['task', 'trigger']),
  id: z.string(),
  agent_id: z.string(),
  name: z.string(),
  status: z.string(),
  reason: z.string().nullable(),
});

const counts = z.record(z.string(), z.int());

function countBy<Item>(items: Item[], keyOf: (item: Item) => string): Record<string, number> {
  return Object.fromEntries([...Map.groupBy(items, keyOf)].map(([key, group]) => [key, group.length]));
}

async function viewMeters({ sessions, ledger }: Loop, agentId: string) {
  const session = await sessions.latest(agentId);
  const savings = viewSavings(session?.reflex_queries ?? 0, await measuredCostsOf(ledger, agentId));
  return { session: viewSession(agentId, session), savings };
}

export const loopOperations = [
  operation({
    name: 'governor_enable',
    description:
      'Starts or resumes your Governor loop. From then on each of your tool calls becomes a Prolog fact, and your triggers, ' +
      'percepts and scheduled tasks run with no model. Its credits are a meter: nothing is charged.',
    roles,
    effect: 'write',
    command: 'loop enable [agent_id]',
    input: z.strictObject(agentIdField),
    output: z.object({
      status: z.literal('enabled'),
      session_id: z.int().nullable(),
      agent_id: z.string(),
      billing_rate: z.string(),
      message: z.string(),
    }),
    async run(input, { ledger, loop }, call) {
      const agent_id = await agentMeant(ledger, call, input.agent_id);
      await assertMayRun(ledger, agent_id);
      // Enabling restarts the agent's paused tasks and triggers, which may spend real money.
      const { networks } = await ledger.agent(agent_id);
      if (networks.some(isPublic)) await assertMaySteer(ledger, call);
      await loop.sessions.start(agent_id, 'full');
      const waiting = loop.isDaemon ? '' : ' Timers and triggers run while the app or `governor serve` does.';
      return ok({
        status: 'enabled' as const,
        session_id: (await loop.sessions.latest(agent_id))?.id ?? null,
        agent_id,
        billing_rate: `${CREDITS_PER_HOUR.toFixed(1)} credits/hour`,
        message: `Governor active: percepts, symbolic reasoning and scheduling are enabled.${waiting}`,
      });
    },
  }),

  operation({
    name: 'governor_status',
    description:
      'Gives the gauges of your loop: uptime, credits, percepts, scheduled tasks, triggers, Reflection and an estimate of the tokens saved.',
    roles,
    effect: 'read',
    command: 'loop status [agent_id]',
    input: z.strictObject(agentIdField),
    output: z.object({
      session: sessionView,
      percepts: z.object({ count: z.int(), by_type: counts, percepts: z.array(perceptView) }),
      scheduled_tasks: summaryView,
      triggers: z.object({
        total: z.int(),
        by_status: counts,
        fire_count: z.int(),
        problems: z.array(z.object({ name: z.string(), reason: z.string() })),
      }),
      reflection: allowanceView,
      savings: savingsView,
    }),
    async run(input, { ledger, loop }, call) {
      const agentId = await agentMeant(ledger, call, input.agent_id);
      const { session, savings } = await viewMeters(loop, agentId);
      const percepts = (await loop.percepts.list({ agent_id: agentId })).map(viewPercept);
      const triggers = await loop.triggers.viewsOf(agentId);
      return ok({
        session,
        percepts: { count: percepts.length, by_type: countBy(percepts, ({ type }) => type), percepts },
        scheduled_tasks: await viewSummary(loop.scheduler, agentId),
        triggers: {
          total: triggers.length,
          by_status: countBy(triggers, ({ status }) => status),
          fire_count: triggers.reduce((sum, { fire_count }) => sum + fire_count, 0),
          problems: triggers.flatMap(({ name, reason }) => (reason === null ? [] : [{ name, reason }])),
        },
        reflection: await viewAllowance(loop.reflection, agentId),
        savings,
      });
    },
  }),

  operation({
    name: 'governor_disable',
    description:
      'Ends your Governor loop: the meter stops, percepts are removed, and triggers and scheduled tasks wait until it is enabled again. Facts and rules stay.',
    roles,
    effect: 'write',
    command: 'loop disable [agent_id]',
    input: z.strictObject(agentIdField),
    output: z.object({
      status: z.literal('disabled'),
      total_credits_charged: z.number().describe('What the meter read. No money moves'),
      total_hours: z.number(),
      message: z.string(),
    }),
    async run(input, { ledger, loop }, call) {
      const agentId = await agentMeant(ledger, call, input.agent_id);
      const ended = await loop.disable(agentId);
      const { credits_consumed, uptime_hours } = viewSession(agentId, ended);
      return ok({
        status: 'disabled' as const,
        total_credits_charged: credits_consumed,
        total_hours: uptime_hours,
        message: ended
          ? 'Governor session ended. Percepts stopped, tasks paused and the meter closed. Credits cost nothing.'
          : 'The loop was off already.',
      });
    },
  }),

  operation({
    name: 'governor_result',
    description:
      'Gives an earlier result again by its cache_ref, from a reply or from tool_result_cached/4. Pays nothing.',
    roles,
    effect: 'read',
    input: z.strictObject({ cache_ref: boundedText(64).describe('The reference'), ...agentIdField }),
    output: z.object({ tool: z.string(), cached_at: z.iso.datetime(), result: z.unknown() }),
    async run({ cache_ref, agent_id }, { ledger, loop }, call) {
      const agentId = await agentMeant(ledger, call, agent_id);
      const purchase = await ledger.findPurchase(cache_ref);
      if (purchase?.agent_id === agentId) {
        const state = await ledger.sessionState(purchase.session_id);
        const { data } = await replyFor(ledger, { purchase, state, repeated: false, goods: null });
        return ok({ tool: 'purchase_service', cached_at: timeText(purchase.created_at), result: data });
      }

      const cached = await loop.cache.get(agentId, cache_ref, await ledger.now());
      if (cached)
        return ok({ tool: cached.tool, cached_at: timeText(cached.cached_at), result: cached.result });
      throw new GovernorError(
        'UNKNOWN_CACHE_REF',
        `Nothing of yours is cached under that reference. Purchases are kept, and the last ${RESULTS_KEPT} other results. Call the tool again.`,
      );
    },
  }),

  operation({
    name: 'list_loops',
    description: 'Lists the agents whose loop is on, with their meters.',
    roles: ['operator'],
    effect: 'read',
    command: 'loop list',
    input: z.strictObject({}),
    output: z.object({ loops: z.array(z.object({ session: sessionView, savings: savingsView })) }),
    async run(_input, { loop }) {
      const loops = (await loop.sessions.open()).map(({ agent_id }) => viewMeters(loop, agent_id));
      return ok({ loops: await Promise.all(loops) });
    },
  }),

  operation({
    name: 'list_stalled',
    description:
      "Lists every agent's tasks and triggers that Governor paused because something went wrong, and the triggers that have failed firings.",
    roles: ['operator'],
    effect: 'read',
    command: 'loop stalled',
    input: z.strictObject({}),
    output: z.object({ stalled: z.array(stalledView) }),
    async run(_input, { ledger, loop: { scheduler, triggers } }) {
      const stalled = (await scheduler.tasks.list({ paused_by: 'failures' }, { limit: MAX_PAGE }))
        .filter(({ kind }) => kind !== 'sensor')
        .map((task) => stalledView.parse({ ...task, kind: 'task', name: task.name ?? task.schedule }));
      for (const trigger of await triggers.stalled())
        stalled.push(stalledView.parse({ ...trigger, ...(await triggers.view(trigger)), kind: 'trigger' }));
      const revoked = await ledger.revokedAmong(stalled.map(({ agent_id }) => agent_id));
      return ok({ stalled: stalled.filter(({ agent_id }) => !revoked.includes(agent_id)) });
    },
  }),

  ...triggerOperations,
  ...perceptOperations,
  ...reflectionOperations,
];
