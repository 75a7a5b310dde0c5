// Lists, calls and watches the tools that each agent has.
import { randomUUID } from 'node:crypto';
import type { Tool } from '@modelcontextprotocol/server';
import type { Reply } from '../../../../shared/reply.ts';
import { operations } from '../../../api.ts';
import { isUpstreamTool } from '../../../features/gateway/separator.ts';
import type { Governor } from '../../../governor.ts';
import { canonicalName, replyToFailure } from '../../../platform/operations/dispatch.ts';
import type { AgentCaller, Watch } from '../../../platform/operations/operation.ts';
import { mayNeedReading, readArguments } from './arguments.ts';
import { ownTools, toolFor } from './tools.ts';

/** Checks are batched, because the journal may grow thousands of times a second and grants are rare. */
const CHECK_DELAY_MS = 200;

interface ToolList {
  tools: Tool[];
  /** It changes whenever the tools do. */
  version: string;
}

export function createAgentTools(governor: Governor) {
  const lists = new Map<string, ToolList>();
  const watchers = new Map<string, Set<() => void>>();
  let stops: (() => void)[] = [];
  let timer: NodeJS.Timeout | undefined;

  /** Notifies the agent's watchers if the list differs from the last one. */
  async function list(agentId: string): Promise<ToolList> {
    const [given, mayGovern, granted] = await Promise.all([
      governor.toolsGivenTo(agentId),
      governor.hasGovernanceTools(agentId),
      governor.upstreamToolsFor(agentId),
    ]);
    const tools = [...ownTools(operations, { tools: given, mayGovern }), ...granted.map(toolFor)];
    const last = lists.get(agentId);
    if (last?.tools.length === tools.length && last.tools.every((tool, index) => tool === tools[index]))
      return last;
    const current = { tools, version: randomUUID() };
    lists.set(agentId, current);
    if (last) for (const listener of watchers.get(agentId) ?? []) listener();
    return current;
  }

  async function argumentsFor(agentId: string, spelling: string, input: Record<string, unknown>) {
    if (!mayNeedReading(input)) return input;
    const name = canonicalName(spelling);
    const offered = isUpstreamTool(name) ? await governor.upstreamToolsFor(agentId) : operations;
    const operation = offered.find((one) => canonicalName(one.name) === name);
    return operation ? readArguments(input, toolFor(operation).inputSchema) : input;
  }

  function scheduleCheck(): void {
    timer ??= setTimeout(() => {
      timer = undefined;
      for (const agentId of watchers.keys()) list(agentId).catch(() => {});
    }, CHECK_DELAY_MS).unref();
  }

  return {
    list,

    call: (
      caller: AgentCaller,
      name: string,
      input: Record<string, unknown>,
      watch?: Watch,
    ): Promise<Reply> =>
      argumentsFor(caller.agentId, name, input)
        .then((read) => governor.dispatchInSession(caller, name, read, watch))
        .catch((error: unknown) => replyToFailure(error, governor.log)),

    watch(agentId: string, listener: () => void): () => void {
      if (watchers.size === 0)
        stops = [governor.onChange(scheduleCheck), governor.onUpstreamToolsChange(scheduleCheck)];
      const listeners = watchers.get(agentId) ?? new Set();
      watchers.set(agentId, listeners.add(listener));
      return () => {
        if (!listeners.delete(listener)) return;
        if (listeners.size === 0) watchers.delete(agentId);
        if (watchers.size === 0) for (const stop of stops) stop();
      };
    },
  };
}
