import { useState } from 'react';
import { useAction } from '../../client/operations.ts';
import { confirmDiscard, useUnsaved } from '../../client/unsaved.ts';
import { Button } from '../../ui/button.tsx';
import { DialogHost, OperationDialog } from '../../ui/dialog.tsx';
import { TextArea } from '../../ui/fields.tsx';
import { Card } from '../../ui/layout.tsx';
import { ErrorNotice } from '../../ui/notice.tsx';
import { Changes } from './changes.tsx';

const EXAMPLE = `name: procurement
types:
  vendor:
    former_names: [supplier]
    properties:
      tier: int
    relationships:
      sells: service
  service:`;

export function Editor({ declared }: { declared: string }) {
  const [edited, setEdited] = useState<string | null>(null);
  const content = edited ?? declared;
  const isUnsaved = content.trim() !== declared.trim();
  const review = useAction('declare_schema');
  const draft = useAction('draft_schema', (proposed) => setEdited(proposed.content));
  function onDeclared(): void {
    setEdited(null);
    review.reset();
  }
  useUnsaved('The schema', isUnsaved);
  /** A draft that was not touched can be made again, so it is replaced with no question. */
  async function replace(withWhat: () => void): Promise<void> {
    if (!isUnsaved || content === draft.data?.content || (await confirmDiscard('The schema'))) withWhat();
  }
  const actions = (
    <>
      {edited !== null && declared !== '' && (
        <Button small onClick={() => void replace(() => setEdited(null))}>
          Discard edits
        </Button>
      )}
      <Button small busy={draft.isPending} onClick={() => void replace(() => draft.mutate({}))}>
        Draft from the facts
      </Button>
    </>
  );
  return (
    <Card title="Declaration" actions={actions}>
      <div className="schema-editor">
        <TextArea
          label="Schema, in YAML or JSON"
          hint="An entity has a type when a fact says so: attribute(acme, type, vendor), or vendor(acme)."
          placeholder={EXAMPLE}
          spellCheck={false}
          readOnly={draft.isPending}
          value={content}
          onChange={setEdited}
        />
      </div>
      <ErrorNotice error={review.error ?? draft.error} />
      <div className="row end">
        <Button
          look="primary"
          disabled={content.trim() === '' || content === declared}
          busy={review.isPending}
          onClick={() => review.mutate({ content, preview: true })}
        >
          Review changes
        </Button>
      </div>
      {review.data && (
        <DialogHost onClose={review.reset}>
          <OperationDialog
            readFirst
            title={`Declare ${review.data.schema_name}?`}
            does="Declare"
            operation="declare_schema"
            input={{ content }}
            onDone={onDeclared}
          >
            <Changes changes={review.data.changes} />
            <p className="muted">
              Declaring changes no fact. Only a sweep, which you start, quarantines any.
            </p>
          </OperationDialog>
        </DialogHost>
      )}
    </Card>
  );
}
