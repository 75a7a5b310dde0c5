import { nativeTheme } from 'electron';
import { z } from 'zod';
import { THEMES } from '../../../shared/bridge.ts';
import type { Log } from '../../platform/log/log.ts';
import { userFile } from './user-file.ts';

const themeSchema = z.enum(THEMES);

/** Applies the saved theme, and returns a function that sets another. Pages read it as `prefers-color-scheme`. */
export function restoreTheme(log: Log): (chosen: unknown) => void {
  const saved = userFile('theme', themeSchema, 'system', log);
  nativeTheme.themeSource = saved.read();
  return (chosen) => {
    saved.write(themeSchema.parse(chosen));
    nativeTheme.themeSource = saved.read();
  };
}
