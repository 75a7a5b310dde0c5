import type { z } from 'zod';
import { ExactNumber } from '../../../shared/json.ts';

const MOST_ISSUES = 5;
const MOST_CHARACTERS = 300;

const KINDS: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'an object',
  record: 'an object',
};

/** Rewords Zod's default message for a wrong type, which speaks of "undefined". */
function ruleOf(issue: z.core.$ZodIssue): string {
  const { message } = issue;
  if (issue.code !== 'invalid_type' || !message.startsWith('Invalid input: expected')) return message;
  if (issue.expected === 'number' && message.endsWith(ExactNumber.name)) return 'must have fewer digits';
  return `must be ${message.endsWith('undefined') ? 'given' : (KINDS[issue.expected] ?? issue.expected)}`;
}

/** Names each field that is wrong and the rule that it broke. Values are never repeated: one may be a secret. */
export function describeIssues(error: Pick<z.ZodError, 'issues'>): string {
  const sentences = error.issues.slice(0, MOST_ISSUES).map((issue) => {
    const [field, message] = [issue.path.join('.').slice(0, MOST_CHARACTERS / 2), ruleOf(issue)];
    const sentence = message.startsWith('must')
      ? `${field || 'It'} ${message}`
      : [field, message].filter(Boolean).join(': ');
    return `${sentence.slice(0, MOST_CHARACTERS)}.`;
  });
  return sentences.join(' ');
}
