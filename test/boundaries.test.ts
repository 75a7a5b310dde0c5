import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';

const CASES = [
  ['src/main/shells/desktop/a.ts', "import 'electron';", true],
  ['src/main/shells/server/a.ts', "import 'electron';", false],
  ['src/cli/a.ts', "import '../main/shells/desktop/windows.ts';", false],
  ['src/cli/b.ts', "import '../main/governor.ts';", true],
  ['src/main/governor.ts', "import './shells/server/serve.ts';", false],
  ['src/main/features/spending/a.ts', "import '../../governor.ts';", false],
  ['src/main/features/spending/b.ts', "import '../../core/ledger/ledger.ts';", true],
  ['src/main/features/spending/c.ts', "import '../access/ownership.ts';", true],
  ['src/main/features/access/a.ts', "export type { A } from '../vendor/a.ts';", false],
  ['src/main/features/unlisted/a.ts', "import '../../platform/digest.ts';", false],
  ['src/main/core/gate/a.ts', "export * from '../../payments/solana/rpc.ts';", false],
  ['src/main/platform/storage/a.ts', "await import('../../core/custody/key.ts');", false],
  ['src/main/features/vendor/a.ts', "import '../../core/ledger/ledger.ts';", false],
  ['src/main/features/vendor/b.ts', "import '../../core/custody/vault.ts';", true],
  ['src/main/core/ledger/rules/a.ts', "import 'node:fs';", false],
  ['src/main/core/ledger/rules/b.ts', "import 'better-sqlite3';", false],
  ['src/main/core/ledger/rules/c.ts', "import '../../../platform/storage/database.ts';", false],
  ['src/main/features/runway/one/a.ts', "import '../two/b.ts';", false],
  ['src/main/features/runway/two/a.ts', "export type { B } from '../one/b.ts';", false],
  ['src/main/features/runway/three/a.ts', "import '../one/a.ts';", true],
  ['src/main/features/wallets/a.ts', "import '../../payments/solana/rpc.ts';", false],
  ['src/main/features/wallets/b.ts', "import '@solana/web3.js';", false],
  ['src/main/features/wallets/c.ts', "import '../../payments/families.ts';", true],
  ['src/main/features/spending/d.ts', "export type { A } from '../../core/ledger/rules/books.ts';", false],
  ['src/main/core/audit/a.ts', "import '../ledger/rules/books.ts';", true],
  ['src/shared/a.ts', "import 'node:path';", false],
  ['src/shared/b.ts', "import '../main/platform/http/listen.ts';", false],
  ['src/renderer/a.ts', "import '../main/api.ts';", false],
  ['src/renderer/b.ts', "export type { Api } from '../main/api.ts';", true],
  ['src/renderer/c.ts', 'export const home = process.env.HOME;', false],
  ['src/main/platform/storage/a.test.ts', "import '../../governor.ts';", true],
] as const;

const project = mkdtempSync(join(tmpdir(), 'governor-boundaries-'));
let refusedFiles: string[];

beforeAll(() => {
  for (const path of ['.oxlintrc.json', 'package.json', 'scripts/lint']) {
    cpSync(path, join(project, path), { recursive: true });
  }
  for (const [file, source] of CASES) {
    mkdirSync(dirname(join(project, file)), { recursive: true });
    writeFileSync(join(project, file), source);
  }
  const linter = [resolve('node_modules/oxlint/bin/oxlint'), '--format=json', 'src'];
  const { stdout } = spawnSync(process.execPath, linter, { cwd: project, encoding: 'utf8' });
  refusedFiles = JSON.parse(stdout).diagnostics.map((one) => one.filename);
});
afterAll(() => rmSync(project, { recursive: true }));

test.each(CASES)('%s: %s is allowed: %s', (file, _source, allowed) => {
  expect(refusedFiles.includes(file)).toBe(!allowed);
});
