// loop.sqlite3: sessions, triggers, percepts, Reflection and the scheduler's tasks.
import { join } from 'node:path';
import { GATEWAY_TABLES } from '../../gateway/store.ts';
import { WORKFLOW_TABLES } from '../workflows/run/tables.ts';
import type { Format } from '../../../platform/storage/database.ts';
import { SCHEDULER_TABLES } from '../scheduler/tables.ts';
import { PERCEPT_TABLES } from './percept-store.ts';
import { REFLECTION_TABLES } from './reflection-store.ts';
import { CACHE_TABLES } from './result-cache.ts';
import { SESSION_TABLES } from '../runtime/sessions.ts';
import { TRIGGER_TABLES } from './trigger-store.ts';

const TABLES = [
  SCHEDULER_TABLES,
  SESSION_TABLES,
  TRIGGER_TABLES,
  PERCEPT_TABLES,
  REFLECTION_TABLES,
  CACHE_TABLES,
  WORKFLOW_TABLES,
  GATEWAY_TABLES,
];

export const LOOP_FORMAT: Format = {
  name: 'loop database',
  applicationId: 0x47_56_4c_50,
  migrations: [TABLES.join('\n')],
};

export const loopPath = (dataDir: string) => join(dataDir, 'loop.sqlite3');
