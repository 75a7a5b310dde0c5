// How the core is bundled, for the command (dist.ts) and for Electron's main process (electron.vite.config.ts).
import { globSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import type { RolldownOptions } from 'rolldown';

/** Files that the core starts by path, as a process or a thread. Each is built under its name here. */
const STARTED_BY_PATH = {
  'prolog-child': 'src/main/features/logic/solver/child.ts',
  ...Object.fromEntries(globSync('src/main/**/*-worker.ts').map((path) => [basename(path, '.ts'), path])),
};

/**
 * Packages that stay in node_modules, each with the files that a desktop package takes from there. These and the
 * client's are the only `dependencies`: whatever is bundled is a development package.
 */
export const UNBUNDLED = {
  '@fontsource/ibm-plex-mono': ['@fontsource/ibm-plex-mono/files/*-latin-{400,600}-normal.woff'],
  '@fontsource/unifont': ['@fontsource/unifont/files/*.woff'],
  '@nomicfoundation/edr': [
    '@nomicfoundation/edr/index.js',
    `@nomicfoundation/edr-${process.platform}-${process.arch}{,-gnu,-msvc}/*.node`,
  ],
  'better-sqlite3': [`better-sqlite3/{lib/**,prebuilds/${process.platform}-${process.arch}.node}`],
  litesvm: ['litesvm/dist/internal.js', `litesvm-${process.platform}-${process.arch}{,-gnu}/*.node`],
  'tiny-secp256k1': ['tiny-secp256k1/lib/{cjs/**,secp256k1.wasm}', 'uint8array-tools/src/cjs/**'],
  // It assigns to undeclared variables, which a module may not.
  'tau-prolog': ['tau-prolog/modules/{core,lists}.js'],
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
