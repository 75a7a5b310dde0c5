// Gives the service a copy of this Governor that only root can change.
import { globSync, mkdirSync, statSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, dirname, join, relative } from 'node:path';
import { ISOLATED } from '../../main/platform/storage/isolation.ts';
import { isInside } from '../../main/platform/storage/paths.ts';
import { packageRoot } from '../package-root.ts';
import { failed, moveDurably, remove, run, type User } from './system.ts';
import { UNBUNDLED, withLicences } from './unbundled.ts';

export const COMMAND = join(ISOLATED.program, 'governor');
const DRAFT = `${ISOLATED.program}.new`;

/** Links are followed, so that nothing in the copy leads back to a file of the operator's. */
function copy(from: string, to: string): void {
  mkdirSync(dirname(to), { recursive: true });
  run('cp', ['--recursive', '--dereference', '--no-target-directory', '--reflink=auto', from, to]);
}

/** Takes each package from the nearest node_modules that has it, as Node would. */
function copyPackages(root: string, to: string): void {
  mkdirSync(to);
  const folders = createRequire(join(root, 'package.json')).resolve.paths('better-sqlite3') ?? [];
  for (const patterns of Object.values(UNBUNDLED)) {
    const cwd = folders.find((folder) => globSync(patterns, { cwd: folder }).length > 0);
    // A chain that cannot run on this machine has no package.
    if (!cwd) continue;
    const files = withLicences(globSync(patterns, { cwd }), cwd).filter((name) =>
      statSync(join(cwd, name)).isFile(),
    );
    run('cp', ['--dereference', '--parents', '--target-directory', to, '--', ...new Set(files)], { cwd });
  }
}

/** Copies the runtime and the package. Gives their places in the copy. */
function copyInstallation(root: string): [runtime: string, app: string] {
  const desktop = dirname(process.execPath);
  if (process.versions.electron && isInside(desktop, root)) {
    copy(desktop, join(DRAFT, 'desktop'));
    return [join('desktop', basename(process.execPath)), join('desktop', relative(desktop, root))];
  }
  copy(process.execPath, join(DRAFT, 'node'));
  for (const name of ['package.json', 'bin', 'dist', 'examples', 'plugins', 'scripts/setup/processes.js'])
    copy(join(root, name), join(DRAFT, 'app', name));
  copyPackages(root, join(DRAFT, 'app/node_modules'));
  return ['node', 'app'];
}

/** Makes the copy beside the one in use, and checks that the service's user can run it. */
export function prepareProgram(service: User): void {
  if (import.meta.filename.endsWith('.ts'))
    throw failed(
      'This checkout has changed since it was built. Build it first, without sudo: npm run prepare',
    );
  remove(DRAFT);
  mkdirSync(DRAFT, { recursive: true, mode: 0o700 });
  const [runtime, app] = copyInstallation(packageRoot());
  const script = `#!/bin/sh\nhere=\${0%/*}\nELECTRON_RUN_AS_NODE=1 exec "$here/${runtime}" "$here/${app}/bin/governor.js" "$@"\n`;
  writeFileSync(join(DRAFT, basename(COMMAND)), script, { mode: 0o755 });
  run('chmod', ['-R', 'u=rwX,go=rX,a-s', DRAFT]);
  run(join(DRAFT, basename(COMMAND)), ['--version'], { uid: service.uid, gid: service.gid });
  run('sync', ['--file-system', DRAFT]);
}

/** For while the service is stopped. */
export function switchProgram(): void {
  remove(ISOLATED.program);
  moveDurably(DRAFT, ISOLATED.program);
}

export const discardProgram = () => remove(DRAFT);

export const removeProgram = () => [DRAFT, ISOLATED.program].forEach(remove);
