import type { Tool } from '@modelcontextprotocol/client';
import { printable } from '../../../shared/quoted.ts';
import { isSoundSchema } from '../../payments/x402/input-schema.ts';
import { type ListedTool, listedTool } from './store.ts';

const MOST_NAME_CHARACTERS = 256;
const MOST_DESCRIPTION_CHARACTERS = 4_000;

const OPEN_INPUT = { type: 'object' };

/** Returns null if the tool's name is unusable, or if it runs only as an MCP task, which Governor does not support. */
export function sanitizeTool(tool: Tool, redact: <Value>(value: Value) => Value): ListedTool | null {
  const { name, description = '', inputSchema, annotations = {} } = tool;
  if (name === '' || name.length > MOST_NAME_CHARACTERS || !name.isWellFormed()) return null;
  if (tool.execution?.taskSupport === 'required') return null;
  return {
    name,
    // Invisible characters can carry instructions that a model reads and the operator does not see.
    description: redact(description)
      .slice(0, MOST_DESCRIPTION_CHARACTERS)
      .split('\n')
      .map((line) => printable(line, MOST_DESCRIPTION_CHARACTERS))
      .join('\n')
      .trim(),
    // A client or a model's API may refuse a whole list for one bad schema.
    inputSchema: isSoundSchema(inputSchema) ? redact(inputSchema) : OPEN_INPUT,
    hints: listedTool.shape.hints.parse(annotations),
  };
}
