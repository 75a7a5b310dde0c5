import { defineConfig } from '@playwright/test';
import './test/support/no-proxy.ts';

export default defineConfig({
  testDir: 'e2e',
  // The windows share one display, and so one keyboard focus and one clipboard.
  workers: 1,
  timeout: 120_000,
  expect: { timeout: 30_000 },
  forbidOnly: Boolean(process.env.CI),
  // A window can lose a race with its test. One that passes the second time is listed as flaky.
  retries: process.env.CI ? 1 : 0,
  reporter: 'list',
});
