import module from 'node:module';
import { join } from 'node:path';
import envPaths from 'env-paths';

/** Node's default is the shared temporary folder, where another user could plant compiled code. */
export const compileCacheFolder = () => join(envPaths('governor', { suffix: '' }).cache, 'compiled');

/** Both the CLI and the app call this before they import the core. */
export function prepareProcess(): void {
  module.enableCompileCache(compileCacheFolder());

  // Node would answer this signal by opening its inspector, and with it an unlocked key, to any local program.
  process.on('SIGUSR1', () => {});
}
