import { buildDistIfStale } from '../build/dist.ts';
import { ensurePgBouncer, ensurePostgres, ensurePython, ensureTerminalTools } from '../setup/linux.ts';
import { runOrExit } from '../setup/processes.js';

const filters = process.argv.slice(2);

await ensurePython();
await ensurePostgres();
await ensurePgBouncer();
// The examples import the package, as its users do.
await buildDistIfStale();
await ensureTerminalTools();
await runOrExit(process.execPath, ['node_modules/vitest/vitest.mjs', 'run', ...filters]);
if (filters.length === 0) await import('./e2e.ts');
