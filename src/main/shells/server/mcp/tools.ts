import type { Tool, ToolAnnotations } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { identifier } from '../../../../shared/fields.ts';
import { BUYING_TOOLS, isGiven } from '../../../../shared/tool-sets.ts';
import type { Operation } from '../../../platform/operations/operation.ts';
import { schemaOf } from '../openapi.ts';
import { outputSchemaFor, withoutNoise } from './schemas.ts';

/** A write may delete a fact or cancel a schedule, so no write is marked as non-destructive. */
const ANNOTATIONS: Record<Operation['effect'], ToolAnnotations> = {
  read: { readOnlyHint: true, openWorldHint: false },
  write: { readOnlyHint: false },
  spend: { readOnlyHint: false, destructiveHint: true, openWorldHint: true },
};

const impliedSession = identifier.optional().describe('Leave it out to use your current session');

function inputSchemaFor({ name, input, upstream }: Operation): object {
  if (upstream) {
    const { properties, required } = upstream.inputSchema;
    return {
      ...upstream.inputSchema,
      properties: { ...properties, session_id: { type: 'string', description: impliedSession.description } },
      required: required.filter((field) => field !== 'session_id'),
    };
  }
  // Only the operator needs agent_id, so agents are not offered it.
  const { agent_id, ...fields } = input.shape;
  if ('session_id' in fields && name !== 'start_session') fields.session_id = impliedSession;
  return withoutNoise(schemaOf(z.strictObject(fields)));
}

const described = new WeakMap<Operation, Tool>();

export function toolFor(operation: Operation): Tool {
  const { name, description, effect, output, upstream } = operation;
  const tool = described.get(operation) ?? {
    name,
    description,
    inputSchema: { ...inputSchemaFor(operation), type: 'object' },
    outputSchema: outputSchemaFor(output),
    annotations: upstream && effect !== 'spend' ? upstream.hints : ANNOTATIONS[effect],
  };
  described.set(operation, tool);
  return tool;
}

const briefly = new WeakMap<Tool, Tool>();

/** With no output schema, which a model does not need, and no task list, which is of use only with Runway's tools. */
function briefToolFor(operation: Operation): Tool {
  const whole = toolFor(operation);
  const { outputSchema, inputSchema, ...rest } = whole;
  const { task_list, limits, ...properties } = inputSchema.properties ?? {};
  const brief = briefly.get(whole) ?? { ...rest, inputSchema: { ...inputSchema, properties } };
  briefly.set(whole, brief);
  return brief;
}

export interface ToolGrant {
  /** The sets and tools beside the buying set; null for all. */
  tools: readonly string[] | null;
  mayGovern: boolean;
}

export function ownTools(operations: readonly Operation[], { tools, mayGovern }: ToolGrant): Tool[] {
  return operations.flatMap((operation) => {
    const { name, roles, grant, forHost } = operation;
    if (!roles.includes('agent') || forHost) return [];
    if (grant ? mayGovern : isGiven(name, tools)) return toolFor(operation);
    return BUYING_TOOLS.includes(name) ? briefToolFor(operation) : [];
  });
}
