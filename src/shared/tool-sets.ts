// Which of its tools an agent is shown over MCP. Every tool costs a model tokens on each turn, so a new agent is
// shown only those that a buyer needs. This shapes the list, and is no limit on what a token may call.

export const BUYING_TOOLS = [
  'list_services',
  'purchase_service',
  'paid_fetch',
  'discover_vendors',
  'get_budget',
  'delegate_budget',
  'start_session',
  'governor_enable',
];

export const TOOL_SETS = ['sessions', 'loop', 'workflows', 'guards'] as const;
export type ToolSet = (typeof TOOL_SETS)[number];

function setOf(tool: string): ToolSet {
  if (/^(governor|scheduler|logic)_/.test(tool)) return 'loop';
  if (tool.startsWith('workflow_')) return 'workflows';
  return tool.includes('guard') ? 'guards' : 'sessions';
}

/** `tools` names sets and single tools, and is null for all. */
export const isGiven = (tool: string, tools: readonly string[] | null) =>
  tools === null || tools.includes(tool) || tools.includes(setOf(tool));
