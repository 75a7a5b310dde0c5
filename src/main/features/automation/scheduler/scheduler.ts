// Builds the scheduler.
import type { Firings } from '../runs/firings.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { createClock } from './clock.ts';
import { createLifecycle } from './lifecycle.ts';
import { createTaskStore } from './store.ts';

export function createScheduler(runtime: Runtime, firings: Firings) {
  const tasks = createTaskStore(runtime.database, (): void => {
    wake();
    runtime.onChange();
  });
  const parts = { ...runtime, tasks, firings, lifecycle: createLifecycle(runtime, tasks, firings) };
  const { wake } = createClock(parts);
  return { ...parts, wake };
}
