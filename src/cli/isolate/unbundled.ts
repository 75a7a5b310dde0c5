import { globSync } from 'node:fs';

/**
 * Packages that stay in node_modules, each with the files that a desktop package or the isolated service takes from
 * there. These and the client's are the only `dependencies`: whatever is bundled is a development package.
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

/** Adds the manifest and the licence of each package that has a file among `files`. */
export function withLicences(files: string[], folder: string): string[] {
  const packages = new Set(
    files.map((file) => /^(@[^\\/]+[\\/])?[^\\/]+/.exec(file)?.[0].replace('\\', '/')),
  );
  const papers = [...packages].map((name) => `${name}/{package.json,LICEN*}`);
  return [...files, ...globSync(papers, { cwd: folder })];
}
