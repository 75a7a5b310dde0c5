// Checks a step's arguments before they are known in full. Plans and workflows are held to the same rules.
import type { z } from 'zod';
import { describeIssues } from '../../../platform/operations/issues.ts';
import type { Operation } from '../../../platform/operations/operation.ts';
import { misspeltAt, type Reference, referencesIn } from './references.ts';

/** Data from a seller or a fact may not choose whose money is used or what runs, nor be read as Prolog. */
const AUTHORITY_FIELDS = ['session_id', 'agent_id'];
const PROLOG_PLACES = /^(query|rule|statement|content|facts(\.\d+(\.(rule|head|body))?)?)$/;

export interface Fault {
  at: string[];
  message: string;
}

/** Says what is wrong with the place that a reference names, or null. */
export type SourceCheck = (reference: Reference) => string | null;

export function needsSession({ input }: Operation): boolean {
  const fields: Record<string, z.ZodType> = input.shape;
  return fields.session_id?.safeParse(undefined).success === false;
}

export function faultInReferences(value: unknown, checkSource: SourceCheck, at: string[] = []): Fault | null {
  const misspelt = misspeltAt(value, at);
  if (misspelt) {
    const message = `in ${misspelt.join('.')}, a $ref takes only "as": "text" and "default", and a $join only "with".`;
    return { at: misspelt, message };
  }
  for (const reference of referencesIn(value, at)) {
    const cause = checkSource(reference);
    if (cause) return { at: reference.at, message: `the $ref in ${reference.at.join('.')} ${cause}.` };
  }
  return null;
}

function mustBeWrittenOut({ name, upstream }: Operation, at: string[]): boolean {
  const [field = ''] = at;
  if (!upstream && name.startsWith('workflow_')) return field !== 'inputs';
  return (
    AUTHORITY_FIELDS.includes(field) || (/^logic_|_guard$/.test(name) && PROLOG_PLACES.test(at.join('.')))
  );
}

export function faultInArguments(
  args: Record<string, unknown>,
  operation: Operation,
  checkSource: SourceCheck,
): Fault | null {
  if ('trigger' in args && !operation.upstream) {
    const message = 'a trigger cannot be made unattended: it could start more work without end.';
    return { at: ['trigger'], message };
  }
  if ('idempotency_key' in args)
    return { at: ['idempotency_key'], message: 'leave out idempotency_key. Each call gets one of its own.' };

  const references = referencesIn(args);
  for (const { at } of references) {
    if (at.length === 0) return { at, message: 'a $ref stands for one argument, not for all of them.' };
    if (mustBeWrittenOut(operation, at))
      return { at, message: `${at.join('.')} must be written out, and cannot be a $ref.` };
  }
  const fault = faultInReferences(args, checkSource);
  if (fault) return fault;

  const { error } = operation.input.safeParse(
    needsSession(operation) ? { session_id: 'own', ...args } : args,
  );
  // Dispatch validates a reference's value later, once it is known.
  const issues = (error?.issues ?? []).filter(
    ({ path }) => !references.some(({ at }) => at.every((key, depth) => key === String(path[depth]))),
  );
  return issues[0] ? { at: issues[0].path.map(String), message: describeIssues({ issues }) } : null;
}
