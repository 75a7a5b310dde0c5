import type { Network } from '../../shared/networks.ts';

export interface CodexFlags {
  exec?: string | true;
  taskFile?: string;
  session?: string;
  resume?: string | true;
  network?: Network;
  taskList?: string;
  sessionCap?: string;
  perCallCap?: string;
  agent?: string;
  budget?: string;
  cwd?: string;
  model?: string;
  effort?: string;
  sandbox?: string;
  askForApproval?: string;
  toolApproval: string;
  native?: boolean;
  profile?: string;
  plugin?: boolean;
  pluginServer?: boolean;
}

export const TOOL_APPROVALS = ['approve', 'auto', 'writes', 'prompt'];
