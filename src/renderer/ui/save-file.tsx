import type { UseMutationResult } from '@tanstack/react-query';
import { Button } from './button.tsx';
import { ErrorNotice, Notice } from './notice.tsx';

/** A mutation that calls `saveAs`. */
type Save<Variables> = UseMutationResult<{ path: string } | null, Error, Variables>;

export function SaveOutcome<Variables>({ save }: { save: Save<Variables> }) {
  if (save.data) return <Notice tone="good">Saved to {save.data.path}</Notice>;
  return <ErrorNotice title="The file was not saved" error={save.error} />;
}

export function FormatButtons({ save, small }: { save: Save<'csv' | 'json'>; small?: boolean }) {
  return (['csv', 'json'] as const).map((format) => (
    <Button
      key={format}
      small={small}
      busy={save.isPending && save.variables === format}
      onClick={() => save.mutate(format)}
    >
      Export {format.toUpperCase()}
    </Button>
  ));
}
