import type { Tool, ToolAnnotations } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { identifier } from '../../../../shared/fields.ts';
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

export function ownTools(operations: readonly Operation[], mayGovern: boolean): Tool[] {
  return operations
    .filter(({ roles, grant, forHost }) => roles.includes('agent') && !forHost && (!grant || mayGovern))
    .map(toolFor);
}
