/** What the operator buys by hand is capped like any agent's spending, under this name. */
export const OPERATOR_AGENT = 'operator';

export const GEMINI_AGENT = 'gemini';

/** The operator's workflows run as this agent, unless they name another. */
export const WORKFLOW_AGENT = 'workflow';

/** No outside agent may take one of these names. */
export const BUILT_IN_AGENTS = [OPERATOR_AGENT, GEMINI_AGENT, WORKFLOW_AGENT];
