// Compiles the local Base's own contracts. The result is committed, so that no install or build needs the compiler.
import { hash } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { sync as spawn } from 'cross-spawn';
import { z } from 'zod';

const FOLDER = 'src/main/local/base/contracts';
const COMPILER = 'solc@0.8.39';

const content = readFileSync(`${FOLDER}/Contracts.sol`, 'utf8');
const input = JSON.stringify({
  language: 'Solidity',
  sources: { source: { content } },
  settings: {
    viaIR: true,
    evmVersion: 'cancun',
    optimizer: { enabled: true },
    metadata: { appendCBOR: false },
    outputSelection: { '*': { '*': ['evm.deployedBytecode.object'] } },
  },
});
const { stdout, stderr } = spawn('npx', ['--yes', COMPILER, '--standard-json'], { input, encoding: 'utf8' });

const code = z
  .object({ evm: z.object({ deployedBytecode: z.object({ object: z.string() }) }) })
  .transform(({ evm }) => `0x${evm.deployedBytecode.object}`);
const output = z
  .object({ contracts: z.object({ source: z.object({ Permit2: code, UptoProxy: code, Multicall: code }) }) })
  .safeParse(JSON.parse(/^\{.*/m.exec(stdout)?.[0] ?? 'null'));
if (!output.success) throw new Error(`${COMPILER} did not compile the contracts.\n${stdout}${stderr}`);

const compiled = { sourceHash: hash('sha256', content), ...output.data.contracts.source };
writeFileSync(`${FOLDER}/compiled.json`, `${JSON.stringify(compiled, null, 2)}\n`);
