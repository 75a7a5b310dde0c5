// Making, resuming and removing triggers.
import { GovernorError, messageOf } from '../../../../shared/errors.ts';
import { assertMaySteer } from '../../access/steering.ts';
import { newId } from '../../../platform/ids.ts';
import type { AuthorizedCall } from '../../../platform/operations/operation.ts';
import { admitGoal } from '../../logic/language/admit.ts';
import { variablesOf } from '../../logic/language/terms.ts';
import type { ActionRequest } from '../scheduler/firing/action.ts';
import { referencesIn } from '../scheduler/firing/references.ts';
import { assertMayRun } from '../runtime/agents.ts';
import { assertMayFire, prepareAction } from '../scheduler/firing/prepare.ts';
import { digestOfMatch, type Trigger, type TriggerDefinition } from './trigger-store.ts';
import { reachedBy, settingFor, TOO_MANY_MATCHES } from './watch.ts';
import type { TriggerParts } from './firing.ts';

const MOST_PER_AGENT = 200;
/** The stored reason is also what says who paused a trigger. */
const PAUSED_BY_HAND = 'It was paused by hand.';
export const PAUSED_BY_OPERATOR = 'The operator paused it.';

/** Its goal is Prolog, and each distinct set of values for the goal's variables is one match. */
interface TriggerRequest extends Omit<TriggerDefinition, 'id' | 'created_at' | 'action'> {
  /** A tool or a plan to run, or what to tell Reflection. */
  action: ActionRequest | { reflect: string };
  /** Whether what matches already fires too. By default only later matches do. */
  fire_existing?: boolean;
}

function assertMayRestart({ name, reason }: Trigger, { caller }: AuthorizedCall): void {
  if (reason !== PAUSED_BY_OPERATOR || caller.role !== 'agent') return;
  throw new GovernorError(
    'PAUSED_BY_OPERATOR',
    `The operator paused trigger "${name}", and only they can resume or replace it.`,
  );
}

export type Triggers = ReturnType<typeof createTriggers>;

/** `refresh` is called when an agent's triggers have changed. */
export function createTriggers(parts: TriggerParts, refresh: (agentId: string) => void) {
  const { store, logic, ledger, firer, now } = parts;

  function named(agentId: string, name: string): Trigger {
    const trigger = store.named(agentId, name);
    if (trigger) return trigger;
    throw new GovernorError(
      'UNKNOWN_TRIGGER',
      `There is no trigger "${name}". governor_triggers lists them.`,
    );
  }

  function assertRoomFor(agentId: string, name: string): void {
    if (store.of(agentId).filter((other) => other.name !== name).length < MOST_PER_AGENT) return;
    throw new GovernorError(
      'TOO_MANY_TRIGGERS',
      `An agent may have ${MOST_PER_AGENT} triggers. Remove one with governor_remove_trigger.`,
    );
  }

  /** Throws for a goal that fails or has too many matches, so no such trigger is stored. */
  async function matchesNow(trigger: Omit<TriggerDefinition, 'action'>): Promise<string[]> {
    const setting = await settingFor(parts, trigger.agent_id, trigger.namespace, reachedBy(parts, trigger));
    const { answers, truncated } = await logic.query({ ...setting, goal: trigger.goal });
    if (truncated) throw new GovernorError('TOO_MANY_MATCHES', TOO_MANY_MATCHES);
    return [...new Set(answers.map(({ bindings }) => digestOfMatch(bindings)))];
  }

  async function actionFor(request: TriggerRequest, id: string, call: AuthorizedCall) {
    const { agent_id: agentId, name, goal, action } = request;
    if ('reflect' in action) {
      await assertMaySteer(ledger, call);
      return action;
    }
    const variables = [...variablesOf(admitGoal(goal).term)].filter((one) => !one.startsWith('_'));
    const stray = referencesIn(action).find(
      ({ path: [root, field = ''] }) => root === 'match' && !variables.includes(field),
    );
    if (stray) {
      throw new GovernorError(
        'INVALID_ARGUMENTS',
        `The $ref in ${stray.at.join('.')} names no variable of the goal. It has: ${variables.join(', ') || 'none'}.`,
      );
    }
    return prepareAction(parts, action, { id, agentId, title: `Trigger ${name}`, hasMatch: true }, call);
  }

  /** Closes the session that was opened for its purchases. Nothing waits for that. */
  function retire({ action, name }: TriggerDefinition): void {
    if ('reflect' in action) return;
    firer
      .retire(action)
      .catch((error: unknown) =>
        parts.log(`The session of trigger "${name}" stays open: ${messageOf(error)}`),
      );
  }

  firer.onEnded(({ owner_id }) => {
    const trigger = store.withId(owner_id);
    if (trigger?.status === 'completed' && !firer.firings.isBusy(owner_id)) retire(trigger);
  });

  function erase({ id }: Trigger): void {
    store.remove(id);
    firer.firings.forget(id);
  }

  function announce(agentId: string): void {
    refresh(agentId);
    parts.onChange();
  }

  return {
    of: store.of,
    named,
    /** The triggers that Governor itself paused, across all agents. */
    stalled: () => store.pausedExcept([PAUSED_BY_HAND, PAUSED_BY_OPERATOR]),

    /** Replaces the agent's trigger of that name. Throws, and adds nothing, if its goal or its action cannot run. */
    async add({ fire_existing, ...request }: TriggerRequest, call: AuthorizedCall) {
      const { agent_id, name } = request;
      const fields = { ...request, id: `trigger-${newId(now())}`, created_at: now() };
      await assertMayRun(ledger, agent_id);
      assertRoomFor(agent_id, name);
      const earlier = store.named(agent_id, name);
      if (earlier) assertMayRestart(earlier, call);
      const matches = await matchesNow(fields);
      const definition = { ...fields, action: await actionFor(request, fields.id, call) };

      const replaced = store.transact(() => {
        assertRoomFor(agent_id, name);
        const old = store.named(agent_id, name);
        if (old) erase(old);
        store.insert(definition);
        if (!fire_existing) store.markSeen(definition.id, matches);
        return old;
      });
      announce(agent_id);
      if (replaced) retire(replaced);
      return { name, already_matching: matches.length };
    },

    /** Matches that appeared during the pause do not fire. */
    async resume(trigger: Trigger, call: AuthorizedCall): Promise<void> {
      const { id, action, agent_id } = trigger;
      if (trigger.status !== 'paused') return;
      assertMayRestart(trigger, call);
      await ('reflect' in action ? assertMaySteer(ledger, call) : assertMayFire(parts, action, call));
      const matches = await matchesNow(trigger);
      store.transact(() => {
        const current = store.withId(id);
        if (current?.status !== 'paused') return;
        assertMayRestart(current, call);
        store.markSeen(id, matches);
        store.saveState({ ...current, status: 'active', reason: null });
      });
      announce(agent_id);
    },

    /** The operator's pause replaces any other. */
    pause({ id, agent_id }: Trigger, { caller }: AuthorizedCall): void {
      const reason = caller.role === 'agent' ? PAUSED_BY_HAND : PAUSED_BY_OPERATOR;
      store.transact(() => {
        const current = store.withId(id);
        if (current?.status === 'paused' && caller.role !== 'agent') store.saveState({ ...current, reason });
        if (store.pause(id, reason)) firer.firings.stop(id, 'Its trigger was paused.');
      });
      announce(agent_id);
    },

    remove(trigger: Trigger): void {
      store.transact(() => erase(trigger));
      announce(trigger.agent_id);
      retire(trigger);
    },

    stopFirings(agentId: string): void {
      for (const { id } of store.of(agentId)) firer.firings.stop(id, 'The loop was turned off.');
    },
  };
}
