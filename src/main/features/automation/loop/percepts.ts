// Sensors that keep facts current with no model: percept(Name, Value), and percept_changed(Name, Old, New, Time).
import { GovernorError } from '../../../../shared/errors.ts';
import { isPublic } from '../../../../shared/networks.ts';
import { repeat, type Repeater } from '../../../platform/timing/repeater.ts';
import { unlessAborted } from '../../../platform/timing/waiting.ts';
import { worldOf } from '../runtime/agents.ts';
import { createPoller } from '../runtime/poller.ts';
import {
  createPerceptStore,
  type Percept,
  type PerceptDefinition,
  type PerceptSource,
  type PerceptValue,
} from './percept-store.ts';
import { readPercept } from './read-percept.ts';
import type { LoopParts } from './parts.ts';

const MOST_PER_AGENT = 50;
const CHANGES_KEPT = 1_000;
const POLL_TIMEOUT_MS = 20_000;
const POLL_MS = 1_000;
const IDLE_MS = 30_000;

/** Public RPC nodes are rate limited, and payments have the first claim on that limit. */
const LEAST_PUBLIC_WALLET_SECONDS = 10;

export function createPercepts(parts: LoopParts) {
  const { sessions, logic, now, onChange, log } = parts;
  const store = createPerceptStore(parts.database);
  let closing = new AbortController();
  let repeater: Repeater | undefined;

  async function read(agentId: string, source: PerceptSource, stop: AbortSignal): Promise<PerceptValue> {
    const timeout = AbortSignal.timeout(POLL_TIMEOUT_MS);
    const signal = AbortSignal.any([stop, timeout]);
    try {
      return await unlessAborted(signal, () => readPercept(parts, agentId, source, signal));
    } catch (error) {
      if (!timeout.aborted) throw error;
      throw new GovernorError(
        'PERCEPT_FAILED',
        `No reading came within ${POLL_TIMEOUT_MS / 1000} s. Try again.`,
      );
    }
  }

  const setFact = ({ agent_id, namespace, name }: Percept, value?: PerceptValue) =>
    logic.write(worldOf(agent_id, namespace), {
      remove: { predicate: 'percept/2', subject: name },
      facts: value === undefined ? [] : [{ name: 'percept', args: [name, value] }],
      tag: 'percept',
    });

  async function pollOnce(percept: Percept, stop: AbortSignal): Promise<Percept> {
    const { agent_id, namespace, name, source } = percept;
    const value = await read(agent_id, source, stop);
    if (!store.has(percept)) return percept;
    if (value === percept.value) return { ...percept, problem: null };
    await setFact(percept, value);
    const change = { name: 'percept_changed', args: [name, percept.value, value, now()] };
    logic.record(worldOf(agent_id, namespace), [change], CHANGES_KEPT);
    return { ...percept, value, changed_at: now(), problem: null };
  }

  async function poll(percept: Percept, stop: AbortSignal): Promise<void> {
    const polled = await pollOnce(percept, stop).catch((error: unknown) => {
      if (stop.aborted) return percept;
      if (error instanceof GovernorError) return { ...percept, problem: error.message };
      throw error;
    });
    if (polled.value === percept.value && polled.problem === percept.problem) return;
    store.saveValue(polled);
    onChange();
  }

  function periodMs({ source, every_seconds }: Percept): number {
    const isRemote = source.type === 'wallet_balance' && isPublic(source.network);
    return 1000 * Math.max(every_seconds, isRemote ? LEAST_PUBLIC_WALLET_SECONDS : 0);
  }

  const poller = createPoller<Percept>(parts, {
    periodMs,
    poll,
    failureOf: ({ name, agent_id }) => `Percept "${name}" of ${agent_id} failed`,
  });

  function pollDue(): number {
    const percepts = store.running();
    poller.pollDue(percepts);
    return percepts.length > 0 ? POLL_MS : IDLE_MS;
  }

  async function remove(percept: Percept): Promise<void> {
    store.remove(percept);
    await setFact(percept);
    onChange();
  }

  function assertMayAdd({ agent_id, name }: PerceptDefinition): void {
    if (sessions.modeOf(agent_id) !== 'full')
      throw new GovernorError('LOOP_DISABLED', 'Percepts need the loop. Call governor_enable first.');
    if (store.of(agent_id).filter((other) => other.name !== name).length < MOST_PER_AGENT) return;
    throw new GovernorError(
      'TOO_MANY_PERCEPTS',
      `An agent may have ${MOST_PER_AGENT} percepts. Remove one first.`,
    );
  }

  parts.driver.whileDriving(() => {
    repeater = repeat('The polling of percepts', async () => pollDue(), log);
    return async () => {
      closing.abort();
      await repeater?.close();
      // An instance that no longer drives still takes the first reading of a new percept.
      closing = new AbortController();
    };
  });

  return {
    of: store.of,
    named: store.named,
    remove,

    /** Takes the first reading at once, and adds nothing if that fails. One of the same name is replaced. */
    async add(definition: PerceptDefinition): Promise<Percept> {
      assertMayAdd(definition);
      const value = await read(definition.agent_id, definition.source, closing.signal);
      const old = store.named(definition.agent_id, definition.name);
      if (old) await remove(old);
      assertMayAdd(definition);
      const percept = store.insert({ ...definition, value, changed_at: now(), problem: null });
      poller.markPolled(percept);
      await setFact(percept, value).catch((error: unknown) => {
        store.remove(percept);
        throw error;
      });
      repeater?.wake();
      onChange();
      return percept;
    },
  };
}
