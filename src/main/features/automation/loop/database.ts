// loop.sqlite3: sessions, triggers, percepts, Reflection and the scheduler's tasks.
import { GATEWAY_TABLES } from '../../gateway/store.ts';
import type { Format } from '../../../platform/storage/database.ts';
import { RUNS_UPGRADE, SCHEDULER_TABLES, WORKFLOW_TABLES } from '../runs/tables.ts';
import { SESSION_TABLES } from '../runtime/sessions.ts';
import { LOOP_TABLES, LOOP_UPGRADE } from './tables.ts';

const TABLES = [SCHEDULER_TABLES, SESSION_TABLES, LOOP_TABLES, WORKFLOW_TABLES, GATEWAY_TABLES];

export const LOOP_FORMAT: Format = {
  name: 'loop database',
  applicationId: 0x47_56_4c_50,
  migrations: [TABLES.join('\n'), RUNS_UPGRADE + LOOP_UPGRADE],
};
