import type { Output } from '../../client/operations.ts';

export type Session = Output<'list_sessions'>['sessions'][number];

/** Whether Governor drives the session itself, with Gemini or a demo's script. */
export const isBuiltInRun = ({ runner }: Pick<Session, 'runner'>) =>
  runner === 'gemini' || runner.endsWith('demo');
