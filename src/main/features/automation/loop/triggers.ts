// Making, replacing, resuming and removing triggers.
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { GovernorError, invalid } from '../../../../shared/errors.ts';
import { boundedInteger, boundedText } from '../../../../shared/fields.ts';
import { counted } from '../../../../shared/words.ts';
import { assertMaySteer } from '../../access/steering.ts';
import { newId } from '../../../platform/ids.ts';
import type { AuthorizedCall } from '../../../platform/operations/operation.ts';
import { admitGoal, admitProgram, type Clause } from '../../logic/language/admit.ts';
import { variablesOf } from '../../logic/language/terms.ts';
import type { World } from '../../logic/types.ts';
import { MOST_FAILURES_IN_A_ROW } from '../runs/firings.ts';
import { agentOfWorld, assertMayRun, worldOf } from '../runtime/agents.ts';
import { query } from '../runtime/facts.ts';
import { quotaFor } from '../runtime/quota.ts';
import { actionFields } from '../steps/action.ts';
import { assertMayFire, networksOf, prepareAction } from '../steps/prepare.ts';
import { TOO_MANY_MATCHES, type TriggerParts } from './matches.ts';
import { digestOfMatch, type Trigger } from './trigger-store.ts';
import { viewTrigger } from './views.ts';

const MOST_RULES = 2000;

/** The stored reason is also what says who paused a trigger. */
const PAUSED_BY_HAND = 'It was paused by hand.';
export const PAUSED_BY_OPERATOR = 'The operator paused it.';
const PAUSED_BY_FAILURES = `It failed ${MOST_FAILURES_IN_A_ROW} times in a row, and new matches wait for a retry.`;
const BEING_REPLACED = 'It is being replaced. If that was cut short, check its rule and save it again.';

export const triggerInput = z.strictObject({
  when: boundedText(4000)
    .optional()
    .describe("The Prolog goal to watch. Unless given, the head of the rule's first clause"),
  ...actionFields,
  reflect: boundedText(2000).optional().describe('In place of a tool: wakes a model, with this instruction'),
  max_fires: boundedInteger(1, 1_000_000).optional().describe('It ends after firing this often'),
  fire_existing: z.boolean().optional().describe('Whether what matches already fires too'),
});

type NewTrigger = z.output<typeof triggerInput> & { name: string; when: string; rule: string };

function assertMayRestart({ name, reason }: Trigger, { caller }: AuthorizedCall): void {
  if (reason !== PAUSED_BY_OPERATOR || caller.role !== 'agent') return;
  throw new GovernorError(
    'PAUSED_BY_OPERATOR',
    `The operator paused trigger "${name}", and only they can resume or replace it.`,
  );
}

const clausesOf = (rule: string) => admitProgram(rule).map(({ text }) => text);

export type Triggers = ReturnType<typeof createTriggers>;

/** `refresh` is called when an agent's triggers have changed. */
export function createTriggers(parts: TriggerParts, refresh: (agentId: string) => void) {
  const { store, database, logic, ledger, sessions, firings, reflection, now } = parts;
  const rulesIn = (world: World, predicate?: string) =>
    logic.list(world, { kind: 'rule', predicate }, { limit: MOST_RULES });

  /** A trigger of version 1 has no rule of its own, so it is given the clauses that its goal calls. */
  async function ruleOf({ rule, goal, agent_id, namespace }: Trigger): Promise<string> {
    if (rule !== null) return rule;
    const called = [...admitGoal(goal).calls].map(async (one) => rulesIn(worldOf(agent_id, namespace), one));
    return (await Promise.all(called))
      .flatMap((rules) => rules.map(({ text }) => text).toReversed())
      .join('\n');
  }

  const view = async (trigger: Trigger) =>
    viewTrigger(trigger, await ruleOf(trigger), sessions.modeOf(trigger.agent_id) === 'full');

  const within = async (world: World) =>
    (await store.of(agentOfWorld(world))).filter(({ namespace }) => namespace === world.namespace);

  async function named(agentId: string, name: string): Promise<Trigger> {
    const trigger = await store.named(agentId, name);
    if (trigger) return trigger;
    throw new GovernorError(
      'UNKNOWN_TRIGGER',
      `There is no trigger "${name}". governor_triggers lists them.`,
    );
  }

  /** Throws for a goal that fails or has too many matches, so no such trigger is stored. */
  async function matchesNow(world: World, goal: string): Promise<string[]> {
    const { answers, truncated } = await query(parts, world, goal);
    if (truncated) throw new GovernorError('TOO_MANY_MATCHES', TOO_MANY_MATCHES);
    return [...new Set(answers.map(({ bindings }) => digestOfMatch(bindings)))];
  }

  async function actionFor(request: NewTrigger, id: string, agentId: string, call: AuthorizedCall) {
    const { name, when, reflect, tool, args, plan, network } = request;
    const steps = { tool, args, plan, network };
    if (reflect !== undefined) {
      if (Object.values(steps).some((field) => field !== undefined))
        throw invalid('A trigger has exactly one of tool, plan and reflect.');
      await assertMaySteer(ledger, call);
      return { reflect };
    }
    const variables = [...variablesOf(admitGoal(when).term)].filter((one) => !one.startsWith('_'));
    const checkMatch = (variable = '') =>
      variables.includes(variable)
        ? null
        : `names no variable of the goal. It has: ${variables.join(', ') || 'none'}`;
    return prepareAction(parts, steps, { id, agentId, title: `Trigger ${name}`, checkMatch }, call);
  }

  /** Each has a session of its own, so only their networks are compared. If those are not known, they count as equal. */
  async function isSameWork(...actions: Trigger['action'][]): Promise<boolean> {
    const works = actions.map((action) => ('reflect' in action ? action.reflect : action.steps));
    const networks = actions.map(async (action) => ('reflect' in action ? [] : networksOf(parts, action)));
    const [first, second] = await Promise.all(networks).catch(() => []);
    return isDeepStrictEqual([works[0], first], [works[1], second]);
  }

  function retire(action: Trigger['action']): void {
    if (!('reflect' in action)) firings.retire(action);
  }

  /** A failed firing keeps the session open, because it may be retried. */
  async function retireIfDone({ id, action, status, failures }: Trigger): Promise<void> {
    if (status === 'completed' && failures === 0 && !(await firings.isBusy(id))) retire(action);
  }

  /** A trigger is completed once its last firing is queued, so a completed one may have firings too. */
  async function stopFirings(trigger: Trigger, message: string): Promise<void> {
    if (!(await firings.isBusy(trigger.id))) return;
    await firings.stop(trigger.id, message);
    await retireIfDone(trigger);
  }

  const countFailure = ({ id, failures }: Trigger, last_failure: string | null) =>
    store.update(id, { failures: failures + 1, last_failure });

  firings.onEnded(async ({ owner_id: id, status, message }) => {
    const trigger = await store.withId(id);
    if (!trigger) return;
    if (status !== 'failed') return retireIfDone(trigger);
    await countFailure(trigger, message);
    if (trigger.failures + 1 < MOST_FAILURES_IN_A_ROW) return;
    const ended = (await firings.history(id)).filter(({ ended_at }) => ended_at !== null);
    // The firings that wait are left to run, so that each either succeeds or can be retried.
    if (ended.slice(0, MOST_FAILURES_IN_A_ROW).every((firing) => firing.status === 'failed'))
      await store.pause(id, PAUSED_BY_FAILURES);
  });

  reflection.onFailed(async ({ agent_id, causes, problem }) => {
    for (const { trigger: name } of causes) {
      const trigger = name === null ? undefined : await store.named(agent_id, name);
      if (trigger && 'reflect' in trigger.action) await countFailure(trigger, problem);
    }
  });

  sessions.onSwitch(async (agentId, mode) => {
    if (mode !== undefined) return;
    for (const trigger of await store.of(agentId)) await stopFirings(trigger, 'The loop was turned off.');
  });

  async function erase(trigger: Trigger): Promise<void> {
    await store.remove(trigger.id);
    await firings.forget(trigger.id);
    retire(trigger.action);
  }

  async function change(agentId: string, work: () => Promise<unknown>): Promise<void> {
    await database.transact(work);
    refresh(agentId);
    parts.onChange();
  }

  return {
    viewsOf: async (agentId: string) => Promise.all((await store.of(agentId)).map(view)),
    named,
    view,
    list: async (world: World) => Promise.all((await within(world)).map(view)),

    /** The triggers of all agents that Governor itself paused, or that have failed firings. */
    stalled: async () =>
      (await store.pausedOrFailing()).filter(
        ({ reason }) => reason !== PAUSED_BY_HAND && reason !== PAUSED_BY_OPERATOR,
      ),

    /**
     * Call this before storing a trigger's rule, so that the trigger that it replaces does not act on the new rule.
     * `outdated` has that one's clauses for the predicates that are now defined anew, unless another trigger has them.
     */
    async suspend(world: World, name: string, clauses: Clause[], call: AuthorizedCall) {
      const old = await store.named(agentOfWorld(world), name);
      if (!old) return undefined;
      assertMayRestart(old, call);
      const siblings = await within(world);
      const others = await Promise.all(siblings.filter(({ id }) => id !== old.id).map(ruleOf));
      const own = new Set(old.namespace === world.namespace ? clausesOf(await ruleOf(old)) : []);
      const unused = own.difference(
        new Set([...others.flatMap(clausesOf), ...clauses.map(({ text }) => text)]),
      );
      const outdated = (await rulesIn(world))
        .filter(
          ({ text, predicate }) => unused.has(text) && clauses.some((one) => one.predicate === predicate),
        )
        .toReversed();
      await change(old.agent_id, () => store.pause(old.id, BEING_REPLACED));
      const undo = () =>
        change(old.agent_id, async () => {
          if ((await store.withId(old.id))?.reason === BEING_REPLACED)
            await store.update(old.id, { status: 'active', reason: null });
        });
      return { outdated, undo };
    },

    /**
     * Replaces the agent's trigger of that name, and says what will happen. Throws, and adds nothing, if its goal or its
     * action cannot run.
     */
    async add(world: World, request: NewTrigger, call: AuthorizedCall) {
      const { name, rule, when: goal, max_fires, fire_existing } = request;
      const [id, agent_id, { namespace }] = [`trigger-${newId(now())}`, agentOfWorld(world), world];
      await assertMayRun(ledger, agent_id);
      const { root_id, assertRoom } = await quotaFor(parts, 'triggers', { agent_id, name });
      const matches = await matchesNow(world, goal);
      const action = await actionFor(request, id, agent_id, call);

      const earlier = await store.named(agent_id, name);
      const isRepeat = earlier && (await isSameWork(earlier.action, action));
      let done: string[] = [];
      await change(agent_id, async () => {
        await assertRoom();
        const old = await store.named(agent_id, name);
        if (old) assertMayRestart(old, call);
        if (old && isRepeat) done = [...(await store.firedFor(old.id)).intersection(new Set(matches))];
        if (old) await erase(old);
        const definition = { id, agent_id, root_id, name, namespace, rule, goal, max_fires };
        await store.insert({ ...definition, action: JSON.stringify(action), created_at: now() });
        await store.markSeen(id, done);
        if (!fire_existing) await store.markSeen(id, matches, { isSkipped: true });
      }).catch((error: unknown) => {
        retire(action);
        throw error;
      });
      const sentences = [
        `The trigger "${name}" watches ${goal}, which has ${counted(matches.length, 'answer')} now.`,
        fire_existing &&
          done.length > 0 &&
          `It has fired for ${done.length} of them, and does not again unless you remove it and add it anew.`,
        sessions.modeOf(agent_id) !== 'full' && 'It waits until governor_enable turns the loop on.',
      ];
      return sentences.filter(Boolean).join(' ');
    },

    /**
     * With `retry`, its failed firings run again, and matches that waited because of them fire. No other match from
     * the pause does.
     */
    async resume(trigger: Trigger, retry: boolean, call: AuthorizedCall): Promise<void> {
      const { id, action, agent_id, namespace, goal } = trigger;
      if (trigger.status !== 'paused' && trigger.failures === 0) return;
      assertMayRestart(trigger, call);
      await ('reflect' in action ? assertMaySteer(ledger, call) : assertMayFire(parts, action, call));
      const isRetrying = retry && trigger.failures > 0;
      if (isRetrying && (await sessions.storedModeOf(agent_id)) !== 'full')
        throw new GovernorError('LOOP_DISABLED', 'The loop is off. Turn it on before you retry.');
      const skips = trigger.status === 'paused' && !(retry && trigger.reason === PAUSED_BY_FAILURES);
      const skipped = skips ? await matchesNow(worldOf(agent_id, namespace), goal) : [];
      await change(agent_id, async () => {
        const current = await store.withId(id);
        if (!current) return;
        assertMayRestart(current, call);
        const { name, failures } = current;
        if (isRetrying)
          await ('reflect' in action
            ? reflection.retry(agent_id, name, failures)
            : firings.retry(action, failures));
        if (current.status === 'paused') await store.markSeen(id, skipped, { isSkipped: true });
        await store.update(id, { status: 'active', reason: null }, 'paused');
        await store.update(id, { failures: 0, last_failure: null });
        await retireIfDone({ ...current, failures: 0 });
      });
    },

    /** The operator's pause replaces any other. */
    pause: ({ id, agent_id }: Trigger, { caller }: AuthorizedCall) =>
      change(agent_id, async () => {
        const current = await store.withId(id);
        if (!current) return;
        await stopFirings(current, 'Its trigger was paused.');
        if (caller.role === 'agent') await store.pause(id, PAUSED_BY_HAND);
        else if (current.status !== 'completed')
          await store.update(id, { status: 'paused', reason: PAUSED_BY_OPERATOR });
      }),

    remove: (agentId: string, name: string) =>
      change(agentId, async () => {
        const trigger = await store.named(agentId, name);
        if (trigger) await erase(trigger);
      }),
  };
}
