// How the core is bundled, for the command (dist.ts) and for Electron's main process (electron.vite.config.ts).
import { globSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import type { RolldownOptions } from 'rolldown';
import { UNBUNDLED } from '../../src/cli/isolate/unbundled.ts';

/** Files that the core starts by path, as a process or a thread. Each is built under its name here. */
const STARTED_BY_PATH = {
  'prolog-child': 'src/main/features/logic/solver/child.ts',
  ...Object.fromEntries(globSync('src/main/**/*-worker.ts').map((path) => [basename(path, '.ts'), path])),
};

/** Native add-ons, and Ink's debugger, which libraries try to load and do without. */
const DONE_WITHOUT = ['bufferutil', 'utf-8-validate', 'pg-native', 'react-devtools-core'];

const REPLACED = {
  // The same code without the search for an add-on, which needs CommonJS.
  'bigint-buffer': 'bigint-buffer/dist/browser.js',
  // Node's own warns on loading, unless it is loaded from node_modules.
  punycode: 'punycode/punycode.js',
  // PDFKit's table of Unicode properties, as code and not as a file beside it.
  '#binary-trie': resolve('node_modules/unicode-properties/binaryTrie.browser.js'),
};

export function coreBundle(entries: Record<string, string>) {
  const external = ['electron', ...Object.keys(UNBUNDLED), ...DONE_WITHOUT];
  return {
    input: { ...entries, ...STARTED_BY_PATH },
    platform: 'node',
    resolve: { alias: REPLACED },
    external: new RegExp(`^(${external.join('|')})(/|$)`),
    // In one folder, so that what is started by path is beside whichever file starts it.
    output: { format: 'es', chunkFileNames: '[name]-[hash].js' },
  } satisfies RolldownOptions;
}
