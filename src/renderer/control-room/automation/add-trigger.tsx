import { useState } from 'react';
import { useAction, useOperation } from '../../client/operations.ts';
import { ActionDialog } from '../../ui/dialog.tsx';
import { nameError, TextField } from '../../ui/fields.tsx';
import { Notice } from '../../ui/notice.tsx';
import { Select } from '../../ui/select.tsx';
import { PrologEditor, useMistake } from '../prolog/editor.tsx';
import { useActionFields } from './action-fields.tsx';

const TEMPLATES = new Map([
  ['A purchase is refused', 'refused(Id, Service, Code) :-\n  refusal(Id, _, _, Service, _, Code, _).'],
  ['A vendor fails', 'vendor_failed(Id, Service) :-\n  failure(Id, _, _, Service, _, _, _).'],
  ['A payee is first paid', 'new_payee(Network, Payee) :-\n  first_payment(_, Network, Payee, _).'],
  ['A percept changes', 'changed(Name, Value, Time) :-\n  percept_changed(Name, _, Value, Time).'],
  ['My own rule matches', ''],
]);

export function AddTrigger({
  agent_id,
  taken,
  onClose,
}: {
  agent_id: string;
  taken: string[];
  onClose: () => void;
}) {
  const add = useAction('logic_constrain', onClose);
  const [template, setTemplate] = useState('A purchase is refused');
  const [rule, setRule] = useState(TEMPLATES.get(template) ?? '');
  const [typedName, setTypedName] = useState('');
  const [trigger, actionFields] = useActionFields(['reflect', 'buy', 'tool', 'plan']);
  const mistake = useMistake(rule, 'clauses');
  const head = /^\w+/m.exec(rule)?.[0] ?? '';
  const name = typedName.trim() || head;
  const stored = useOperation('logic_reflect', { agent_id, summary_only: true }).data?.summary;
  const namesake = add.isIdle && stored?.find(({ predicate }) => predicate.startsWith(`${head}/`));
  const start = (next: string) => {
    setTemplate(next);
    setRule(TEMPLATES.get(next) ?? '');
  };
  return (
    <ActionDialog
      title="Add a trigger"
      does="Add trigger"
      action={add}
      onSubmit={() => add.mutate({ agent_id, name, rule, raw: true, trigger })}
      onClose={onClose}
    >
      <div className="fields">
        <Select label="When" options={[...TEMPLATES.keys()]} value={template} onChange={start} />
        <TextField
          label="Name"
          placeholder={name}
          value={typedName}
          error={taken.includes(name) ? 'A trigger has this name. Choose another.' : nameError(name)}
          onChange={setTypedName}
        />
      </div>
      <PrologEditor
        label="Rule"
        example="vip(Who) :- attribute(Who, spend, Spend), Spend > 1000."
        hint={`It fires once for each new match, as ${agent_id}, while the loop is on.`}
        lines={3}
        value={rule}
        mistake={mistake}
        onChange={setRule}
      />
      {namesake && (
        <Notice tone="warning">
          {namesake.predicate} is defined already, and what matches that fires this too. To keep them apart,
          rename the rule's head.
        </Notice>
      )}
      {actionFields}
    </ActionDialog>
  );
}
