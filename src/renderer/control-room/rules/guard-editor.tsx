import { useState } from 'react';
import { useAction, useOperation, type Input, type Output } from '../../client/operations.ts';
import { useDebounced } from '../../client/debounced.ts';
import { useUnsaved } from '../../client/unsaved.ts';
import { Button } from '../../ui/button.tsx';
import { Select } from '../../ui/choice.tsx';
import { NameField, TextField, WholeField, wholeOf } from '../../ui/fields.tsx';
import { Form } from '../../ui/form.tsx';
import { Card } from '../../ui/layout.tsx';
import { ErrorNotice, Notice } from '../../ui/notice.tsx';
import { Prolog } from '../prolog/code.tsx';
import { PrologEditor } from '../prolog/editor.tsx';
import { Backtest } from './backtest.tsx';
import { LOCAL_ZONE, useTemplate, type Template } from './template-fields.tsx';
import { Vocabulary } from './vocabulary.tsx';

export type Guard = Output<'list_guards'>['guards'][number];

/** A check runs the guard, which costs too much to repeat after every purchase. */
const CHECK_THROTTLE_MS = 5000;

const draftOf = (guard?: Pick<Guard, 'rule' | 'time_zone' | 'look_back_minutes'>) => ({
  rule: guard?.rule.trimEnd() ?? '',
  zone: guard?.time_zone ?? LOCAL_ZONE,
  lookBack: String(guard?.look_back_minutes ?? ''),
});

interface EditorProps {
  editing: Guard | undefined;
  onSaved: (guard: Output<'set_guard'>) => void;
  onCancel: () => void;
}

export function GuardEditor({ editing, onSaved, onCancel }: EditorProps) {
  const templates = useOperation('list_guard_templates', {}).data?.templates ?? [];
  const taken = useOperation('list_guards', {}).data?.guards.map(({ name }) => name);
  const [kind, setKind] = useState<Template | 'own'>(editing ? 'own' : 'vendor_failures');
  const [typedName, setTypedName] = useState(editing?.name ?? '');
  const [draft, setDraft] = useState(draftOf(editing));
  const { parameters, fields } = useTemplate(kind === 'own' ? 'first_purchase' : kind);
  useUnsaved('The guard', kind === 'own' && draft.rule.trim() !== draftOf(editing).rule.trim());
  const save = useAction('set_guard', onSaved);
  const backtest = useAction('backtest_guard');

  const terms: Input<'check_guard'> =
    kind === 'own'
      ? { rule: draft.rule, time_zone: draft.zone, look_back_minutes: wholeOf(draft.lookBack) }
      : { template: kind, parameters };
  const debounced = useDebounced(terms);
  const enabled = debounced.rule?.trim() !== '' && debounced.parameters?.payee !== '';
  const check = useOperation('check_guard', debounced, {
    keepPrevious: true,
    throttleMs: CHECK_THROTTLE_MS,
    enabled,
  });
  const checked = enabled && !check.isError ? check.data : undefined;
  const name = typedName.trim() || (kind === 'own' ? '' : kind.replaceAll('_', '-'));
  const isTaken = name !== editing?.name && taken?.includes(name);
  const { before: _before, ...tested } = backtest.variables ?? {};
  const isTested = JSON.stringify(tested) === JSON.stringify(terms);

  // A refusal is hidden once the guard is edited. A syntax error is shown only in the editor.
  const isSent = JSON.stringify(save.variables) === JSON.stringify({ name, ...terms });
  const error = [enabled && check.error, isSent && save.error, isTested && backtest.error].find(
    (one) => one && one.message !== checked?.error?.message,
  );

  const editAsProlog = () => {
    setDraft(draftOf(checked));
    setKind('own');
  };
  return (
    <>
      <Card title={editing ? `Edit ${editing.name}` : 'Add a guard'}>
        <Form onSubmit={() => save.mutate({ name, ...terms })}>
          <div className="fields">
            <Select
              label="Start from"
              options={[...templates.map(({ template }) => template), 'own']}
              nameOf={(one) =>
                templates.find(({ template }) => template === one)?.title ?? 'My own rule, in Prolog'
              }
              value={kind}
              onChange={setKind}
            />
            <NameField
              hint="Each refusal names its guard."
              placeholder={name}
              readOnly={Boolean(editing)}
              value={typedName}
              isTaken={isTaken}
              onChange={setTypedName}
            />
          </div>
          {kind === 'own' ? (
            <>
              <PrologEditor
                label="Rule"
                example="deny('Too expensive') :- proposed(_, _, _, _, _, Amount, _), Amount > 2500."
                hint="Write clauses for deny('Why') or require_approval('Why'). Amounts are millionths of a USDC."
                value={draft.rule}
                mistake={checked?.error ?? null}
                onChange={(rule) => setDraft({ ...draft, rule })}
              />
              <Vocabulary />
              <div className="fields">
                <TextField
                  label="Time zone"
                  hint="The time zone that local_time/3 uses."
                  value={draft.zone}
                  onChange={(zone) => setDraft({ ...draft, zone })}
                />
                <WholeField
                  optional
                  label="Look back"
                  unit="minutes"
                  hint="Hides older purchases, which keeps a count quick."
                  value={draft.lookBack}
                  onChange={(lookBack) => setDraft({ ...draft, lookBack })}
                />
              </div>
            </>
          ) : (
            <>
              <div key={kind} className="stack">
                {fields}
              </div>
              {checked && (
                <div className="copyable">
                  <Prolog text={checked.rule} />
                  <Button small onClick={editAsProlog}>
                    Edit as Prolog
                  </Button>
                </div>
              )}
            </>
          )}
          {checked?.warning && <Notice tone="warning">{checked.warning}</Notice>}
          <ErrorNotice error={error || null} />
          <div className="row">
            <Button look="primary" type="submit" busy={save.isPending}>
              {editing ? 'Replace guard' : 'Add guard'}
            </Button>
            <Button busy={backtest.isPending} onClick={() => backtest.mutate(terms)}>
              What would this guard have blocked?
            </Button>
            {editing && <Button onClick={onCancel}>Cancel</Button>}
          </div>
        </Form>
      </Card>
      {isTested && backtest.data && (
        <Backtest
          result={backtest.data}
          isLatest={!backtest.variables.before}
          onOlder={(before) => backtest.mutate({ ...terms, before })}
        />
      )}
    </>
  );
}
