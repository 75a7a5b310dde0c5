import { z } from 'zod';
import { boundedText, identifier } from '../../../shared/fields.ts';

export const MOST_TASKS = 100;
const MOST_CHARACTERS_IN_ALL = 60_000;

const taskInput = z.strictObject({
  id: identifier.describe('A name for the task, unique in the list'),
  type: identifier.describe('Tasks of one type are expected to cost about the same'),
  // A purchase's text is trimmed too, so the two can be compared exactly.
  text: boundedText(12_000).trim().describe('Buy or excerpt exactly this text to complete the task'),
  allow_local: z
    .boolean({ error: 'must be true or false' })
    .default(false)
    .describe('Whether a free local excerpt is good enough'),
});

export const taskListInput = z
  .array(taskInput, { error: 'must be an array of tasks, each with id, type and text' })
  .max(MOST_TASKS, { error: `must have at most ${MOST_TASKS} tasks`, abort: true })
  .superRefine((tasks, context) => {
    for (const field of ['id', 'text'] as const) {
      for (const [index, task] of tasks.entries()) {
        const first = tasks.findIndex((other) => other[field] === task[field]);
        if (first === index) continue;
        const message = `must be unique, and task ${first + 1} has the same`;
        context.addIssue({ code: 'custom', path: [index, field], message });
      }
    }
    const characters = tasks.reduce((sum, { text }) => sum + text.length, 0);
    if (characters > MOST_CHARACTERS_IN_ALL) {
      const message = `must have at most ${MOST_CHARACTERS_IN_ALL} characters of text in all, and has ${characters}`;
      context.addIssue({ code: 'custom', message });
    }
  })
  .describe('The tasks in order of priority, so that Runway can warn before the budget runs out');
