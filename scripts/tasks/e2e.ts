import { prepareDesktop } from '../setup/desktop.ts';
import { ensureNotificationTools, ensurePostgres, hasDisplay } from '../setup/linux.ts';
import { run, runOrExit } from '../setup/processes.js';

const filters = process.argv.slice(2);
const playwright = ['node_modules/@playwright/test/cli.js', 'test', ...filters];

/** The tests mostly wait, so the whole suite runs in thirds. Each needs a display of its own, for focus and the clipboard. */
const shards =
  filters.length > 0 ? [[]] : [1, 2, 3].map((part) => [`--shard=${part}/3`, `--output=test-results/${part}`]);

const onVirtualDisplay = (shard: string[], index: number) =>
  run('xvfb-run', [
    // Two that look for a free number from the same start can both take it.
    `--server-num=${100 * (index + 1)}`,
    '--auto-servernum',
    '--server-args=-screen 0 1600x1200x24',
    process.execPath,
    ...playwright,
    ...shard,
  ]);

await prepareDesktop();
await ensureNotificationTools();
await ensurePostgres();
if (hasDisplay) await runOrExit(process.execPath, playwright);
else process.exitCode = Math.max(...(await Promise.all(shards.map(onVirtualDisplay))));
