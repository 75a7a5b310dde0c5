import path from 'node:path';

/** The folder counts as inside itself. Between two Windows drives, the relative path is absolute and has no "..". */
export function isInside(folder: string, target: string, rules = path): boolean {
  const way = rules.relative(folder, target);
  return way.split(rules.sep)[0] !== '..' && !rules.isAbsolute(way);
}
