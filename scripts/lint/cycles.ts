// Within each folder, the files and subfolders must import each other in one direction. Types count too.
import { globSync, readFileSync } from 'node:fs';
import { join, posix, sep } from 'node:path';

/** The two entries of one folder that an import joins. */
function siblingsOf(file: string, target: string): [string, string] {
  const [from, to] = [file.split('/'), target.split('/')];
  const depth = from.findIndex((name, index) => name !== to[index]) + 1;
  return [from.slice(0, depth).join('/'), to.slice(0, depth).join('/')];
}

function readImports(root: string): Map<string, Set<string>> {
  const imports = new Map<string, Set<string>>();
  for (const path of globSync('src/**/*.{ts,tsx}', { cwd: root, exclude: ['**/*.test.ts'] })) {
    const file = path.replaceAll(sep, '/');
    for (const [, specifier = ''] of readFileSync(join(root, path), 'utf8').matchAll(
      /(?:from |import\(?\s*)'(\.[^']+)'/g,
    )) {
      const [from, to] = siblingsOf(file, posix.join(posix.dirname(file), specifier));
      imports.set(from, (imports.get(from) ?? new Set<string>()).add(to));
    }
  }
  return imports;
}

let imports: Map<string, Set<string>> | undefined;

export function cycleFault(root: string, file: string, target: string): string | null {
  imports ??= readImports(root);
  const [from, to] = siblingsOf(file, target);
  // The layers have a fixed order, which puts `client` between two parts of `main`.
  if (posix.dirname(from) === 'src') return null;
  const paths = new Map([[to, [from, to]]]);
  for (const [reached, path] of paths) {
    if (reached === from)
      return `These import each other: ${path.map((one) => posix.basename(one)).join(' → ')}.`;
    for (const next of imports.get(reached) ?? []) if (!paths.has(next)) paths.set(next, [...path, next]);
  }
  return null;
}
