import { invalid } from '../../../../shared/errors.ts';
import { fitsFloat } from '../../../../shared/json.ts';
import { anyFactOf, compound } from '../../logic/language/terms.ts';
import { worldOf } from '../runtime/agents.ts';
import type { PerceptSource } from './percept-store.ts';
import { readPercept } from './read-percept.ts';
import { settingFor } from './watch.ts';
import type { Sensor } from '../scheduler/schedule/condition.ts';
import type { LoopParts } from './parts.ts';

export async function readSensor(
  parts: LoopParts,
  agentId: string,
  sensor: Sensor,
  signal?: AbortSignal,
): Promise<number> {
  const { tool = '', args = {}, path = '', facts, namespace = 'default', wallet_balance: network } = sensor;
  if (facts) return countFacts(parts, agentId, namespace, facts);

  const source: PerceptSource = network
    ? { type: 'wallet_balance', network }
    : { type: 'tool', tool, args, path };
  const reading = await readPercept(parts, agentId, source, signal);
  if (typeof reading === 'number') return reading;
  if (!/^-?\d+(\.\d+)?(e[-+]?\d+)?$/i.test(reading))
    throw invalid('sensor.path must lead to a number, an amount or a list.');
  if (fitsFloat(reading)) return Number(reading);
  throw invalid(
    'sensor.path leads to a number with more digits than a sensor can keep. Watch it with a percept, which keeps it as text.',
  );
}

/** It sees what the agent's triggers do: stored facts, rules, and the facts that come from the ledger. */
async function countFacts(
  parts: LoopParts,
  agentId: string,
  namespace: string,
  predicate: string,
): Promise<number> {
  const goal = compound('aggregate_all', 'count', anyFactOf(predicate), { variable: 'Count' });

  const reached = parts.logic.dependencies(goal, [{ world: worldOf(agentId, namespace) }]);
  const { answers } = await parts.logic.query({
    ...(await settingFor(parts, agentId, namespace, reached)),
    goal,
  });
  return Number(answers[0]?.bindings.Count ?? 0);
}
