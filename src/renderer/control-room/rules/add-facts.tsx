import { useState } from 'react';
import { useAction } from '../../client/operations.ts';
import { Choice } from '../../ui/choice.tsx';
import { ActionDialog, useCloseDialog } from '../../ui/dialog.tsx';
import { TextField, useTexts } from '../../ui/fields.tsx';
import { PrologEditor, useMistake } from '../prolog/editor.tsx';
import type { World } from './world.tsx';

const FORMS = ['A plain fact', 'Facts and rules in Prolog'] as const;

/** Text becomes a number only if it converts back unchanged, so "007" and a long id stay text. */
function valueOf(typed: string): string | number {
  const number = Number(typed);
  return String(number) === typed && Math.abs(number) <= Number.MAX_SAFE_INTEGER ? number : typed;
}

interface AddProps {
  world: World;
  onAdded: (namespace: string, message: string) => void;
}

export function AddFacts({ world, onAdded }: AddProps) {
  const [form, setForm] = useState<(typeof FORMS)[number]>('A plain fact');
  const [typed, bind] = useTexts({
    entity: '',
    attribute: '',
    value: '',
    rule: '',
    tag: '',
    namespace: world.namespace,
  });
  const place = { ...world, namespace: typed.namespace.trim(), tag: typed.tag.trim() || 'default' };
  const close = useCloseDialog();
  const done = ({ message }: { message: string }) => {
    onAdded(place.namespace, message);
    close();
  };
  const assert = useAction('logic_assert', done);
  const constrain = useAction('logic_constrain', done);
  const mistake = useMistake(typed.rule, 'clauses');

  const isPlain = form === 'A plain fact';
  const fact = {
    entity: typed.entity.trim(),
    attribute: typed.attribute.trim(),
    value: valueOf(typed.value.trim()),
  };
  const submit = () =>
    isPlain
      ? assert.mutate({ ...place, facts: [{ type: 'attribute', ...fact }] })
      : constrain.mutate({ ...place, rule: typed.rule, raw: true });
  return (
    <ActionDialog
      title="Add a fact or a rule"
      does="Add"
      action={isPlain ? assert : constrain}
      onSubmit={submit}
    >
      <Choice label="Form" options={FORMS} value={form} onChange={setForm} />
      {isPlain ? (
        <div className="fields">
          <TextField label="About" hint="Such as acme" ifEmpty="Fill this in." {...bind('entity')} />
          <TextField label="Attribute" hint="Such as spend" ifEmpty="Fill this in." {...bind('attribute')} />
          <TextField label="Value" hint="Such as 1500" ifEmpty="Fill this in." {...bind('value')} />
        </div>
      ) : (
        <PrologEditor
          label="Prolog"
          example="vip(Who) :- attribute(Who, spend, Spend), Spend > 1000."
          hint="End each fact and rule with a full stop."
          lines={6}
          mistake={mistake}
          {...bind('rule')}
        />
      )}
      <div className="fields">
        <TextField
          label="Namespace"
          hint="A new name makes one."
          ifEmpty="Fill this in."
          {...bind('namespace')}
        />
        <TextField label="Tag (optional)" hint="To find them together later." {...bind('tag')} />
      </div>
    </ActionDialog>
  );
}
