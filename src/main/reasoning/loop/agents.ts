export { agentMeant, assertMayRun } from '../runtime/agents.ts';
