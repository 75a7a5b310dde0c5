import { z } from 'zod';
import { invalid } from '../../../../shared/errors.ts';
import { boundedInteger, identifier, nextPage, pageFields, timeOrNull } from '../../../../shared/fields.ts';
import { ok } from '../../../../shared/reply.ts';
import { assertMaySteer } from '../../access/steering.ts';
import type { Ledger } from '../../../core/ledger/ledger.ts';
import { defined } from '../../../platform/operations/defined.ts';
import { operationNeeding } from '../../../platform/operations/operation.ts';
import { agentIdField, agentMeant, roles } from '../runtime/agents.ts';
import type { Reflection } from './reflection.ts';
import { causeSchema, type ReflectionRun, type ReflectionSettings, stepSchema } from './store.ts';
import { assertOpen } from '../../../core/ledger/predicates.ts';

const operation = operationNeeding<{ ledger: Ledger; loop: { reflection: Reflection; onChange(): void } }>();

const reflectionView = z.object({
  seq: z.int(),
  causes: z.array(causeSchema),
  status: z.string(),
  started_at: z.iso.datetime().nullable(),
  ended_at: z.iso.datetime().nullable(),
  tokens: z.int(),
  answer: z.string().nullable(),
  problem: z.string().nullable(),
  steps: z.array(stepSchema),
});

const viewReflection = (run: ReflectionRun) =>
  reflectionView.encode({
    ...run,
    started_at: timeOrNull(run.started_at),
    ended_at: timeOrNull(run.ended_at),
  });

export const allowanceView = z.object({
  daily_token_limit: z.int().describe('In any 24 hours. At 0, Reflection does not run'),
  tokens_today: z.int(),
  heartbeat_minutes: z.int().nullable(),
  next_heartbeat_at: z.iso.datetime().nullable(),
  session_id: z.string().nullable(),
});

export async function viewAllowance({ store }: Reflection, agentId: string) {
  const settings = await store.settingsOf(agentId);
  return allowanceView.encode({
    ...settings,
    tokens_today: await store.tokensToday(agentId),
    next_heartbeat_at: timeOrNull(settings.next_heartbeat_at),
  });
}

const allowsMore = (next: ReflectionSettings, current: ReflectionSettings) =>
  next.daily_token_limit > current.daily_token_limit ||
  (next.heartbeat_minutes ?? Infinity) < (current.heartbeat_minutes ?? Infinity) ||
  (next.session_id !== null && next.session_id !== current.session_id);

export const reflectionOperations = [
  operation({
    name: 'set_reflection',
    description:
      "Sets an agent's Reflection: its daily token limit, its heartbeat, and the session that it may buy in. Allowing more needs the passphrase.",
    roles: ['operator'],
    effect: 'write',
    command: 'loop reflection [agent_id]',
    input: z.strictObject({
      ...agentIdField,
      daily_token_limit: boundedInteger(0, 1_000_000_000)
        .optional()
        .describe('In any 24 hours; 0 turns it off'),
      heartbeat_minutes: boundedInteger(1, 10_080)
        .nullable()
        .optional()
        .describe('How often it runs unprompted, such as 360; null for never'),
      session_id: identifier
        .nullable()
        .optional()
        .describe("One of the agent's sessions, in which it gets the buying tools; null for none"),
    }),
    output: allowanceView,
    async run({ agent_id, ...changes }, { ledger, loop }, call) {
      const agentId = await agentMeant(ledger, call, agent_id);
      const { session_id, heartbeat_minutes } = changes;
      if (session_id) assertOpen(await ledger.session(session_id, agentId));
      const current = await loop.reflection.store.settingsOf(agentId);
      const next = { ...current, ...defined(changes) };
      if (heartbeat_minutes && next.daily_token_limit === 0)
        throw invalid('A heartbeat needs a daily_token_limit above 0. Set both.');
      if (allowsMore(next, current)) await assertMaySteer(ledger, call);
      await loop.reflection.store.changeSettings(agentId, defined(changes));
      loop.onChange();
      return ok(await viewAllowance(loop.reflection, agentId));
    },
  }),

  operation({
    name: 'governor_reflections',
    description:
      'Lists the runs of your Reflection, newest first: what woke each, what it did, and its tokens.',
    roles,
    effect: 'read',
    command: 'loop reflections [agent_id]',
    input: z.strictObject({ ...agentIdField, ...pageFields }),
    output: z.object({ reflections: z.array(reflectionView), next: z.int().nullable() }),
    async run(input, { ledger, loop }, call) {
      const runs = await loop.reflection.store.history(await agentMeant(ledger, call, input.agent_id), input);
      return ok({ reflections: runs.map(viewReflection), next: nextPage(runs, input.limit) });
    },
  }),
];
