import { z } from 'zod';
import { messageOf } from '../../../../shared/errors.ts';
import { redact } from '../../../platform/log/redact.ts';

export const findingView = z.object({
  check: z.string(),
  status: z.enum(['ok', 'warning', 'problem']).describe('A problem stops payments or endangers money'),
  message: z.string().describe('What was found. Unless all is well, also the cause and the fix'),
});
export type Finding = z.output<typeof findingView>;

export const diagnosisView = z.object({
  healthy: z.boolean().describe('True when no finding is a problem'),
  findings: z.array(findingView),
});

export const diagnosisOf = (findings: Finding[]) => ({
  healthy: findings.every(({ status }) => status !== 'problem'),
  findings,
});

export type Verdict = Omit<Finding, 'check'>;

export const fine = (message: string): Verdict => ({ status: 'ok', message });
export const warning = (message: string): Verdict => ({ status: 'warning', message });
export const problem = (message: string): Verdict => ({ status: 'problem', message });

/** A check that throws has found a problem, and stops no other. Findings get pasted in public, so they are redacted. */
export async function check(name: string, look: () => Verdict | Promise<Verdict>): Promise<Finding> {
  const { status, message } = await Promise.try(look).catch((error: unknown) => problem(messageOf(error)));
  return { check: name, status, message: redact(message) };
}
