import { z } from 'zod';
import { refused, type Reply } from '../../../../shared/reply.ts';
import type { Dispatch } from '../../../platform/operations/dispatch.ts';
import { describeIssues } from '../../../platform/operations/issues.ts';
import type { Operation } from '../../../platform/operations/operation.ts';
import type { ToolCall, ToolDeclaration } from '../gemini/model.ts';

/** None of them reaches a shell, a URL, a key or the policy, or can open another session. */
export const TOOL_NAMES = [
  'list_services',
  'get_budget',
  'get_runway',
  'purchase_service',
  'get_purchase',
  'summarize_local',
  'discover_vendors',
  'get_vendor_search',
];

/** A seller may send megabytes, and the model is billed for them again on every turn. A full task list fits. */
const MOST_RESULT_CHARACTERS = 100_000;

export interface Toolbox {
  declarations: ToolDeclaration[];
  call(call: ToolCall, signal: AbortSignal): Promise<Reply>;
}

export interface ToolChoice {
  /** Tools to offer in addition to the session's. */
  also?: readonly string[];
  /** Fields that the model is not offered. */
  withheld?: readonly string[];
  /** Fields that Governor fills in for the model, in each tool that has them. */
  fixed?: Record<string, unknown>;
  chainDepth?: number;
  mayGovern?: boolean;
}

/** Offers operations as tools. They are called as the session's agent, and only in that session. */
export function toolboxFor(
  operations: Iterable<Operation>,
  dispatch: Dispatch,
  session: { id: string | null; agent_id: string },
  { also = [], withheld = [], fixed, chainDepth, mayGovern }: ToolChoice = {},
): Toolbox {
  const granted = [...operations].filter(({ grant }) => grant && mayGovern).map(({ name }) => name);
  const names = [...(session.id === null ? [] : TOOL_NAMES), ...also, ...granted];
  const fixedFields = Object.entries({ ...fixed, session_id: session.id ?? undefined });
  // A model that chose its own idempotency key would pay twice when it retried.
  const hidden = ['idempotency_key', ...withheld, ...fixedFields.map(([field]) => field)];
  const tools = [...operations].filter(({ name }) => names.includes(name));
  const declarations = tools.map(({ name, description, input }) => {
    const fields = Object.entries(input.shape).filter(([field]) => !hidden.includes(field));
    return { name, description, input: z.strictObject(Object.fromEntries(fields)) };
  });

  return {
    declarations,
    async call({ name, args }, signal) {
      const tool = declarations.find((declared) => declared.name === name);
      if (!tool) return refused('UNKNOWN_TOOL', `The tools are: ${names.join(', ')}.`);
      const input = tool.input.safeParse(args);
      if (!input.success) return refused('INVALID_ARGUMENTS', describeIssues(input.error));
      const fields = tools.find((one) => one.name === name)?.input.shape ?? {};
      // The raw arguments are passed on, because dispatch decodes them itself.
      const given = Object.assign(
        {},
        args,
        Object.fromEntries(fixedFields.filter(([field]) => field in fields)),
      );
      const caller = { role: 'agent', agentId: session.agent_id } as const;
      return truncated(await dispatch(name, given, { caller, signal, chainDepth }));
    },
  };
}

function truncated(reply: Reply): Reply {
  const json = JSON.stringify(reply.data);
  if (json.length <= MOST_RESULT_CHARACTERS) return reply;
  const beginning = json.slice(0, MOST_RESULT_CHARACTERS).toWellFormed();
  return { ...reply, data: { characters_left_out: json.length - beginning.length, beginning } };
}
