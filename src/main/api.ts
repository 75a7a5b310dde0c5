// The registry. IPC, HTTP, OpenAPI, MCP, the CLI and the built-in agent's tools all derive from this list.
import { agentOperations } from './features/access/agent-operations.ts';
import { custodyOperations } from './features/access/custody-operations.ts';
import { delegationOperations } from './features/access/delegation-operations.ts';
import { policyOperations } from './features/access/policy-operations.ts';
import { runOperations } from './features/agents/agent/operations.ts';
import { geminiOperations } from './features/agents/gemini/operations.ts';
import { scoutOperations } from './features/agents/scout/operations.ts';
import { loopOperations } from './features/automation/loop/operations.ts';
import { schedulerOperations } from './features/automation/scheduler/operations.ts';
import { workflowOperations } from './features/automation/workflows/operations.ts';
import { backupOperations } from './features/backup/operations.ts';
import { diskOperations } from './features/disk/operations.ts';
import { gatewayOperations } from './features/gateway/operations.ts';
import { governanceOperations } from './features/governance/operations/operations.ts';
import { guardOperations } from './features/guards/operations.ts';
import { localNetworkOperations } from './features/local-network/operations.ts';
import { logicOperations } from './features/logic-tools/operations.ts';
import { modelOperations } from './features/models/operations.ts';
import { alertOperations } from './features/monitoring/alerts/operations.ts';
import { attentionOperations } from './features/monitoring/attention-operations.ts';
import { doctorOperations } from './features/monitoring/doctor/operations.ts';
import { overviewOperations } from './features/monitoring/overview-operations.ts';
import { auditOperations } from './features/reports/audit-operations.ts';
import { historyOperations } from './features/reports/history/operations.ts';
import { reportOperations } from './features/reports/operations.ts';
import { requestOperations } from './features/requests/operations.ts';
import { runwayOperations } from './features/runway/operations.ts';
import { sellerOperations } from './features/sellers/operations.ts';
import { gateOperations } from './features/spending/purchase-operations.ts';
import { sessionOperations } from './features/spending/session-operations.ts';
import { vendorOperations } from './features/vendor/operations/operations.ts';
import { networkOperations } from './features/wallets/network-operations.ts';
import { transferOperations } from './features/wallets/transfer-operations.ts';
import { walletOperations } from './features/wallets/wallet-operations.ts';
import { webhookOperations } from './features/webhooks/operations.ts';
import type { ApiOf } from './platform/operations/operation.ts';

export const operations = [
  ...overviewOperations,
  ...attentionOperations,
  ...alertOperations,
  ...webhookOperations,
  ...sessionOperations,
  ...sellerOperations,
  ...gateOperations,
  ...requestOperations,
  ...gatewayOperations,
  ...modelOperations,
  ...runwayOperations,
  ...scoutOperations,
  ...runOperations,
  ...loopOperations,
  ...schedulerOperations,
  ...workflowOperations,
  ...geminiOperations,
  ...logicOperations,
  ...guardOperations,
  ...governanceOperations,
  ...agentOperations,
  ...delegationOperations,
  ...policyOperations,
  ...custodyOperations,
  ...networkOperations,
  ...walletOperations,
  ...localNetworkOperations,
  ...transferOperations,
  ...historyOperations,
  ...reportOperations,
  ...auditOperations,
  ...backupOperations,
  ...diskOperations,
  ...doctorOperations,
  ...vendorOperations,
];

export type Api = ApiOf<(typeof operations)[number]>;
