import { globSync, readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';
import { compileCacheFolder } from './src/main/platform/settings/process.ts';
import './test/support/no-proxy.ts';

/** The ledger's suite, which runs on both stores. */
const ON_BOTH_STORES = ['store', 'caps', 'purchase-identity', 'human-control', 'pay', 'disk'];

const FILES = globSync('{src,test}/**/*.test.ts', { exclude: ['test/team/**'] });
const filesWith = (pattern: RegExp) => FILES.filter((path) => pattern.test(readFileSync(path, 'utf8')));

/** Node loads the source itself, which is faster. Only Vite's loader lets a test replace a module or its exports. */
const NATIVE = { experimental: { viteModuleRunner: false, nodeLoader: false } };
const MOCKING = filesWith(/\bvi\.mock\(|^import \* as .*\/src\//m);

/** Files share a process, to load the core once. One that changes or measures its process gets a new one. */
const ALONE = filesWith(/\bvi\.(?!fn|waitFor|waitUntil)|process\.env\.\w+ =|memoryUsage/);

export default defineConfig({
  test: {
    setupFiles: ['src/main/payments/solana/quiet-bigint.ts'],
    // Many tests wait on a process or a disk, so one worker for each core would leave the cores idle.
    maxWorkers: availableParallelism() + 1,
    env: { NODE_COMPILE_CACHE: compileCacheFolder() },
    testTimeout: 60_000,
    hookTimeout: 60_000,
    projects: [
      {
        extends: true,
        test: {
          name: 'sqlite',
          include: ['src/**/*.test.ts', 'test/**/*.test.ts'],
          exclude: ['test/team/**', ...ALONE, ...MOCKING],
          isolate: false,
          ...NATIVE,
        },
      },
      { extends: true, test: { name: 'alone', include: ALONE, exclude: MOCKING, ...NATIVE } },
      { extends: true, test: { name: 'mocking', include: MOCKING } },
      {
        extends: true,
        test: {
          name: 'postgres',
          include: ['test/team/*.test.ts', ...ON_BOTH_STORES.map((name) => `test/${name}.test.ts`)],
          globalSetup: ['test/support/postgres-setup.ts'],
          provide: { isOnPostgres: true },
          isolate: false,
          ...NATIVE,
        },
      },
    ],
  },
});
