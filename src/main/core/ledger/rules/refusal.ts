import { GovernorError } from '../../../../shared/errors.ts';

/** Why a purchase may not go on: a code for programs, and the cause and next step for people. */
export interface Refusal {
  code: Uppercase<string>;
  reason: string;
}

export function refusalError({ code, reason }: Refusal): GovernorError {
  return new GovernorError(code, reason);
}
