export { isHeld, isLive } from './rules/apply-purchase.ts';
export { isUndelivered } from './rules/outcomes.ts';
