export { type Refusal, refusalError } from './rules/refusal.ts';
export { passphraseNotSet, passphraseRequired } from './rules/authority.ts';
export { setupBar as setupRefusal } from './rules/controls.ts';
