import type { Output } from '../../client/operations.ts';
import { Badge, type Tone } from '../../ui/badge.tsx';
import { sentenceCase } from '../../ui/words.ts';

const TONES: Record<string, Tone> = {
  active: 'good',
  succeeded: 'good',
  paused: 'warning',
  waiting: 'warning',
  failing: 'bad',
  failed: 'bad',
};

/** The status of a task, a trigger or a firing. */
export function StatusBadge({ status }: { status: string }) {
  return <Badge tone={TONES[status]}>{sentenceCase(status)}</Badge>;
}

export function firesText({
  fire_count,
  max_fires,
}: Pick<Output<'scheduler_create'>, 'fire_count' | 'max_fires'>) {
  return `${fire_count.toLocaleString()}${max_fires === null ? '' : ` of ${max_fires.toLocaleString()}`}`;
}
