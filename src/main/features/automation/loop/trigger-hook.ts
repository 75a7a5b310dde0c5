export { triggerInput, type Triggers as TriggerHook } from './triggers.ts';
export { triggerView } from './views.ts';
