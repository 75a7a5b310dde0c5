import { buildDistIfStale } from '../build/dist.ts';
import { ensurePgBouncer, ensurePostgres, ensurePython, ensureTerminalTools } from '../setup/linux.ts';
import { run, say } from '../setup/processes.js';

const filters = process.argv.slice(2);

await ensurePython();
await ensurePostgres();
await ensurePgBouncer();
// The examples import the package, as its users do.
await buildDistIfStale();
await ensureTerminalTools();

// Both suites often wait, so together they keep the cores busy.
const [core, windows] = await Promise.all([
  run(process.execPath, ['node_modules/vitest/vitest.mjs', 'run', ...filters]),
  filters.length === 0 ? run(process.execPath, ['scripts/tasks/e2e.ts']) : 0,
]);
if (core !== 0) say("The core's tests failed.");
if (windows !== 0) say('The window tests failed.');
process.exit(core || windows);
