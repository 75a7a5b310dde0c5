import { Badge, type Tone } from '../../ui/badge.tsx';
import { sentenceCase } from '../../ui/words.ts';
import { isBuiltInRun, type Session } from './session.ts';

const TONES: Record<string, Tone> = { OPEN: 'good', COMPLETED: 'neutral' };

export function SessionStatus({ session }: { session: Session }) {
  const { status } = session;
  if (status === 'OPEN' && isBuiltInRun(session)) return <span className="badge good working">Running</span>;
  return <Badge tone={TONES[status] ?? 'warning'}>{sentenceCase(status)}</Badge>;
}
