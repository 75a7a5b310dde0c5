import { diskStorage } from '../../src/main/platform/storage/feature-storage.ts';
import { createLogic, type LogicOptions } from '../../src/main/features/logic/logic.ts';
import type { Goal, Setting, Status, World } from '../../src/main/features/logic/types.ts';
import { scratchDirectory } from './scratch.ts';
import { onTestFinished } from './teardown.ts';

export const HOME = { owner: 'ada', namespace: 'default' };
/** The deadline is far off, so that a loaded machine fails no test. */
export const SETTING: Setting = {
  pool: 'queries',
  asker: 'ada',
  sources: [{ world: HOME }],
  deadlineMs: 30_000,
};

/** A fact store and engine that are closed when the current test ends. */
export function openLogic(options: Partial<LogicOptions> & { dataDir?: string } = {}) {
  const { dataDir = scratchDirectory() } = options;
  const logic = createLogic({
    now: () => 1_800_000_000_000,
    log: console.error,
    ...options,
    featureStorage: diskStorage(dataDir),
  });
  onTestFinished(() => logic.close());
  return {
    ...logic,
    dataDir,
    consult: (text: string, world = HOME) => logic.write(world, { rules: [{ text }] }),
    setStatus: (world: World, handles: string[], status: Status) =>
      logic.edit(world, (editor) => editor.setStatus(handles, status)),
    async ask(goal: Goal['goal'], more: Partial<Setting> = {}) {
      return (await logic.query({ ...SETTING, goal, ...more })).answers.map(({ bindings }) => bindings);
    },
  };
}
