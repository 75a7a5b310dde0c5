import { z } from 'zod';
import { boundedText } from '../../../shared/fields.ts';
import { ok } from '../../../shared/reply.ts';
import { admitGoal, admitProgram } from '../logic/language/admit.ts';
import { mistakeView, viewMistake } from '../logic/language/prolog-error.ts';
import { operation } from './access.ts';

export const checkOperation = operation({
  name: 'logic_check',
  description: 'Checks Prolog without storing or running it. Gives the line and column of a mistake.',
  roles: ['operator'],
  effect: 'read',
  command: 'logic check <text>',
  input: z.strictObject({
    text: boundedText(20_000).describe('Prolog'),
    form: z.enum(['clauses', 'goal']).default('clauses').describe('Facts and rules, or a query'),
  }),
  output: z.object({ error: mistakeView.nullable() }),
  async run({ text, form }, { reserved }) {
    try {
      if (form === 'goal') admitGoal(text);
      else admitProgram(text, reserved);
      return ok({ error: null });
    } catch (error) {
      return ok({ error: viewMistake(error) });
    }
  },
});
