import { buildDistIfStale } from '../build/dist.ts';
import { prepareDesktop } from '../setup/desktop.ts';
import { ensureNotificationTools, ensurePostgres } from '../setup/linux.ts';
import { runOrExit } from '../setup/processes.js';

await prepareDesktop();
await ensureNotificationTools();
await ensurePostgres();
await buildDistIfStale();
await runOrExit(process.execPath, ['node_modules/@playwright/test/cli.js', 'test', ...process.argv.slice(2)]);
