import { z } from 'zod';
import { GovernorError } from '../../../../shared/errors.ts';

/** A goal or clause that cannot be parsed or is not allowed. The position is null if it was not given as text. */
export class PrologError extends GovernorError {
  /** Both numbers start at 1. */
  readonly position: { line: number; column: number } | null;

  constructor(problem: string, place?: { text: string; offset: number }) {
    const lines = place?.text.slice(0, place.offset).split('\n');
    const position = lines ? { line: lines.length, column: (lines.at(-1)?.length ?? 0) + 1 } : null;
    super(
      'INVALID_PROLOG',
      position ? `Line ${position.line}, column ${position.column}: ${problem}` : problem,
    );
    this.position = position;
  }
}

export type Refuse = (problem: string, offset: number) => never;

/** `text` is null for a goal that was given as a term. */
export function refuserFor(text: string | null): Refuse {
  return (problem, offset) => {
    throw new PrologError(problem, text === null ? undefined : { text, offset });
  };
}

export const mistakeView = z.object({ message: z.string(), line: z.int(), column: z.int() });

/** Throws again any error that is not a mistake in Prolog. */
export function viewMistake(error: unknown): z.input<typeof mistakeView> {
  if (!(error instanceof PrologError)) throw error;
  return { message: error.message, line: 1, column: 1, ...error.position };
}
