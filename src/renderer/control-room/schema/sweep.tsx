import type { ReactNode } from 'react';
import { count } from '../../../shared/words.ts';
import { useAction, type Output } from '../../client/operations.ts';
import { Badge } from '../../ui/badge.tsx';
import { Button } from '../../ui/button.tsx';
import { DoneDialog, OperationDialog } from '../../ui/dialog.tsx';
import { ErrorNotice, Notice } from '../../ui/notice.tsx';
import { sentenceCase } from '../../ui/words.ts';
import { Progress } from './progress.tsx';

type Preview = Output<'preview_sweep'>;
type HitFact = Preview['would_hold'][number];

export const FACTS_PREVIEWED = 20;

interface FactListProps {
  title: string;
  facts: HitFact[];
  total: number;
  button: (fact: HitFact) => ReactNode;
}

function FactList({ title, facts, total, button }: FactListProps) {
  if (total === 0) return null;
  return (
    <>
      <h3>{title}</h3>
      {[...Map.groupBy(facts, ({ reason }) => reason)].map(([reason, group]) => (
        <ul key={reason} className="schema-list" aria-label={title}>
          <li className="muted">{reason}</li>
          {group.map((fact) => (
            <li key={fact.proposition_id}>
              <code>{fact.text}</code> {button(fact)}
            </li>
          ))}
        </ul>
      ))}
      {total > facts.length && <p className="muted">And {(total - facts.length).toLocaleString()} more.</p>}
    </>
  );
}

function Readers({ readers }: Pick<Preview, 'readers'>) {
  if (readers.length === 0) return null;
  return (
    <Notice tone="warning" title="These may give different answers">
      <ul className="schema-list">
        {readers.map(({ kind, name, reads }) => (
          <li key={kind + name}>
            <Badge tone={kind === 'guard' ? 'bad' : 'neutral'}>{sentenceCase(kind)}</Badge>{' '}
            <code>{name}</code> reads {reads.join(', ')}
          </li>
        ))}
      </ul>
    </Notice>
  );
}

interface SweepProps {
  preview: Preview;
  onPinned: () => void;
}

export function SweepDialog({ preview, onPinned }: SweepProps) {
  const { context_id, version_hash, counts } = preview;
  const pins = { Pin: useAction('pin_fact', onPinned), Unpin: useAction('unpin_fact', onPinned) };
  const button = (does: keyof typeof pins, { proposition_id, text }: HitFact) => (
    <Button look="link" about={text} onClick={() => pins[does].mutate({ context_id, proposition_id })}>
      {does}
    </Button>
  );

  const swept = ({ quarantined }: Output<'sweep_context'>) => (
    <DoneDialog title={`Swept ${context_id}`}>
      <p>{count(quarantined, 'fact')} went into quarantine. Nothing was deleted.</p>
    </DoneDialog>
  );
  return (
    <OperationDialog
      readFirst
      title={`Sweep ${context_id}?`}
      does={counts.quarantined > 0 ? `Quarantine ${count(counts.quarantined, 'fact')}` : 'Mark as swept'}
      operation="sweep_context"
      input={{ context_id, version_hash }}
      result={swept}
    >
      <p>
        {counts.quarantined > 0
          ? 'No query, trigger or guard sees a quarantined fact until you release it. Nothing is deleted.'
          : 'No fact would be quarantined.'}
      </p>
      <Readers readers={preview.readers} />
      <FactList
        title="Would be quarantined"
        facts={preview.would_hold}
        total={counts.quarantined}
        button={(fact) => button('Pin', fact)}
      />
      <FactList
        title="Spared by a pin"
        facts={preview.pinned}
        total={counts.protected}
        button={(fact) => button('Unpin', fact)}
      />
      <p className="muted">
        Left alone: {counts.conforming.toLocaleString()} that fit, {counts.released.toLocaleString()} released
        before, {counts.already_quarantined.toLocaleString()} quarantined already.
      </p>
      <ErrorNotice error={pins.Pin.error ?? pins.Unpin.error} />
      <Progress />
    </OperationDialog>
  );
}
