import { defineConfig } from '@playwright/test';
import { ensureDisplay, hasDisplay } from './scripts/setup/linux.ts';
import './test/support/no-proxy.ts';

const isWorker = process.env.TEST_WORKER_INDEX !== undefined;
if (isWorker) await ensureDisplay();

export default defineConfig({
  testDir: 'e2e',
  // A display has one keyboard focus and one clipboard, so only virtual ones let the tests overlap.
  workers: hasDisplay ? 1 : 2,
  timeout: 120_000,
  expect: { timeout: 30_000 },
  forbidOnly: Boolean(process.env.CI),
  // A window can lose a race with its test. One that passes the second time is listed as flaky.
  retries: process.env.CI ? 1 : 0,
  reporter: 'list',
});
