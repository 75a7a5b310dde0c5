// While an agent's loop is on, each of its calls becomes a fact. Nothing here waits for the disk or fails a call.
import { messageOf } from '../../../../shared/errors.ts';
import type { Reply } from '../../../../shared/reply.ts';
import { withoutRepeats } from '../../../platform/without-repeats.ts';
import type { Observe } from '../../../platform/operations/dispatch.ts';
import { OPERATOR_AGENT } from '../../../../shared/built-in-agents.ts';
import type { Fact } from '../../logic/types.ts';
import { worldOf } from '../runtime/agents.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Chains } from './chain-depth.ts';
import type { ResultCache } from './result-cache.ts';

const ACTIVITY_PREDICATES = ['tool_executed/4', 'tool_result_cached/4'];
/** Only the loop writes these predicates, and it keeps only their newest facts. */
export const LOOP_PREDICATES = [...ACTIVITY_PREDICATES, 'percept_changed/4'];
const CALLS_KEPT = 10_000;

/** Calls of these tools are not recorded, so that a trigger cannot fire itself through them. */
const LOOP_TOOLS = /^(governor|scheduler)_/;

function purchaseIn({ data }: Reply): string | null {
  const isDelivered = typeof data === 'object' && data !== null && 'delivered' in data && data.delivered;
  return isDelivered && 'attempt_id' in data && typeof data.attempt_id === 'string' ? data.attempt_id : null;
}

export function createEnrichment(
  { logic, sessions, now, log }: Runtime,
  cache: ResultCache,
  reflex: { chains: Chains; onCallFacts(agentId: string, predicates: string[], depth: number): void },
): Observe {
  const logOnce = withoutRepeats(log);

  function record(agentId: string, tool: string, reply: Reply, depth: number): Reply {
    const time = now();
    const status = reply.ok ? 'ok' : reply.code.toLowerCase();
    const facts: Fact[] = [{ name: 'tool_executed', args: [agentId, tool, time, status] }];
    // Results of the logic tools are not cached, because they are in the fact store already. Nor is a child's token.
    const isWorthKeeping = reply.ok && !tool.startsWith('logic_') && tool !== 'delegate_budget';
    const ref = isWorthKeeping ? (purchaseIn(reply) ?? cache.put(agentId, tool, reply.data, time)) : null;
    if (ref !== null) facts.push({ name: 'tool_result_cached', args: [agentId, tool, ref, time] });

    logic.record(worldOf(agentId, 'default'), facts, CALLS_KEPT);
    reflex.onCallFacts(agentId, ACTIVITY_PREDICATES.slice(0, facts.length), depth);
    if (ref !== null) reply.cache_ref = ref;
    return reply;
  }

  return (tool, operation, { caller, attended, chainDepth = 0 }) => {
    // When the operator calls an agent's tool, it is recorded for the operator's built-in agent. Reads by a window are
    // not recorded.
    const isActingAsAgent = operation?.roles.includes('agent') && !(attended && operation.effect === 'read');
    if (caller.role === 'vendor' || (caller.role === 'operator' && !isActingAsAgent)) return null;
    const agentId = caller.role === 'agent' ? caller.agentId : OPERATOR_AGENT;
    if (sessions.modeOf(agentId) !== 'full' || LOOP_TOOLS.test(tool)) return null;

    const end = reflex.chains.begin(agentId, chainDepth);
    return (reply, input) => {
      end();
      // A question in plain language uses a model, so it does not count towards the tokens saved.
      const usedModel = typeof input === 'object' && input !== null && 'question' in input;
      if (tool === 'logic_query' && reply.ok && !usedModel) sessions.countQuery(agentId);
      try {
        return record(agentId, tool, reply, chainDepth);
      } catch (error) {
        logOnce(`A call was not recorded as a fact: ${messageOf(error)}`);
        return reply;
      }
    };
  };
}
