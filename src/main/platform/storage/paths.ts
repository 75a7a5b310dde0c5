import path from 'node:path';

/** True of the folder itself too. Between two drives on Windows, the way is absolute and has no "..". */
export function isInside(folder: string, target: string, rules = path): boolean {
  const way = rules.relative(folder, target);
  return way.split(rules.sep)[0] !== '..' && !rules.isAbsolute(way);
}
