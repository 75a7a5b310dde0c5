// The registry. IPC, HTTP, OpenAPI, MCP, the CLI and the built-in agent's tools all derive from this list.
import { agentOperations } from './agents/agent/operations.ts';
import { gatewayOperations } from './agents/gateway/operations.ts';
import { geminiOperations } from './agents/gemini/operations.ts';
import { runwayOperations } from './agents/runway/operations.ts';
import { scoutOperations } from './agents/scout/operations.ts';
import { workflowOperations } from './agents/workflows/operations.ts';
import { accessOperations } from './authority/access/operations.ts';
import { custodyOperations } from './authority/custody/operations.ts';
import { policyOperations } from './authority/policy/operations.ts';
import { alertOperations } from './oversight/alerts/operations.ts';
import { auditOperations } from './oversight/audit/operations.ts';
import { backupOperations } from './oversight/backup/operations.ts';
import { doctorOperations } from './oversight/doctor/operations.ts';
import { historyOperations } from './oversight/history/operations.ts';
import { overviewOperations } from './oversight/overview/operations.ts';
import { reportOperations } from './oversight/reports/operations.ts';
import type { ApiOf } from './plumbing/operations/operation.ts';
import { governanceOperations } from './reasoning/governance/operations/operations.ts';
import { guardOperations } from './reasoning/guards/operations.ts';
import { logicOperations } from './reasoning/tools/operations.ts';
import { loopOperations } from './reasoning/loop/operations.ts';
import { schedulerOperations } from './reasoning/scheduler/operations.ts';
import { gateOperations } from './spending/gate/operations.ts';
import { networkOperations } from './spending/networks/network-operations.ts';
import { transferOperations } from './spending/networks/transfer-operations.ts';
import { walletOperations } from './spending/networks/wallet-operations.ts';
import { sellerOperations } from './spending/sellers/operations.ts';
import { sessionOperations } from './spending/sessions/operations.ts';
import { vendorOperations } from './vendor/operations/operations.ts';

export const operations = [
  ...overviewOperations,
  ...alertOperations,
  ...sessionOperations,
  ...sellerOperations,
  ...gateOperations,
  ...gatewayOperations,
  ...runwayOperations,
  ...scoutOperations,
  ...agentOperations,
  ...loopOperations,
  ...schedulerOperations,
  ...workflowOperations,
  ...geminiOperations,
  ...logicOperations,
  ...guardOperations,
  ...governanceOperations,
  ...accessOperations,
  ...policyOperations,
  ...custodyOperations,
  ...networkOperations,
  ...walletOperations,
  ...transferOperations,
  ...historyOperations,
  ...reportOperations,
  ...auditOperations,
  ...backupOperations,
  ...doctorOperations,
  ...vendorOperations,
];

export type Api = ApiOf<(typeof operations)[number]>;
