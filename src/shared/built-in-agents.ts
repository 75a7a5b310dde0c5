/** What the operator buys by hand is capped like any agent's spending, under this name. */
export const OPERATOR_AGENT = 'operator';

export const GEMINI_AGENT = 'gemini';

/** The operator's workflows run as this agent, unless they name another. */
export const WORKFLOW_AGENT = 'workflow';

/** Payments that a restore rebuilt, and that no known agent made, are booked under this name. */
export const UNKNOWN_AGENT = 'unknown-agent';

/** No outside agent may take one of these names. */
export const BUILT_IN_AGENTS = [OPERATOR_AGENT, GEMINI_AGENT, WORKFLOW_AGENT, UNKNOWN_AGENT];
